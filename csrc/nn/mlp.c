/* With X a batch of rows, H = max(0, X W + b) and P = softmax(H V + c), the gradients of the
 * cross-entropy against targets T are
 *
 *     E = P - T        dV = Hᵀ E
 *     D = E Vᵀ where H > 0, else 0        dW = Xᵀ D
 *
 * Reference: Rumelhart, Hinton and Williams, Learning representations by back-propagating errors,
 * 1986.
 * Cost: inputs x hidden products to run a row, and twice that to train on it.
 */
#include "nn/mlp.h"

#include <math.h>
#include <string.h>

#define WEIGHT_DECAY 0.05f /* per unit of the learning rate: light, as the callers add noise */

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
    txs_trainer t = {TXS_KERNELS(call, dense), .size = size};
    t.weights = TXS_NEW(call, float, size);
    t.gradient = TXS_NEW(call, float, size);
    t.momentum = TXS_NEW(call, float, size);
    t.second_moment = TXS_NEW(call, float, size);
    t.hidden = TXS_NEW(call, float, TXS_MAX_BATCH *hidden);
    t.hidden_errors = TXS_NEW(call, float, TXS_MAX_BATCH *hidden);
    t.errors = TXS_NEW(call, float, TXS_MAX_BATCH *stride);
    t.transposed = TXS_NEW(call, float, stride *hidden);
    if (txs_ok(call))
        t.mlp = txs_packed_mlp(inputs, hidden, classes, t.weights);
    return t;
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
}

/* out[inputs + 1][columns] = the gradient of a layer's weights, and then of its biases. */
static void layer_gradient(txs_dense dense, const float *rows, size_t count, size_t inputs,
                           const float *errors, size_t columns, float *out) {
    static const float one = 1.0f;
    txs_product_plan plan = txs_plan(rows, errors, inputs, count, columns, out);
    plan.left_row_step = 1;
    plan.left_inner_step = inputs;
    dense->multiply(&plan);
    plan = txs_plan(&one, errors, 1, count, columns, out + inputs * columns);
    plan.left_inner_step = 0;
    dense->multiply(&plan);
}

void txs_train_step(txs_trainer *t, const float *rows, const uint8_t *labels, size_t count,
                    float rate, float smoothing) {
    const txs_mlp *mlp = &t->mlp;
    txs_run_mlp(t->dense, mlp, rows, count, mlp->inputs, t->hidden, t->errors);
    t->dense->softmax(t->errors, count, mlp->stride, mlp->outputs);
    for (size_t i = 0; i < count; i++) {
        float *errors = t->errors + i * mlp->stride;
        for (size_t k = 0; k < mlp->outputs; k++)
            errors[k] -= smoothing / (float)mlp->outputs;
        errors[labels[i]] -= 1.0f - smoothing;
    }
    txs_transpose(mlp->second, mlp->hidden, mlp->stride, t->transposed);
    txs_multiply(t->dense, t->errors, t->transposed, count, mlp->stride, mlp->hidden,
                 t->hidden_errors);
    float *restrict errors = t->hidden_errors;
    for (size_t i = 0; i < count * mlp->hidden; i++) {
        float error = errors[i];
        errors[i] = t->hidden[i] > 0.0f ? error : 0.0f;
    }
    layer_gradient(t->dense, rows, count, mlp->inputs, errors, mlp->hidden, t->gradient);
    layer_gradient(t->dense, t->hidden, count, mlp->hidden, t->errors, mlp->stride,
                   t->gradient + (mlp->second - mlp->first));
    t->dense->adamw_step(t->gradient, t->size, rate, WEIGHT_DECAY, t->momentum, t->second_moment,
                         t->weights);
}
