/* From labels of cells to labels of pixels. */
#ifndef TXS_REFINE_BORDERS_H
#define TXS_REFINE_BORDERS_H

#include "refine/narrow_band.h"

typedef struct txs_border_inputs {
    const txs_source *source;
    const txs_preprocessing *preprocessing;
    const txs_gaussians *gaussians;
    const txs_network *network;
    const txs_label_map *cells; /* labelled by look */
    float smoothness;
    /* If set, it is shown each strip and the cell at which its span begins. Fitting uses it. */
    void (*callback)(void *user, const txs_band *band, ptrdiff_t row, ptrdiff_t column);
    void *user;
} txs_border_inputs;

/* Writes the looks' ids to labels[height][width], 0 where pixels do not count, and unless it is
 * NULL, the chance that each pixel is on the right side of its border to `confidence`. */
bool txs_refine_borders(txs_call *call, const txs_border_inputs *inputs, uint16_t *labels,
                        float *confidence);

#endif
