/* Texture features of each cell, a square of 8 x 8 working pixels. cells.c defines them, and
 * names.c names them. */
#ifndef TXS_FEATURES_CELLS_H
#define TXS_FEATURES_CELLS_H

#include "features/preprocessing.h"

/* Where each kind of feature begins in a cell's row. Those of the luminance come first. */
enum {
    TXS_FULL_OCTAVES = 3, /* those with all derivatives and envelopes; one coarser has fewer */
    TXS_EXTREMES = 2,
    TXS_AT_INTENSITIES = 0,
    TXS_AT_DERIVATIVES = TXS_AT_INTENSITIES + TXS_INTENSITIES,
    /* The first differences of octave 3. */
    TXS_AT_COARSE = TXS_AT_DERIVATIVES + TXS_FULL_OCTAVES * TXS_DERIVATIVES,
    TXS_AT_ENVELOPES = TXS_AT_COARSE + TXS_DIRECTIONS,
    TXS_AT_MAGNITUDES = TXS_AT_ENVELOPES + TXS_FULL_OCTAVES * TXS_ENVELOPES, /* of octave 0 */
    TXS_AT_EXTREMES = TXS_AT_MAGNITUDES + TXS_MAGNITUDES, /* column minima, then maxima */
    TXS_AT_CHROMA = TXS_AT_EXTREMES + TXS_EXTREMES
};

/* And within the features of each chroma channel. */
enum {
    TXS_CHROMA_AT_VALUE = 0,
    TXS_CHROMA_AT_DERIVATIVES = 1, /* of the full octaves, and then the gradient of octave 3 */
    /* Regressions on the luminance, at octaves 0 and 1. */
    TXS_CHROMA_AT_REGRESSIONS = TXS_CHROMA_AT_DERIVATIVES +
        TXS_FULL_OCTAVES * TXS_CHROMA_DERIVATIVES + 1,
    TXS_CHROMA_FEATURES = TXS_CHROMA_AT_REGRESSIONS + 2
};

/* Where the features of a chroma channel begin. Channels count from 1. */
static inline size_t txs_chroma_at(size_t channel) {
    return TXS_AT_CHROMA + (channel - 1) * TXS_CHROMA_FEATURES;
}

/* The length of a cell's row, with the zeros that pad it to whole vectors. */
static inline size_t txs_feature_count(size_t channels) {
    return txs_round_up(txs_chroma_at(channels), TXS_VECTOR);
}

/* The pointwise features (kernels/texture_features.h) of so many channels, and the same padded. */
static inline size_t txs_pointwise_count(size_t channels) {
    return TXS_POINTWISE_LUMINANCE + (channels - 1) * TXS_POINTWISE_CHROMA;
}
static inline size_t txs_pointwise_columns(size_t channels) {
    return txs_round_up(txs_pointwise_count(channels), TXS_VECTOR);
}

/* Whether pointwise feature k comes from a pixel's own value, and not from its neighbours'. */
static inline bool txs_pointwise_is_intensity(size_t k) {
    return k < TXS_POINTWISE_LUMINANCE ? k < TXS_INTENSITIES
                                       : (k - TXS_POINTWISE_LUMINANCE) % TXS_POINTWISE_CHROMA == 0;
}

/* Copies the pointwise features out of a cell's row. */
void txs_take_pointwise(const float *features, size_t channels, float *out);

/* A row of `columns` floats for each cell. */
typedef struct txs_cells {
    size_t height, width, columns;
    float *features; /* [height][width][columns]; zeros where the weight is 0 */
    float *weights;  /* [height][width]: the share of the cell's pixels that count */
} txs_cells;

static inline size_t txs_cell_count(const txs_cells *cells) {
    return cells->height * cells->width;
}

static inline size_t txs_count_valid_cells(const txs_cells *cells) {
    size_t count = 0;
    for (size_t cell = 0; cell < txs_cell_count(cells); cell++)
        count += cells->weights[cell] > 0.0f;
    return count;
}

enum { TXS_CELLS_PER_TASK = 512 }; /* enough to repay handing a task to a thread */

static inline size_t txs_cell_tasks(const txs_cells *cells) {
    return txs_ceil_div(txs_cell_count(cells), TXS_CELLS_PER_TASK);
}

/* Allocates a grid. Check txs_ok before use. */
txs_cells txs_new_cells(txs_call *call, size_t height, size_t width, size_t columns);

/* Allocates a zero for each cell of `like`, whose weights it shares. Each value is the first of
 * TXS_VECTOR columns, so that the map can be blurred. Check txs_ok before use. */
static inline txs_cells txs_new_map(txs_call *call, const txs_cells *like) {
    return (txs_cells){like->height, like->width, TXS_VECTOR,
                       TXS_ZEROS(call, float, txs_cell_count(like) * TXS_VECTOR), like->weights};
}

bool txs_extract_cells(txs_call *call, const txs_source *source,
                       const txs_preprocessing *preprocessing, txs_cells *cells);

/* ---- cell_filters.c ---- */

/* The next level of a pyramid: weighted means of 2 x 2 cells. */
bool txs_halve_cells(txs_call *call, const txs_cells *fine, txs_cells *coarse);

/* out[cell] = the mean of in[] over 3 x 3 cells `dilation` apart. The cell itself stands in for any
 * that does not count. Both have `columns` for each cell of the grid. */
bool txs_blur_cells(txs_call *call, const txs_cells *grid, const float *in, size_t columns,
                    size_t dilation, float *out);

#endif
