/* Loops run along rows, which in a column-major image would touch a new cache line at every pixel.
 */
#ifndef TXS_IMAGE_REPACK_H
#define TXS_IMAGE_REPACK_H

#include "image/pixels.h"

/* Points a checked view at row-major copies of its samples and mask, if they are column-major. */
bool txs_repack_columns(txs_call *call, texseg_image *image);

#endif
