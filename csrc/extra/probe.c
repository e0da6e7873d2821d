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
#define MIN_SHARE 0.01f /* of the unmarked rows, for a class to count in full */

/* The rows that have a weight, less their mean, and scaled by the roots of their weights. */
typedef struct design {
    size_t count, columns, stride;
    float *rows, *roots, *mean, total;
    float *targets; /* [count][stride] of probabilities */
} design;

/* Adds rows with their probabilities, so that each class that they hold has an equal part of a
 * weight of 1. A class with under `least` of the rows has less. */
static void add_rows(txs_dense dense, const float *rows, const float *chances, size_t count,
                     float least, design *d) {
    float sums[TEXSEG_MAX_CLASSES + 1] = {0}, classes = 0.0f;
    for (size_t i = 0; i < count; i++)
        dense->add_scaled(chances + i * d->stride, 1.0f, d->stride, sums);
    for (size_t k = 0; k < d->stride; k++)
        classes += sums[k] > 0.0f;
    for (size_t i = 0; i < count; i++, rows += d->columns, chances += d->stride) {
        float *target = d->targets + d->count * d->stride, weight = 0.0f;
        for (size_t k = 0; k < d->stride; k++)
            weight += target[k] =
                sums[k] > 0.0f ? chances[k] / (classes * (sums[k] + least * (float)count)) : 0.0f;
        if (!(weight > 0.0f))
            continue;
        for (size_t k = 0; k < d->stride; k++)
            target[k] /= weight;
        dense->add_scaled(rows, weight, d->columns, d->mean);
        memcpy(d->rows + d->count * d->columns, rows, d->columns * sizeof *rows);
        d->roots[d->count++] = sqrtf(weight);
        d->total += weight;
    }
}

static design new_design(txs_call *call, const txs_probe *probe, size_t without_fold,
                         const float *soft) {
    txs_dense dense = TXS_KERNELS(call, dense);
    const txs_marks *marks = &probe->samples->marks;
    size_t columns = probe->columns, stride = probe->stride;
    design d = {0, columns, stride, .rows = TXS_NEW(call, float, probe->count *columns)};
    d.roots = TXS_NEW(call, float, probe->count);
    d.mean = TXS_ZEROS(call, float, columns);
    d.targets = TXS_NEW(call, float, probe->count *stride);
    float *hard = TXS_ZEROS(call, float, marks->count *stride);
    if (!txs_ok(call))
        return d;
    for (size_t i = 0; i < marks->count; i++)
        hard[i * stride + marks->labels[i]] = marks->folds[i] != without_fold;
    add_rows(dense, probe->rows, hard, marks->count, 0.0f, &d);
    if (soft)
        add_rows(dense, probe->rows + marks->count * columns, soft, probe->count - marks->count,
                 MIN_SHARE, &d);
    for (size_t j = 0; d.count && j < columns; j++)
        d.mean[j] /= d.total;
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

bool txs_train_probe(txs_call *call, const txs_probe *probe, size_t without_fold,
                     const float *soft) {
    txs_dense dense = TXS_KERNELS(call, dense);
    size_t mark = txs_mark(call), columns = probe->columns, stride = probe->stride;
    size_t classes = probe->samples->marks.classes;
    design d = new_design(call, probe, without_fold, soft);
    float *factor = TXS_NEW(call, float, columns *columns), *step = TXS_NEW(call, float, columns);
    float *errors = probe->scores, *weights = probe->weights;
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
        dense->softmax(errors, d.count, stride, classes);
        for (size_t i = 0; i < d.count; i++)
            for (size_t k = 0; k < classes; k++) {
                float *error = &errors[i * stride + k];
                *error = (*error - d.targets[i * stride + k]) * d.roots[i];
                biases[k] -= BIAS_RATE / d.total * d.roots[i] * *error;
            }
        if (!multiply_transposed(call, &d, errors, stride, gradient))
            return false;
        for (size_t k = 0; k < classes; k++) {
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
    txs_product_plan plan =
        txs_plan(probe->rows, weights, probe->count, columns, stride, probe->scores);
    plan.bias = biases;
    return txs_multiply_in_parallel(call, plan);
}
