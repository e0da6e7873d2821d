#include "kernels/dense.h"

#include <math.h>
#include <string.h>

#include "runtime/elementary.h"

/* Compilers keep a block of sums in registers only if it is made of whole vectors. */
#ifdef __GNUC__
#ifdef __AVX2__
enum { WIDTH = 8 };
#else
enum { WIDTH = 4 };
#endif
typedef float vector __attribute__((vector_size(WIDTH * sizeof(float))));
typedef int32_t vector_bits __attribute__((vector_size(WIDTH * sizeof(float))));
#define RECTIFY(x) ((vector)((vector_bits)(x) & ((x) > 0.0f)))
#else
enum { WIDTH = 1 };
typedef float vector;
#define RECTIFY(x) ((x) > 0.0f ? (x) : 0.0f)
#endif

enum { PARTS = TXS_VECTOR / WIDTH, MOST_ROWS = 4, MOST_VECTORS = 4 };

TXS_INLINE vector load(const float *from) {
    vector value;
    memcpy(&value, from, sizeof value);
    return value;
}

TXS_INLINE void store(float *to, vector value) {
    memcpy(to, &value, sizeof value);
}

TXS_INLINE float sum_lanes(const vector *parts) {
    float x[TXS_VECTOR];
    memcpy(x, parts, sizeof x);
    return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]));
}

TXS_INLINE void multiply_block(const txs_product_plan *plan, size_t row, size_t column, size_t rows,
                               size_t vectors) {
    vector sums[MOST_ROWS][MOST_VECTORS];
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < vectors; j++)
            sums[i][j] = plan->bias ? load(plan->bias + column + j * WIDTH) : (vector){0};
    const float *left = plan->left + row * plan->left_row_step, *right = plan->right + column;
    for (size_t k = 0; k < plan->inner; k++) {
        for (size_t i = 0; i < rows; i++)
            for (size_t j = 0; j < vectors; j++)
                sums[i][j] += left[i * plan->left_row_step] * load(right + j * WIDTH);
        left += plan->left_inner_step;
        right += plan->right_step;
    }
    float *out = plan->out + row * plan->out_step + column;
    if (plan->rectify)
        for (size_t i = 0; i < rows; i++)
            for (size_t j = 0; j < vectors; j++)
                sums[i][j] = RECTIFY(sums[i][j]);
    if (plan->add)
        for (size_t i = 0; i < rows; i++)
            for (size_t j = 0; j < vectors; j++)
                sums[i][j] += load(out + i * plan->out_step + j * WIDTH);
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < vectors; j++)
            store(out + i * plan->out_step + j * WIDTH, sums[i][j]);
}

/* Blocks are as wide as the registers allow, so that no sum waits for the one before. */
TXS_INLINE void multiply_rows(const txs_product_plan *plan, size_t row, size_t rows) {
    size_t column = 0;
    for (; rows == 1 && column + 4 * WIDTH <= plan->columns; column += 4 * WIDTH)
        multiply_block(plan, row, column, 1, 4);
    for (; column + 2 * WIDTH <= plan->columns; column += 2 * WIDTH)
        multiply_block(plan, row, column, rows, 2);
    if (column < plan->columns)
        multiply_block(plan, row, column, rows, 1);
}

static void multiply(const txs_product_plan *given) {
    const txs_product_plan plan = *given;
    size_t row = 0;
    for (; row + 4 <= plan.rows; row += 4)
        multiply_rows(&plan, row, 4);
    for (; row < plan.rows; row++)
        multiply_rows(&plan, row, 1);
}

TXS_INLINE void gather_columns(const float *rows, const uint32_t *neighbours, size_t count,
                               size_t columns, const float *taps, float *out) {
    for (size_t i = 0; i < count; i++, neighbours += 9, out += columns) {
        const float *from[9];
        for (size_t k = 0; k < 9; k++)
            from[k] = rows + neighbours[k] * columns;
        for (size_t j = 0; j < columns; j += WIDTH) {
            vector sums[3];
            for (size_t k = 0; k < 3; k++)
                sums[k] = load(taps + k * columns + j) * load(from[k] + j);
            for (size_t k = 3; k < 9; k++)
                sums[k % 3] += load(taps + k * columns + j) * load(from[k] + j);
            store(out + j, sums[0] + sums[1] + sums[2]);
        }
    }
}

