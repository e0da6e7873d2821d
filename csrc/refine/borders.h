/* From labels of cells to labels of pixels. */
#ifndef TXS_REFINE_BORDERS_H
#define TXS_REFINE_BORDERS_H

#include "refine/narrow_band.h"

/* Is shown a band with its inputs, and the cell at which its span begins. Training uses it. It runs
 * within a task, so on any of the call's threads. */
typedef void txs_band_callback(void *user, const txs_band *band, ptrdiff_t row, ptrdiff_t column);

typedef struct txs_border_inputs {
    const txs_source *source;
    const txs_preprocessing *preprocessing;
    const txs_label_map *cells;
    const txs_gaussians *gaussians; /* by label */
    const uint16_t *ids;            /* by label */
    const txs_network *network;
    bool skip; /* leaves the borders between the cells */
    bool thin; /* moves them by at most a cell, in half the time */
    float smoothness;
    txs_band_callback *callback; /* may be NULL */
    void *user;
} txs_border_inputs;

/* Writes the classes' ids to labels[height][width], 0 where pixels do not count. Unless it is NULL,
 * `confidence` gets the probability that each pixel is on the right side of its border. */
bool txs_refine_borders(txs_call *call, const txs_border_inputs *inputs, uint16_t *labels,
                        float *confidence);

#endif
