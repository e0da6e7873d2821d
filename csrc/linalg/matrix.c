/* Covariances, Cholesky factors and leading eigenvectors, by row operations that vectorise.
 *
 * Reference: Golub and Van Loan, Matrix Computations (Cholesky; orthogonal iteration).
 * Cost: size² a vector for a scatter, size³ / 3 for a factor or its inverse, and
 * count * size² an iteration for eigenvectors.
 */
#include "linalg/matrix.h"

#include <math.h>
#include <string.h>

enum {
    ITERATIONS = 10, /* of orthogonal iteration; callers need the subspace, not exact vectors */
    STRIP = 16       /* rows of a scatter matrix summed at once */
};

/* What is taken for rounding: so small a share of a variance or a length, or so small a value. */
#define MIN_PIVOT_SHARE 1e-6f
#define MIN_PIVOT 1e-20f
#define MIN_LENGTH_SHARE 1e-5f
#define MIN_LENGTH 1e-15f

void txs_multiply(txs_dense dense, const float *left, const float *right, size_t rows, size_t inner,
                  size_t columns, float *out) {
    txs_product_plan plan = txs_plan(left, right, rows, inner, columns, out);
    dense->multiply(&plan);
}

void txs_transpose(const float *in, size_t rows, size_t columns, float *out) {
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++)
            out[j * rows + i] = in[i * columns + j];
}

txs_scatter txs_start_scatter(txs_dense dense, size_t size, float *batch, float *sum) {
    memset(sum, 0, size * size * sizeof *sum);
    return (txs_scatter){dense, size, 0, batch, sum};
}

/* Only the upper triangle is summed, in strips of rows. */
static void add_batch(txs_scatter *scatter) {
    size_t size = scatter->size;
    for (size_t first = 0; first < size; first += STRIP) {
        const float *from = scatter->batch + first;
        txs_product_plan plan = txs_plan(from, from, txs_min(STRIP, size - first), scatter->waiting,
                                         size - first, scatter->sum + first * size + first);
        plan.left_row_step = 1;
        plan.left_inner_step = plan.right_step = plan.out_step = size;
        plan.add = true;
        scatter->dense->multiply(&plan);
    }
    scatter->waiting = 0;
}

void txs_scatter_difference(txs_scatter *scatter, const float *a, const float *b, float scale) {
    float *restrict row = scatter->batch + scatter->waiting * scatter->size;
    for (size_t j = 0, size = scatter->size; j < size; j++)
        row[j] = (a[j] - b[j]) * scale;
    if (++scatter->waiting == TXS_SCATTER_BATCH)
        add_batch(scatter);
}

void txs_finish_scatter(txs_scatter *scatter, float total) {
    add_batch(scatter);
    size_t size = scatter->size;
    float scale = total > 0.0f ? 1.0f / total : 1.0f;
    for (size_t i = 0; i < size; i++)
        for (size_t j = i; j < size; j++)
            scatter->sum[j * size + i] = scatter->sum[i * size + j] *= scale;
}

void txs_regularise(float *matrix, size_t size, txs_loading loading) {
    for (size_t i = 0; i < size; i++)
        matrix[i * size + i] += loading.share * matrix[i * size + i] + loading.floor;
}

void txs_cholesky(txs_dense dense, float *matrix, size_t size) {
    for (size_t i = 0; i < size; i++) {
        float *row = matrix + i * size, min_pivot = MIN_PIVOT_SHARE * fabsf(row[i]) + MIN_PIVOT;
        size_t first = i / TXS_VECTOR * TXS_VECTOR;
        for (size_t k = 0; k < i; k++)
            dense->add_scaled(matrix + k * size + first, -matrix[k * size + i], size - first,
                              row + first);
        float root = sqrtf(row[i] > min_pivot ? row[i] : min_pivot);
        float scale = row[i] > min_pivot ? 1.0f / root : 0.0f;
        memset(row, 0, i * sizeof *row);
        row[i] = root;
        for (size_t j = i + 1; j < size; j++)
            row[j] *= scale;
    }
}

void txs_solve(txs_dense dense, const float *factor, size_t size, float *vector) {
    for (size_t i = 0; i < size; i++) {
        vector[i] /= factor[i * size + i];
        dense->add_scaled(factor + i * size + i + 1, -vector[i], size - i - 1, vector + i + 1);
    }
    for (size_t i = size; i-- > 0;) {
        float target = vector[i];
        vector[i] = 0.0f;
        vector[i] = (target - dense->dot(factor + i * size, vector, size)) / factor[i * size + i];
    }
}

void txs_invert_factor(txs_dense dense, const float *factor, size_t size, float *inverse) {
    memset(inverse, 0, size * size * sizeof *inverse);
    for (size_t i = size; i-- > 0;) {
        float *row = inverse + i * size, scale = 1.0f / factor[i * size + i];
        size_t first = i / TXS_VECTOR * TXS_VECTOR;
        row[i] = scale;
        for (size_t k = i + 1; k < size; k++)
            dense->add_scaled(inverse + k * size + first, -scale * factor[i * size + k],
                              size - first, row + first);
    }
}

void txs_whitening(txs_dense dense, float *covariance, size_t size, txs_loading loading,
                   float *whiten) {
    txs_regularise(covariance, size, loading);
    txs_cholesky(dense, covariance, size);
    txs_invert_factor(dense, covariance, size, whiten);
}

/* Gram-Schmidt. Writes the length that each row had left. */
static void orthonormalise(txs_dense dense, float *rows, size_t count, size_t size,
                           float *lengths) {
    for (size_t i = 0; i < count; i++) {
        float *row = rows + i * size, before = sqrtf(dense->dot(row, row, size));
        for (size_t k = 0; k < i; k++)
            dense->add_scaled(rows + k * size, -dense->dot(rows + k * size, row, size), size, row);
        float length = sqrtf(dense->dot(row, row, size));
        lengths[i] = length > MIN_LENGTH_SHARE * before + MIN_LENGTH ? length : 0.0f;
        float scale = lengths[i] > 0.0f ? 1.0f / length : 0.0f;
        for (size_t j = 0; j < size; j++)
            row[j] *= scale;
    }
}

void txs_leading_eigenvectors(txs_dense dense, const float *matrix, size_t size, size_t count,
                              float *work, float *vectors, float *values) {
    uint32_t state = 1;
    for (size_t i = 0; i < count * size; i++)
        vectors[i] = txs_random_unit(&state) - 0.5f;
    orthonormalise(dense, vectors, count, size, values);
    for (size_t round = 0; round < ITERATIONS; round++) {
        memcpy(work, vectors, count * size * sizeof *work);
        txs_multiply(dense, work, matrix, count, size, size, vectors);
        orthonormalise(dense, vectors, count, size, values);
    }
}
