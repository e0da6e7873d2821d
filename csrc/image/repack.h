/* Loops run along rows. In a column-major image each pixel would then be a new cache line. */
#ifndef TXS_IMAGE_REPACK_H
#define TXS_IMAGE_REPACK_H

#include "image/pixels.h"

/* Points a checked view at row-major copies of its samples and mask, if they are column-major. */
bool txs_repack_columns(txs_call *call, texseg_image *image);

/* Points a checked view at a row-major copy of its samples, whatever their order. */
bool txs_copy_samples(txs_call *call, texseg_image *image);

#endif
