/* The kernel that tells the border network about the pixels of a row of 2 x 2 nodes. */
#ifndef TXS_KERNELS_STRIP_H
#define TXS_KERNELS_STRIP_H

#include "kernels/texture_features.h"

/* The features that hold for single pixels: a prefix of the main ones and of each side's. */
enum { TXS_PIXEL_MAIN = TXS_TONES + 2 * TXS_DETAILS, TXS_PIXEL_SIDE = 1 + 2 * TXS_SIDE_DETAILS };

enum { TXS_PIXEL_INPUTS = 16 };

typedef struct txs_cue_plan {
    size_t channels, channel_step, stride; /* octave 1 has half the stride */
    const float *weights[2];               /* of the pixel features; the second weighs only tones */
    float biases[2], typical_step;
    size_t out_step;
} txs_cue_plan;

typedef struct txs_strip_kernels {
    /* Writes out[4 * value + pixel][node], for up to TXS_ROW / 2 nodes. The values are the two
     * cues, and the log sizes of the steps to the next pixel across and down. `fine` and `coarse`
     * are where the row begins in the main channel, at octaves 0 and 1. */
    void (*describe)(const txs_cue_plan *plan, const float *fine, const float *coarse, size_t nodes,
                     float *out);
} txs_strip_kernels;

TXS_DECLARE_KERNELS(strip);

#endif
