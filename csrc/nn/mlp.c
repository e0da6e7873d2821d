/* With X a batch of rows, H = max(0, X W + b) and P = softmax(H V + c), the gradients of the
 * cross-entropy against targets T are
 *
 *     E = P - T        dV = Hᵀ E
 *     D = E Vᵀ where H > 0, else 0        dW = Xᵀ D
 *
 * The two large products, X W and Xᵀ D, are of 16-bit integers. X has a last column of ones, so b
 * is the last row of W. The weights themselves stay floats.
 *
 * Reference: Rumelhart, Hinton and Williams, Learning representations by back-propagating errors,
 * 1986.
 * Cost: inputs x hidden products to run a row, and twice that to train on it.
 */
#include "nn/mlp.h"

#include <math.h>
#include <string.h>

#define WEIGHT_DECAY 0.05f  /* per unit of the learning rate: light, as the callers add noise */
#define WEIGHT_GAIN 4096.0f /* of weights and errors in 16 bits, which saturate at ±8 */

txs_mlp txs_packed_mlp(size_t inputs, size_t hidden, size_t outputs, const float *weights) {
    size_t stride = txs_round_up(outputs, TXS_VECTOR);
    const float *second = weights + (inputs + 1) * hidden;
    return (txs_mlp){inputs,  hidden,          outputs, stride,
                     weights, second - hidden, second,  second + hidden * stride};
}

void txs_run_mlp(txs_dense dense, const txs_mlp *mlp, const float *rows, size_t count,
                 size_t row_step, float *hidden, float *out) {
    txs_product_plan plan = txs_plan(rows, mlp->first, count, mlp->inputs, mlp->hidden, hidden);
    plan.left_row_step = row_step;
    plan.bias = mlp->first_bias;
    plan.rectify = true;
    dense->multiply(&plan);
    plan = txs_plan(hidden, mlp->second, count, mlp->hidden, mlp->stride, out);
    plan.bias = mlp->second_bias;
    dense->multiply(&plan);
}

txs_trainer txs_new_trainer(txs_call *call, size_t inputs, size_t hidden, size_t classes) {
    size_t size = TXS_MLP_WEIGHTS(inputs, hidden, classes),
           stride = txs_round_up(classes, TXS_VECTOR);
    size_t columns = txs_round_up(inputs + 1, TXS_VECTOR);
    txs_trainer t = {TXS_KERNELS(call, dense), TXS_KERNELS(call, planes),
                     TXS_KERNELS(call, perceptron), .size = size, .columns = columns};
    t.batch = TXS_ZEROS(call, int16_t, TXS_BATCH *columns);
    t.zipped_batch = TXS_NEW(call, int16_t, TXS_BATCH *columns);
    t.zipped_weights = TXS_NEW(call, int16_t, columns *hidden);
    t.zipped_errors = TXS_NEW(call, int16_t, TXS_BATCH *hidden);
    t.rounded = TXS_NEW(call, int16_t, txs_max(columns, TXS_BATCH) * hidden);
    t.weights = TXS_NEW(call, float, size);
    t.gradient = TXS_NEW(call, float, size);
    t.momentum = TXS_NEW(call, float, size);
    t.second_moment = TXS_NEW(call, float, size);
    t.hidden = TXS_NEW(call, float, TXS_BATCH *hidden);
    t.hidden_errors = TXS_NEW(call, float, TXS_BATCH *hidden);
    t.errors = TXS_NEW(call, float, TXS_BATCH *stride);
    t.transposed = TXS_NEW(call, float, stride *hidden);
    if (!txs_ok(call))
        return t;
    t.mlp = txs_packed_mlp(inputs, hidden, classes, t.weights);
    for (size_t i = 0; i < TXS_BATCH; i++)
        t.batch[i * columns + inputs] = (int16_t)TXS_INPUT_GAIN;
    return t;
}

/* Rounds values[rows][hidden], and pairs its rows. */
static void zip_rows(const txs_trainer *t, const float *values, size_t rows, int16_t *out) {
    size_t hidden = t->mlp.hidden;
    t->planes->pack(values, WEIGHT_GAIN, (txs_block_shape){1, rows * hidden, 0, 0}, t->rounded);
    t->kernels->zip(t->rounded, 0, (txs_block_shape){rows, hidden, hidden, hidden}, out);
}

