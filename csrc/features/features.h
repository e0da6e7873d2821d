/* Features: all that the later stages know of an image, as a list of grids. They depend on the
 * image and the preprocessing alone, and no later stage changes them, so they serve any number of
 * fits. */
#ifndef TXS_FEATURES_FEATURES_H
#define TXS_FEATURES_FEATURES_H

#include "features/context.h"
#include "features/grid.h"
#include "features/names.h"
#include "features/pyramid.h"

enum {
    /* The list begins with the region classifier's inputs: the normalised cells, and their near and
     * far context. These are interleaved, and strides[TXS_X] covers the zeros that pad a row. Any
     * further grids are the pixel classifier's, and begin with the levels of the pyramid. */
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

/* Without `for_pixels` it extracts only the grids of cells. */
bool txs_extract_features(txs_call *call, const txs_source *source,
                          const txs_preprocessing *preprocessing, bool for_pixels,
                          txs_features *features);

/* Adds the other grids to features that have only those of cells. */
bool txs_add_pixel_features(txs_call *call, txs_features *features);

static inline const txs_grid *txs_pixel_grids(const txs_features *features) {
    return features->grids + TXS_CELL_GRIDS;
}

static inline size_t txs_pixel_grid_count(const txs_features *features) {
    return features->n_grids - TXS_CELL_GRIDS;
}

/* What the pixel classifier needs to know of one of its inputs. */
typedef struct txs_input {
    uint8_t level, cue;
} txs_input;

/* Counts the features of the pixel classifier's grids, and describes them unless `list` is NULL. */
size_t txs_list_pixel_inputs(const txs_preprocessing *preprocessing, txs_input *list);

static inline size_t txs_pixel_inputs(const txs_preprocessing *preprocessing) {
    return txs_list_pixel_inputs(preprocessing, NULL);
}

/* Appends a grid, whose values are one allocation of the call. */
bool txs_add_grid(txs_call *call, txs_features *features, txs_grid grid, txs_namer *namer);

/* These free values before the call ends, to lower its peak of memory. Shapes and weights stay. */
void txs_free_grid(txs_call *call, txs_features *features, size_t index);
void txs_free_cell_features(txs_call *call, txs_features *features);
void txs_free_features(txs_call *call, txs_features *features);

#endif
