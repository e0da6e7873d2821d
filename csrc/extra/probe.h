/* A linear probe: logistic regression in which every class weighs the same. */
#ifndef TXS_EXTRA_PROBE_H
#define TXS_EXTRA_PROBE_H

#include "extra/samples.h"

/* `stride` is the classes, padded. The samples' marks come first, then their unmarked pixels. */
typedef struct txs_probe {
    const txs_extra_samples *samples;
    size_t count, columns, stride;
    float *rows;    /* [count][columns] */
    float *weights; /* [columns + 1][stride]; the last row is the biases */
    float *scores;  /* [count][stride], by those weights */
} txs_probe;

/* Sets the weights and the scores from the marks, but for those of one fold. Unless it is NULL,
 * soft[unmarked][stride] gives the probabilities at the unmarked pixels, which weigh as much. */
bool txs_train_probe(txs_call *call, const txs_probe *probe, size_t without_fold,
                     const float *soft);

#endif
