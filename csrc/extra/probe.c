/* Newton's method, with a fixed bound in place of the Hessian, so that one Cholesky factor serves
 * every step and every class, and no rate needs tuning.
 *
 * Reference: Böhning, Multinomial logistic regression algorithm, 1992.
 * Cost: marks x columns², and for each step marks x columns x classes.
 */
#include "extra/probe.h"

#include <math.h>

#include "extra/landmarks.h"

enum { STEPS = 16 };

#define RIDGE 4e-4f
#define CURVATURE 0.4f /* of the loss at one mark: up to 0.5, and steps may be twice too long */
#define BIAS_RATE 2.0f

/* Rows less their mean, and scaled by the roots of their weights, which add up to 1. */
typedef struct design {
    size_t count, columns;
    float *rows, *roots, *mean;
    uint8_t *labels;
} design;

static design new_design(txs_call *call, const txs_marks *marks, const float *rows, size_t columns,
                         size_t without_fold) {
    design d = {.columns = columns, .rows = TXS_NEW(call, float, marks->count *columns)};
    d.roots = TXS_NEW(call, float, marks->count);
    d.mean = TXS_ZEROS(call, float, columns);
    d.labels = TXS_NEW(call, uint8_t, marks->count);
    size_t counts[TEXSEG_MAX_CLASSES] = {0}, classes = 0;
    for (size_t i = 0; i < marks->count; i++)
        if (marks->folds[i] != without_fold)
            classes += !counts[marks->labels[i]]++;
    for (size_t i = 0; txs_ok(call) && i < marks->count; i++)
        if (marks->folds[i] != without_fold) {
            float weight = 1.0f / (float)(classes * counts[marks->labels[i]]);
            TXS_KERNELS(call, dense)->add_scaled(rows + i * columns, weight, columns, d.mean);
            memcpy(d.rows + d.count * columns, rows + i * columns, columns * sizeof *rows);
            d.roots[d.count] = sqrtf(weight);
            d.labels[d.count++] = marks->labels[i];
        }
    for (size_t i = 0; i < d.count; i++)
        for (size_t j = 0; j < columns; j++)
            d.rows[i * columns + j] = (d.rows[i * columns + j] - d.mean[j]) * d.roots[i];
    return d;
}

/* out[columns][width] = the transpose of the design x right[count][width] */
static bool multiply_transposed(txs_call *call, const design *d, const float *right, size_t width,
                                float *out) {
    txs_product_plan plan = txs_plan(d->rows, right, d->columns, d->count, width, out);
    plan.left_row_step = 1, plan.left_inner_step = d->columns;
    return txs_multiply_in_parallel(call, plan);
}

bool txs_train_probe(txs_call *call, const txs_marks *marks, const float *rows, size_t columns,
                     size_t without_fold, float *weights) {
    txs_dense dense = TXS_KERNELS(call, dense);
    size_t mark = txs_mark(call), stride = txs_round_up(marks->classes, TXS_VECTOR);
    design d = new_design(call, marks, rows, columns, without_fold);
    float *factor = TXS_NEW(call, float, columns *columns), *step = TXS_NEW(call, float, columns);
    float *errors = TXS_NEW(call, float, marks->count *stride);
    float *gradient = TXS_NEW(call, float, columns *stride), *biases = weights + columns * stride;
    if (!txs_ok(call))
        return false;
    memset(weights, 0, (columns + 1) * stride * sizeof *weights);
    if (d.count && multiply_transposed(call, &d, d.rows, columns, factor)) {
        txs_regularise(factor, columns, (txs_loading){0.0f, RIDGE / CURVATURE});
        txs_cholesky(dense, factor, columns);
    }
    for (int round = 0; d.count && round < STEPS; round++) {
        if (!txs_multiply_in_parallel(call,
                                      txs_plan(d.rows, weights, d.count, columns, stride, errors)))
            return false;
        for (size_t i = 0; i < d.count; i++)
            for (size_t k = 0; k < stride; k++)
                errors[i * stride + k] = errors[i * stride + k] / d.roots[i] + biases[k];
        dense->softmax(errors, d.count, stride, marks->classes);
        for (size_t i = 0; i < d.count; i++)
            for (size_t k = 0; k < marks->classes; k++) {
                float *error = &errors[i * stride + k];
                *error = (*error - (float)(k == d.labels[i])) * d.roots[i];
                biases[k] -= BIAS_RATE * d.roots[i] * *error;
            }
        if (!multiply_transposed(call, &d, errors, stride, gradient))
            return false;
        for (size_t k = 0; k < marks->classes; k++) {
            for (size_t j = 0; j < columns; j++)
                step[j] = gradient[j * stride + k] + RIDGE * weights[j * stride + k];
            txs_solve(dense, factor, columns, step);
            for (size_t j = 0; j < columns; j++)
                weights[j * stride + k] -= step[j] / CURVATURE;
        }
    }
    for (size_t j = 0; j < columns; j++)
        dense->add_scaled(weights + j * stride, -d.mean[j], stride, biases);
    txs_release(call, mark);
    return txs_ok(call);
}
