/* The look of each class: what its pixels are like. */
#ifndef TXS_LINALG_GAUSSIANS_H
#define TXS_LINALG_GAUSSIANS_H

#include "discover/regions.h"
#include "kernels/narrow_band.h"

enum { TXS_MAX_PIXEL_FEATURES = 72 };

static inline size_t txs_pixel_features(size_t channels) {
    return txs_round_up(TXS_PIXEL_LUMINANCE + (channels - 1) * TXS_PIXEL_CHROMA, TXS_VECTOR);
}

/* Rows are indexed by label, from 1. */
typedef struct txs_gaussians {
    size_t count, columns;
    uint16_t *ids;
    float *sample_counts; /* how far each covariance can be trusted */
    float *means, *covariances;
} txs_gaussians;

/* Picks the pixel features out of a cell's. */
void txs_take_pixel_features(const float *features, size_t channels, float *out);

/* From a sample of pixel features with labels up to `count`. The ids start out as the labels. */
bool txs_fit_gaussians(txs_call *call, const txs_rows *sample, size_t count,
                       txs_gaussians *gaussians);

/* weights · features + bias is about 1 for a pixel of the first look and -1 for the second. */
typedef struct txs_pairwise_lda {
    float weights[TXS_MAX_PIXEL_FEATURES], bias;
    float fisher_ratio; /* the squared distance between the looks, in deviations of a cell */
} txs_pairwise_lda;

/* Finds the cue from all pixel features or, if `intensities_only`, from values alone: a weaker cue,
 * but one that does not spread across an edge. */
void txs_fit_pairwise_lda(txs_dense dense, const txs_gaussians *gaussians, size_t channels,
                          size_t first, size_t second, bool intensities_only,
                          txs_pairwise_lda *lda);

#endif
