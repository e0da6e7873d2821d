/* Dense kernels. Each sum runs in the same order at every vector width, and so rounds alike. */
#include "kernels/dense.h"

#include <math.h>
#include <string.h>

#include "kernels/vector.h"
#include "runtime/elementary.h"

enum {
    PARTS = TXS_VECTOR / VEC_WIDTH,
    MAX_ROWS = 4, /* of a block of sums, which must fit the registers */
    MAX_VECTORS = 4,
    CACHED_ROWS = 32 /* taken at once by the 3 x 3 filter, to stay in the first-level cache */
};

TXS_INLINE float sum_lanes(const vec *parts) {
    float x[TXS_VECTOR];
    memcpy(x, parts, sizeof x);
    return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]));
}

/* The loops over the block are unrolled at any optimisation level, for the sanitized builds. */
TXS_INLINE void multiply_block(const txs_product_plan *plan, size_t row, size_t column, size_t rows,
                               size_t vectors) {
    vec sums[MAX_ROWS][MAX_VECTORS];
    TXS_EACH_OF (i, rows)
        TXS_EACH_OF (j, vectors)
            sums[i][j] =
                plan->bias ? vec_load(plan->bias + column + j * VEC_WIDTH) : vec_splat(0.0f);
    const float *left = plan->left + row * plan->left_row_step, *right = plan->right + column;
    for (size_t k = 0; k < plan->inner; k++) {
        vec across[MAX_VECTORS];
        TXS_EACH_OF (j, vectors)
            across[j] = vec_load(right + j * VEC_WIDTH);
        TXS_EACH_OF (i, rows) {
            vec factor = vec_splat(left[i * plan->left_row_step]);
            TXS_EACH_OF (j, vectors)
                sums[i][j] = vec_add_product(sums[i][j], factor, across[j]);
        }
        left += plan->left_inner_step;
        right += plan->right_step;
    }
    float *out = plan->out + row * plan->out_step + column;
    if (plan->rectify)
        TXS_EACH_OF (i, rows)
            TXS_EACH_OF (j, vectors)
                sums[i][j] = vec_rectify(sums[i][j]);
    if (plan->add)
        TXS_EACH_OF (i, rows)
            TXS_EACH_OF (j, vectors)
                sums[i][j] =
                    vec_add(sums[i][j], vec_load(out + i * plan->out_step + j * VEC_WIDTH));
    TXS_EACH_OF (i, rows)
        TXS_EACH_OF (j, vectors)
            vec_store(out + i * plan->out_step + j * VEC_WIDTH, sums[i][j]);
}

/* Blocks are as wide as the registers allow, so that no sum waits for the one before. */
TXS_INLINE void multiply_rows(const txs_product_plan *plan, size_t row, size_t rows) {
    size_t column = 0;
    for (; rows == 1 && column + 4 * VEC_WIDTH <= plan->columns; column += 4 * VEC_WIDTH)
        multiply_block(plan, row, column, 1, 4);
    for (; column + 2 * VEC_WIDTH <= plan->columns; column += 2 * VEC_WIDTH)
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

/* A vector of columns at a time, so that its taps stay in registers. */
static void depthwise_3x3(const float *const rows[9], size_t count, size_t columns,
                          const float *taps, float *restrict out) {
    const float *from[9];
    memcpy(from, rows, sizeof from);
    for (size_t first = 0; first < count; first += CACHED_ROWS) {
        size_t end = (count - first < CACHED_ROWS ? count : first + CACHED_ROWS) * columns;
        for (size_t j = 0; j < columns; j += VEC_WIDTH) {
            vec weights[9];
            for (size_t k = 0; k < 9; k++)
                weights[k] = taps ? vec_load(taps + k * columns + j) : vec_splat(1.0f / 9.0f);
            for (size_t at = first * columns + j; at < end; at += columns) {
                vec sums[3];
                for (size_t k = 0; k < 3; k++)
                    sums[k] = vec_mul(weights[k], vec_load(from[k] + at));
                for (size_t k = 3; k < 9; k++)
                    sums[k % 3] = vec_add_product(sums[k % 3], weights[k], vec_load(from[k] + at));
                vec_store(out + at, vec_add(vec_add(sums[0], sums[1]), sums[2]));
            }
        }
    }
}

static void scatter(const float *rows, const uint32_t *groups, const float *weights, size_t count,
                    size_t columns, float *sums) {
    for (size_t i = 0; i < count; i++, rows += columns) {
        float *sum = sums + groups[i] * columns;
        vec weight = vec_splat(weights[i]);
        for (size_t j = 0; j < columns; j += VEC_WIDTH)
            vec_store(sum + j, vec_add_product(vec_load(sum + j), weight, vec_load(rows + j)));
    }
}

static void distances(const float *rows, const uint32_t *pairs, size_t count, size_t columns,
                      float *out) {
    for (size_t i = 0; i < count; i++) {
        const float *a = rows + pairs[2 * i] * columns, *b = rows + pairs[2 * i + 1] * columns;
        vec sums[PARTS] = {0};
        for (size_t j = 0; j < columns; j += TXS_VECTOR)
            for (size_t part = 0; part < PARTS; part++) {
                vec step =
                    vec_sub(vec_load(a + j + part * VEC_WIDTH), vec_load(b + j + part * VEC_WIDTH));
                sums[part] = vec_add_product(sums[part], step, step);
            }
        out[i] = sum_lanes(sums);
    }
}

static void offsets(const float *rows, const uint32_t *chosen, size_t count, size_t columns,
                    const float *centre, float *out) {
    for (size_t i = 0; i < count; i++, out += columns)
        for (size_t j = 0; j < columns; j += VEC_WIDTH)
            vec_store(out + j,
                      vec_sub(vec_load(rows + chosen[i] * columns + j), vec_load(centre + j)));
}

TXS_INLINE void square_block(const float *rows, const float *weights, size_t count, size_t columns,
                             size_t vectors, float *out) {
    vec sums[MAX_VECTORS] = {0};
    for (size_t i = 0; i < count; i++, rows += columns)
        for (size_t j = 0; j < vectors; j++) {
            vec value = vec_load(rows + j * VEC_WIDTH);
            sums[j] = vec_add_product(sums[j], vec_mul(vec_splat(weights[i]), value), value);
        }
    for (size_t j = 0; j < vectors; j++)
        vec_store(out + j * VEC_WIDTH, sums[j]);
}

static void squares(const float *rows, const float *weights, size_t count, size_t columns,
                    float *out) {
    size_t j = 0;
    for (; j + 3 * VEC_WIDTH <= columns; j += 3 * VEC_WIDTH)
        square_block(rows + j, weights, count, columns, 3, out + j);
    for (; j < columns; j += VEC_WIDTH)
        square_block(rows + j, weights, count, columns, 1, out + j);
}

static void add_scaled(const float *restrict in, float weight, size_t count, float *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] += weight * in[i];
}

