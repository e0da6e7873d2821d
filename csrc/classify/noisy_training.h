/* Training a perceptron on some columns of the pixel samples, with noise as its regulariser. */
#ifndef TXS_CLASSIFY_NOISY_TRAINING_H
#define TXS_CLASSIFY_NOISY_TRAINING_H

#include "classify/pixel_samples.h"
#include "nn/mlp.h"

enum { TXS_PIXEL_HIDDEN = 16 }; /* more units label held-out marks no better */

/* The samples must be standardised. The caller sets the first two fields before each training. */
typedef struct txs_noisy_training {
    float
        *handicaps; /* [inputs]: the noise of an input, before its relevance. INFINITY drops it. */
    unsigned changes; /* whose copies are trained on too */

    const txs_planes_kernels *kernels;
    const txs_pixel_samples *samples;
    size_t first, inputs; /* the columns */
    txs_trainer trainer;
    float *table, *silence; /* of unit noise, and of none */
    float *gains, *noise;   /* [inputs]: a batch holds gain * x + noise * table */
    float *means, *variances, *folded;
    /* The rows in training. Group 2k holds those of class k, and group 2k + 1 their copies. */
    const float **rows;
    size_t starts[2 * TEXSEG_MAX_CLASSES + 1];
    uint32_t *unmarked_copies;
    size_t n_unmarked_copies;
    uint32_t random;
} txs_noisy_training;

/* Allocates it. Check txs_ok before use. */
txs_noisy_training txs_new_noisy_training(txs_call *call, const txs_pixel_samples *samples,
                                          size_t first, size_t inputs);

/* Trains afresh on the marks outside a fold, which may be TXS_NO_FOLD. */
bool txs_train_without(txs_call *call, txs_noisy_training *training, size_t fold, size_t steps);

/* Goes on, with the unmarked rows too, under these labels. */
bool txs_train_with_unmarked(txs_call *call, txs_noisy_training *training, const uint8_t *labels,
                             size_t steps);

/* The network as it stands, for standardised rows. It lasts until the next call. */
txs_mlp txs_trained_network(const txs_noisy_training *training);

/* Writes probabilities[rows->count][stride], where `stride` is the network's. If a fold is
 * given, the rows are the marked ones, and only those of that fold are written. */
void txs_classify_rows(const txs_noisy_training *training, const txs_pixel_rows *rows, size_t fold,
                       float *probabilities);

#endif
