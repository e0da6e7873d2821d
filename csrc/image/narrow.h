/* Tall, narrow images. Every loop runs along rows, so short rows waste most of the time. A method
 * that can do so works on the transpose, and transposes its results. */
#ifndef TXS_IMAGE_NARROW_H
#define TXS_IMAGE_NARROW_H

#include "image/source.h"

bool txs_is_narrow(const texseg_image *image);

/* As txs_open_source, but opens a narrow image's transpose, and then sets `source->transposed`. */
bool txs_open_wide_source(txs_call *call, const texseg_image *image, txs_source *source);

/* Writes the transpose of labels[rows][columns] to `out`, which may be the same buffer. */
bool txs_transpose_labels(txs_call *call, const uint16_t *labels, size_t rows, size_t columns,
                          uint16_t *out);

#endif
