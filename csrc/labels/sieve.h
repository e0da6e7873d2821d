/* The removal of regions that are smaller than `min_size`. */
#ifndef TXS_LABELS_SIEVE_H
#define TXS_LABELS_SIEVE_H

#include "runtime/call.h"

/* Gives every region of fewer than `min_size` pixels the class of a neighbour, but for
 * those that hold a seed (`seeds` may be NULL), those with no labelled neighbour and, if
 * `keep_classes` is set, the largest region of each class. Pixels that change get a confidence of
 * 0, unless that is NULL. `shape` is (depth, height, width). Pixels that share only an edge or a
 * corner are connected if `diagonal` is set. */
bool txs_sieve(txs_call *call, uint16_t *labels, const size_t shape[3], uint64_t min_size,
               const uint16_t *seeds, bool keep_classes, bool diagonal, float *confidence);

#endif
