/* The look of each class: what its pixels are like. */
#ifndef TXS_LOOKS_H
#define TXS_LOOKS_H

#include "kernels/strip.h"
#include "texture/partition.h"

enum { TXS_MOST_PIXEL_FEATURES = 72 };

static inline size_t txs_pixel_features(size_t channels) {
    return txs_round_up(TXS_PIXEL_MAIN + (channels - 1) * TXS_PIXEL_SIDE, TXS_VECTOR);
}

/* Rows are indexed by label, from 1. */
typedef struct txs_looks {
    size_t count, columns;
    uint16_t *ids;
    float *support; /* how far each covariance can be trusted */
    float *means, *covariances;
} txs_looks;

/* Picks the pixel features out of a cell's. */
void txs_take_pixel_features(const float *features, size_t channels, float *out);

/* From a sample of pixel features with labels up to `count`. The ids start out as the labels. */
bool txs_measure_looks(txs_call *call, const txs_rows *sample, size_t count, txs_looks *looks);

/* weights · features + bias is about 1 for a pixel of the first look and -1 for the second. */
typedef struct txs_cue {
    float weights[TXS_MOST_PIXEL_FEATURES], bias;
    float separation; /* the squared distance between the looks, in deviations of a cell */
} txs_cue;

/* Finds the cue from all pixel features or, if `tones_only`, from values alone: a weaker cue, but
 * one that does not spread across an edge. */
void txs_find_cue(txs_dense dense, const txs_looks *looks, size_t channels, size_t first,
                  size_t second, bool tones_only, txs_cue *cue);

#endif