void txs_reset_trainer(txs_trainer *t, uint32_t *random) {
    size_t first = (t->mlp.inputs + 1) * t->mlp.hidden;
    for (size_t i = 0; i < t->size; i++) {
        bool padding = i >= first && (i - first) % t->mlp.stride >= t->mlp.outputs;
        float bound = 1.0f / sqrtf((float)(i < first ? t->mlp.inputs : t->mlp.hidden));
        t->weights[i] = padding ? 0.0f : bound * (2.0f * txs_random_unit(random) - 1.0f);
    }
    memset(t->momentum, 0, t->size * sizeof(float));
    memset(t->second_moment, 0, t->size * sizeof(float));
    zip_rows(t, t->weights, t->mlp.inputs + 1, t->zipped_weights);
}

float *txs_classify_batch(const txs_trainer *t) {
    const txs_mlp *mlp = &t->mlp;
    t->kernels->multiply(&(txs_paired_product){
        TXS_BATCH, mlp->inputs / 2 + 1, mlp->hidden, t->batch, t->columns / 2, 1, t->zipped_weights,
        1.0f / (TXS_INPUT_GAIN * WEIGHT_GAIN), .rectify = true, t->hidden});
    txs_product_plan plan =
        txs_plan(t->hidden, mlp->second, TXS_BATCH, mlp->hidden, mlp->stride, t->errors);
    plan.bias = mlp->second_bias;
    t->dense->multiply(&plan);
    t->dense->softmax(t->errors, TXS_BATCH, mlp->stride, mlp->outputs);
    return t->errors;
}

/* Its rows are rounded up, into the place of the second layer's gradient. */
static void find_first_gradient(const txs_trainer *t) {
    const txs_mlp *mlp = &t->mlp;
    txs_transpose(mlp->second, mlp->hidden, mlp->stride, t->transposed);
    txs_multiply(t->dense, t->errors, t->transposed, TXS_BATCH, mlp->stride, mlp->hidden,
                 t->hidden_errors);
    float *restrict errors = t->hidden_errors;
    for (size_t i = 0; i < TXS_BATCH * mlp->hidden; i++) {
        float error = errors[i];
        errors[i] = t->hidden[i] > 0.0f ? error : 0.0f;
    }
    zip_rows(t, errors, TXS_BATCH, t->zipped_errors);
    t->kernels->zip(t->batch, 0, (txs_block_shape){TXS_BATCH, t->columns, t->columns, t->columns},
                    t->zipped_batch);
    t->kernels->multiply(
        &(txs_paired_product){txs_round_up(mlp->inputs + 1, TXS_PAIRED_ROWS), TXS_BATCH / 2,
                              mlp->hidden, t->zipped_batch, 1, t->columns, t->zipped_errors,
                              1.0f / (TXS_INPUT_GAIN * WEIGHT_GAIN), .out = t->gradient});
}

static void find_second_gradient(const txs_trainer *t) {
    static const float one = 1.0f;
    const txs_mlp *mlp = &t->mlp;
    float *out = t->gradient + (mlp->second - mlp->first);
    txs_product_plan plan =
        txs_plan(t->hidden, t->errors, mlp->hidden, TXS_BATCH, mlp->stride, out);
    plan.left_row_step = 1;
    plan.left_inner_step = mlp->hidden;
    t->dense->multiply(&plan);
    plan = txs_plan(&one, t->errors, 1, TXS_BATCH, mlp->stride, out + mlp->hidden * mlp->stride);
    plan.left_inner_step = 0;
    t->dense->multiply(&plan);
}

void txs_train_step(txs_trainer *t, const uint8_t labels[TXS_BATCH], float rate, float smoothing) {
    const txs_mlp *mlp = &t->mlp;
    float *errors = txs_classify_batch(t), spread = smoothing / (float)mlp->outputs;
    for (size_t k = 0; k < mlp->outputs; k++)
        for (size_t i = 0; i < TXS_BATCH; i++)
            errors[i * mlp->stride + k] -= spread;
    for (size_t i = 0; i < TXS_BATCH; i++)
        errors[i * mlp->stride + labels[i]] -= 1.0f - smoothing;
    find_first_gradient(t);
    find_second_gradient(t);
    t->dense->adamw_step(t->gradient, t->size, rate, WEIGHT_DECAY, t->momentum, t->second_moment,
                         t->weights);
    zip_rows(t, t->weights, mlp->inputs + 1, t->zipped_weights);
}
