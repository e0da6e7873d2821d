/* A multilayer perceptron with one hidden layer of rectified units, and its training. */
#ifndef TXS_NN_MLP_H
#define TXS_NN_MLP_H

#include "kernels/perceptron.h"
#include "linalg/matrix.h"

/* outputs = max(0, inputs * first + first_bias) * second + second_bias. `hidden` is a multiple of
 * TXS_VECTOR, and so is `stride`, the padded count of outputs. */
typedef struct txs_mlp {
    size_t inputs, hidden, outputs, stride;
    const float *first, *first_bias;   /* [inputs][hidden], [hidden] */
    const float *second, *second_bias; /* [hidden][stride], [stride] */
} txs_mlp;

#define TXS_MLP_WEIGHTS(inputs, hidden, outputs)                                                   \
    (((inputs) + 1) * (hidden) +                                                                   \
     ((hidden) + 1) * (((outputs) + TXS_VECTOR - 1) / TXS_VECTOR * TXS_VECTOR))

/* The network whose four arrays lie one after another in weights[TXS_MLP_WEIGHTS]. */
txs_mlp txs_packed_mlp(size_t inputs, size_t hidden, size_t outputs, const float *weights);

/* Writes hidden[count][hidden] and out[count][stride] for rows that are `row_step` floats apart. */
void txs_run_mlp(txs_dense dense, const txs_mlp *mlp, const float *rows, size_t count,
                 size_t row_step, float *hidden, float *out);

enum { TXS_BATCH = 64 };      /* rows */
#define TXS_INPUT_GAIN 256.0f /* by which a batch holds its standardised inputs */

/* The state of a classifier's training by AdamW on the cross-entropy. */
typedef struct txs_trainer {
    txs_dense dense;
    const txs_planes_kernels *planes;
    const txs_perceptron_kernels *kernels;
    txs_mlp mlp; /* a view of `weights` */
    size_t size, columns;
    int16_t
        *batch; /* [TXS_BATCH][columns]. The caller writes the inputs at the start of each row */
    int16_t *zipped_batch, *zipped_weights, *zipped_errors, *rounded;
    float *weights, *gradient, *momentum, *second_moment;
    float *hidden, *errors, *hidden_errors, *transposed;
} txs_trainer;

/* Allocates it, for a multiple of 16 hidden units. Check txs_ok before use. */
txs_trainer txs_new_trainer(txs_call *call, size_t inputs, size_t hidden, size_t classes);

/* Starts afresh, from small random weights. */
void txs_reset_trainer(txs_trainer *trainer, uint32_t *random);

/* Returns the probabilities[TXS_BATCH][mlp.stride] of the batch. They last until the next call. */
float *txs_classify_batch(const txs_trainer *trainer);

/* One step on the batch, whose labels count from 0. `smoothing` is the share of each label that is
 * spread over all the classes. */
void txs_train_step(txs_trainer *trainer, const uint8_t labels[TXS_BATCH], float rate,
                    float smoothing);

#endif
