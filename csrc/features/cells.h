/* The statistics of each 8 x 8 cell of working pixels. */
#ifndef TXS_FEATURES_CELLS_H
#define TXS_FEATURES_CELLS_H

#include "features/preprocessing.h"

/* Where each kind of feature begins in a cell's row. Those of the main channel come first. */
enum {
    TXS_AT_INTENSITIES = 0,
    TXS_AT_DERIVATIVES = TXS_AT_INTENSITIES + TXS_INTENSITIES, /* of octaves 0 to 2 */
    TXS_AT_COARSE = TXS_AT_DERIVATIVES + 3 * TXS_DERIVATIVES,  /* the 4 slopes of octave 3 */
    TXS_AT_ENVELOPES = TXS_AT_COARSE + 4,                      /* of octaves 0 to 2 */
    TXS_AT_MAGNITUDES = TXS_AT_ENVELOPES + 3 * TXS_ENVELOPES,  /* of octave 0 */
    TXS_AT_EXTREMES = TXS_AT_MAGNITUDES + TXS_MAGNITUDES,      /* the lowest and highest value */
    TXS_AT_CHROMA = TXS_AT_EXTREMES + 2
};

/* And within the features of each side channel. */
enum {
    TXS_CHROMA_AT_VALUE = 0,
    TXS_CHROMA_AT_DERIVATIVES = 1, /* of octaves 0 to 2, and the gradient of octave 3 */
    TXS_CHROMA_AT_REGRESSIONS = TXS_CHROMA_AT_DERIVATIVES + 3 * TXS_CHROMA_DERIVATIVES + 1,
    TXS_CHROMA_FEATURES = TXS_CHROMA_AT_REGRESSIONS +
        2 /* against the main channel, at octaves 0 and 1 */
};

static inline size_t txs_chroma_at(size_t channel) {
    return TXS_AT_CHROMA + (channel - 1) * TXS_CHROMA_FEATURES;
}

static inline size_t txs_feature_count(size_t channels) {
    return txs_round_up(txs_chroma_at(channels), TXS_VECTOR);
}

typedef struct txs_cells {
    size_t height, width, columns;
    float *features; /* [height][width][columns]; zeros where the weight is 0 */
    float *weights;  /* [height][width]: the share of the cell's pixels that count */
} txs_cells;

static inline size_t txs_cell_count(const txs_cells *cells) {
    return cells->height * cells->width;
}

/* How many cells count. */
static inline size_t txs_count_valid_cells(const txs_cells *cells) {
    size_t count = 0;
    for (size_t cell = 0; cell < txs_cell_count(cells); cell++)
        count += cells->weights[cell] > 0.0f;
    return count;
}

enum { TXS_CELLS_PER_TASK = 512 };

static inline size_t txs_cell_tasks(const txs_cells *cells) {
    return txs_ceil_div(txs_cell_count(cells), TXS_CELLS_PER_TASK);
}

/* Allocates a grid. Check txs_ok before use. */
txs_cells txs_new_cells(txs_call *call, size_t height, size_t width, size_t columns);

bool txs_extract_cells(txs_call *call, const txs_source *source,
                       const txs_preprocessing *preprocessing, txs_cells *cells);

/* The next level of the quadtree: weighted means of 2 x 2 cells. */
bool txs_halve_cells(txs_call *call, const txs_cells *fine, txs_cells *coarse);

/* out[cell] = the mean of in[] over 3 x 3 cells `dilation` apart. The cell itself stands in for any
 * that does not count. Both have `columns` for each cell of the grid. */
bool txs_blur_cells(txs_call *call, const txs_cells *grid, const float *in, size_t columns,
                    size_t dilation, float *out);

/* The cells as classes are told apart by them: the same cells or, if the view ignores light, a copy
 * without what a change of lighting would change. */
bool txs_normalise_illumination(txs_call *call, const txs_cells *cells,
                                const txs_preprocessing *preprocessing, txs_cells *normalised);

#endif
