/* Features: all that the later stages know of an image, as a list of grids. They depend on the
 * image and the preprocessing alone, and no later stage changes them, so they serve any number of
 * fits. */
#ifndef TXS_FEATURES_FEATURES_H
#define TXS_FEATURES_FEATURES_H

#include "features/context.h"
#include "features/grid.h"
#include "features/names.h"

enum {
    /* The list begins with the region classifier's inputs: the normalised cells, and their near and
     * far context. These are interleaved, and strides[TXS_X] covers the zeros that pad a row. */
    TXS_CELL_GRIDS = 3,
    TXS_MAX_GRIDS = 32
};

typedef struct txs_features {
    /* Both must outlive the features, since border refinement reads pixels again. */
    const txs_source *source;
    const txs_preprocessing *preprocessing;
    size_t n_grids;
    txs_grid grids[TXS_MAX_GRIDS]; /* without names */
    txs_namer *namers[TXS_MAX_GRIDS];
    txs_cells cells;      /* as extracted */
    txs_cells normalised; /* grid 0: the same, or a copy without the lighting */
} txs_features;

bool txs_extract_features(txs_call *call, const txs_source *source,
                          const txs_preprocessing *preprocessing, txs_features *features);

/* Appends a grid, whose values are one allocation of the call. */
bool txs_add_grid(txs_call *call, txs_features *features, txs_grid grid, txs_namer *namer);

/* Frees the values before the call ends, to lower its peak of memory. Shapes and weights stay. */
void txs_free_features(txs_call *call, txs_features *features);

#endif
