/* A fill: one constant value about a picture, such as padding or the corners of a turned scan. */
#ifndef TXS_DISCOVER_FILL_H
#define TXS_DISCOVER_FILL_H

#include "image/source.h"

/* Gives sources in which the fill does not count, or `sources` themselves if there is none. NULL on
 * failure. */
txs_source *txs_mask_fill(txs_call *call, txs_source *sources, size_t count);

#endif
