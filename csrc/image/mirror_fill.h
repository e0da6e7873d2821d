/* Where each pixel that does not count borrows its value. */
#ifndef TXS_IMAGE_MIRROR_FILL_H
#define TXS_IMAGE_MIRROR_FILL_H

#include "runtime/call.h"

/* The step from a pixel to the one that fills it. It is (0, 0) for a valid pixel, and has
 * TXS_NO_FILL in `dy` for one more than TXS_FILL_REACH rows or columns from any valid pixel. */
typedef struct txs_fill_step {
    int8_t dy, dx;
} txs_fill_step;

/* The reach is the most whose mirror image, twice as far, fits a step. */
enum { TXS_FILL_REACH = 63, TXS_NO_FILL = INT8_MIN };

/* Returns steps[height][width], or NULL on failure. */
txs_fill_step *txs_find_fill_steps(txs_call *call, const uint8_t *valid, size_t height,
                                   size_t width);

#endif
