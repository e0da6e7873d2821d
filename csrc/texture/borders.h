/* From labels of cells to labels of pixels. */
#ifndef TXS_BORDERS_H
#define TXS_BORDERS_H

#include "texture/strip.h"

typedef struct txs_bordering {
    const txs_source *source;
    const txs_view *view;
    const txs_looks *looks;
    const txs_network *network;
    const txs_partition *cells; /* labelled by look */
    float smoothness;
    /* If set, it is shown each strip and the cell at which its span begins. Fitting uses it. */
    void (*watch)(void *user, const txs_strip *strip, ptrdiff_t row, ptrdiff_t column);
    void *user;
} txs_bordering;

/* Writes the looks' ids to labels[height][width], 0 where pixels do not count, and unless it is
 * NULL, the chance that each pixel is on the right side of its border to `confidence`. */
bool txs_place_borders(txs_call *call, const txs_bordering *bordering, uint16_t *labels,
                       float *confidence);

#endif
