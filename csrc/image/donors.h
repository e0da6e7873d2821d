/* Where each pixel that does not count borrows its value. */
#ifndef TXS_DONORS_H
#define TXS_DONORS_H

#include "runtime/call.h"

/* The step from a pixel to its donor. It is (0, 0) for a valid pixel, and has TXS_NO_DONOR in `dy`
 * for one more than TXS_FILL_REACH rows or columns from any valid pixel. */
typedef struct txs_donor {
    int8_t dy, dx;
} txs_donor;

enum { TXS_FILL_REACH = 63, TXS_NO_DONOR = INT8_MIN };

/* Returns donors[height][width], or NULL on failure. */
txs_donor *txs_find_donors(txs_call *call, const uint8_t *valid, size_t height, size_t width);

#endif