static void clamp(const float *restrict in, float limit, size_t count, float *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] = txs_clamp(in[i], limit);
}

#define MIN_LOG_PROBABILITY -40.0f /* so that no later product is subnormal, which is slow */

/* Rows are turned into lanes, so that no work goes to their padding. */
static void softmax(float *rows, size_t count, size_t columns, size_t used) {
    enum { RUN = 32 };
    float scores[TEXSEG_MAX_CLASSES + 1][RUN], top[RUN], totals[RUN];
    for (size_t first = 0; first < count; first += RUN, rows += RUN * columns) {
        size_t run = count - first < RUN ? count - first : RUN;
        for (size_t k = 0; k < used; k++)
            for (size_t i = 0; i < run; i++)
                scores[k][i] = rows[i * columns + k];
        for (size_t i = 0; i < run; i++)
            top[i] = rows[i * columns], totals[i] = 0.0f;
        for (size_t k = 1; k < used; k++)
            for (size_t i = 0; i < run; i++)
                top[i] = scores[k][i] > top[i] ? scores[k][i] : top[i];
        for (size_t k = 0; k < used; k++)
            for (size_t i = 0; i < run; i++) {
                float score = scores[k][i] - top[i];
                totals[i] += scores[k][i] =
                    txs_fast_exp(score > MIN_LOG_PROBABILITY ? score : MIN_LOG_PROBABILITY);
            }
        for (size_t i = 0; i < run; i++)
            totals[i] = 1.0f / totals[i];
        memset(rows, 0, run * columns * sizeof *rows);
        for (size_t k = 0; k < used; k++)
            for (size_t i = 0; i < run; i++)
                rows[i * columns + k] = scores[k][i] * totals[i];
    }
}

/* 1 - β1 and 1 - β2. They are higher than usual, since training takes only hundreds of steps. */
#define MOMENTUM_RATE 0.15f
#define SECOND_MOMENT_RATE 0.02f
#define ADAM_EPSILON 1e-4f  /* added to the root of the second moment, which divides */
#define MIN_GRADIENT 1e-12f /* keeps the averages from going subnormal */

static void adamw_step(const float *restrict gradient, size_t count, float rate, float decay,
                       float *restrict momentum, float *restrict second_moment,
                       float *restrict weights) {
    for (size_t i = 0; i < count; i++) {
        float slope = gradient[i] + MIN_GRADIENT;
        momentum[i] += MOMENTUM_RATE * (slope - momentum[i]);
        second_moment[i] += SECOND_MOMENT_RATE * (slope * slope - second_moment[i]);
        weights[i] -=
            rate * (momentum[i] / (sqrtf(second_moment[i]) + ADAM_EPSILON) + decay * weights[i]);
    }
}

static float dot(const float *a, const float *b, size_t columns) {
    vec sums[PARTS] = {0};
    for (size_t j = 0; j < columns; j += TXS_VECTOR)
        for (size_t part = 0; part < PARTS; part++)
            sums[part] = vec_add_product(sums[part], vec_load(a + j + part * VEC_WIDTH),
                                         vec_load(b + j + part * VEC_WIDTH));
    return sum_lanes(sums);
}

TXS_DEFINE_KERNELS(dense) = {multiply,   depthwise_3x3, scatter, distances,  offsets, squares,
                             add_scaled, clamp,         softmax, adamw_step, dot};
