/* |a - b|² = |a|² - 2 a·b + |b|², so all the distances are one product of matrices.
 *
 * Cost: rows x landmarks x features.
 */
#include "extra/landmarks.h"

#define MAX_DISTANCE 1e12f

enum { ROWS_PER_TASK = 64 };

txs_landmarks txs_new_landmarks(txs_call *call, const float *rows, size_t count, size_t columns) {
    txs_landmarks l = {TXS_KERNELS(call, dense), count, columns, NULL, NULL};
    l.products = TXS_NEW(call, float, count *columns);
    l.squares = TXS_NEW(call, float, count);
    if (!txs_ok(call))
        return l;
    txs_transpose(rows, count, columns, l.products);
    for (size_t i = 0; i < count * columns; i++)
        l.products[i] *= -2.0f;
    for (size_t i = 0; i < count; i++)
        l.squares[i] = l.dense->dot(rows + i * columns, rows + i * columns, columns);
    return l;
}

void txs_measure_landmarks(const txs_landmarks *l, const float *rows, size_t n_rows, float *out) {
    txs_product_plan plan = txs_plan(rows, l->products, n_rows, l->columns, l->count, out);
    plan.bias = l->squares;
    l->dense->multiply(&plan);
    for (size_t i = 0; i < n_rows; i++, rows += l->columns, out += l->count) {
        float square = l->dense->dot(rows, rows, l->columns);
        for (size_t j = 0; j < l->count; j++) {
            float distance = txs_clamp(out[j] + square, MAX_DISTANCE);
            out[j] = distance > 0.0f ? distance : 0.0f;
        }
    }
}

void txs_apply_kernel(float sharpness, size_t count, float *distances) {
    /* The bound keeps products of the results clear of subnormal numbers, which are slow. */
    for (size_t i = 0; i < count; i++)
        distances[i] = txs_fast_exp(txs_clamp(-sharpness * distances[i], 20.0f));
}

typedef struct product_job {
    txs_dense dense;
    txs_product_plan plan;
} product_job;

static void multiply_rows(void *argument, size_t index, size_t worker) {
    (void)worker;
    const product_job *job = argument;
    txs_product_plan plan = job->plan;
    txs_span rows = txs_task_span(index, ROWS_PER_TASK, plan.rows);
    plan.rows = rows.end - rows.begin;
    plan.left += rows.begin * plan.left_row_step;
    plan.out += rows.begin * plan.out_step;
    job->dense->multiply(&plan);
}

bool txs_multiply_in_parallel(txs_call *call, txs_product_plan plan) {
    product_job job = {TXS_KERNELS(call, dense), plan};
    return txs_parallel(call, "extra features", txs_ceil_div(plan.rows, ROWS_PER_TASK),
                        multiply_rows, &job);
}
