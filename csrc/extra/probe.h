/* A linear probe: logistic regression in which every class weighs the same. */
#ifndef TXS_EXTRA_PROBE_H
#define TXS_EXTRA_PROBE_H

#include "labels/marks.h"

/* Trains on rows[marks][columns], but for the marks of one fold. Writes weights[columns + 1][the
 * classes, padded], whose last row is the biases. */
bool txs_train_probe(txs_call *call, const txs_marks *marks, const float *rows, size_t columns,
                     size_t without_fold, float *weights);

#endif
