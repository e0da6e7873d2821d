/* The kernel that tells the border network about the pixels of a row of 2 x 2 nodes. */
#ifndef TXS_KERNELS_NARROW_BAND_H
#define TXS_KERNELS_NARROW_BAND_H

#include "kernels/texture_features.h"

/* The features that hold for single pixels: a prefix of the main ones and of each side's. */
enum {
    TXS_PIXEL_LUMINANCE = TXS_INTENSITIES + 2 * TXS_DERIVATIVES,
    TXS_PIXEL_CHROMA = 1 + 2 * TXS_CHROMA_DERIVATIVES
};

enum { TXS_PIXEL_INPUTS = 16 };

typedef struct txs_lda_plan {
    size_t channels, channel_step, stride; /* octave 1 has half the stride */
    const float *weights[2];               /* of the pixel features; the second weighs only tones */
    float biases[2], typical_step;
    size_t out_step;
} txs_lda_plan;

typedef struct txs_narrow_band_kernels {
    /* Writes out[4 * value + pixel][node], for up to TXS_ROW / 2 nodes. The values are the two
     * cues, and the log sizes of the steps to the next pixel across and down. `fine` and `coarse`
     * are where the row begins in the main channel, at octaves 0 and 1. */
    void (*node_inputs)(const txs_lda_plan *plan, const float *fine, const float *coarse,
                        size_t nodes, float *out);
} txs_narrow_band_kernels;

TXS_DECLARE_KERNELS(narrow_band);

#endif