/* With a known width, the taps and the rows need no registers for their offsets. */
static void gather(const float *rows, const uint32_t *neighbours, size_t count, size_t columns,
                   const float *taps, float *out) {
    if (columns == 8)
        gather_columns(rows, neighbours, count, 8, taps, out);
    else if (columns == 16)
        gather_columns(rows, neighbours, count, 16, taps, out);
    else if (columns == 24)
        gather_columns(rows, neighbours, count, 24, taps, out);
    else if (columns == 48)
        gather_columns(rows, neighbours, count, 48, taps, out);
    else
        gather_columns(rows, neighbours, count, columns, taps, out);
}

static void scatter(const float *rows, const uint32_t *groups, const float *weights, size_t count,
                    size_t columns, float *sums) {
    for (size_t i = 0; i < count; i++, rows += columns) {
        float *sum = sums + groups[i] * columns, weight = weights[i];
        for (size_t j = 0; j < columns; j += WIDTH)
            store(sum + j, load(sum + j) + weight * load(rows + j));
    }
}

static void distances(const float *point, const float *rows, const uint32_t *chosen, size_t count,
                      size_t columns, float *out) {
    for (size_t i = 0; i < count; i++) {
        const float *row = rows + chosen[i] * columns;
        vector sums[PARTS] = {0};
        for (size_t j = 0; j < columns; j += TXS_VECTOR)
            for (size_t part = 0; part < PARTS; part++) {
                vector gap = load(point + j + part * WIDTH) - load(row + j + part * WIDTH);
                sums[part] += gap * gap;
            }
        out[i] = sum_lanes(sums);
    }
}

static void add_scaled(const float *restrict in, float weight, size_t count, float *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] += weight * in[i];
}

static void softmax(float *rows, size_t count, size_t columns, size_t used) {
    for (float *row = rows; row < rows + count * columns; row += columns) {
        float top = row[0];
        for (size_t j = 1; j < used; j++)
            top = row[j] > top ? row[j] : top;
        for (size_t j = 0; j < columns; j += WIDTH)
            store(row + j, load(row + j) - top);
    }
    for (size_t i = 0; i < count * columns; i++)
        rows[i] = txs_fast_exp(rows[i] > -40.0f ? rows[i] : -40.0f); /* no subnormals later */
    for (float *row = rows; row < rows + count * columns; row += columns) {
        float sum = 0.0f;
        for (size_t j = 0; j < used; j++)
            sum += row[j];
        for (size_t j = 0; j < columns; j += WIDTH)
            store(row + j, load(row + j) * (1.0f / sum));
        for (size_t j = used; j < columns; j++)
            row[j] = 0.0f;
    }
}

static void descend(const float *restrict gradient, size_t count, float rate, float decay,
                    float *restrict momentum, float *restrict energy, float *restrict weights) {
    for (size_t i = 0; i < count; i++) {
        float slope = gradient[i] + 1e-12f; /* keeps the averages from going subnormal */
        momentum[i] += 0.15f * (slope - momentum[i]);
        energy[i] += 0.02f * (slope * slope - energy[i]);
        weights[i] -= rate * (momentum[i] / (sqrtf(energy[i]) + 1e-4f) + decay * weights[i]);
    }
}

static float dot(const float *a, const float *b, size_t columns) {
    vector sums[PARTS] = {0};
    for (size_t j = 0; j < columns; j += TXS_VECTOR)
        for (size_t part = 0; part < PARTS; part++)
            sums[part] += load(a + j + part * WIDTH) * load(b + j + part * WIDTH);
    return sum_lanes(sums);
}

TXS_DEFINE_KERNELS(dense) = {multiply,   gather,  scatter, distances,
                             add_scaled, softmax, descend, dot};
