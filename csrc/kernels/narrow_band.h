/* The border network's inputs, and the kernel that makes those which come from pixels. */
#ifndef TXS_KERNELS_NARROW_BAND_H
#define TXS_KERNELS_NARROW_BAND_H

#include "kernels/texture_features.h"

/* Where each input of a node begins. A node is 2 x 2 pixels, and the first four kinds have a value
 * for each pixel, row by row. */
enum {
    TXS_IN_LDA = 0,           /* the two classes' discriminant, on all pointwise features */
    TXS_IN_INTENSITY_LDA = 4, /* on intensities alone: weaker, but it does not cross an edge */
    TXS_IN_STEP_ACROSS = 8,   /* the log magnitude of the step to the next pixel, less the usual */
    TXS_IN_STEP_DOWN = 12,
    /* Of the cells about the node, the share in the first class minus, then plus, the second's. */
    TXS_IN_MEMBERSHIP = 16,
    TXS_IN_FISHER_RATIO = 18, /* the log of that of each discriminant */
    TXS_IN_END = 20
};

typedef struct txs_lda_plan {
    size_t channels;
    size_t channel_step, stride; /* of the tile, in floats; octave 1 has half the stride */
    const float *weights[2];     /* of the two discriminants, by pointwise feature */
    float biases[2];
    float typical_step; /* the classes' mean log magnitude of a first difference */
    size_t out_step;
} txs_lda_plan;

typedef struct txs_narrow_band_kernels {
    /* Writes out[input * out_step + node] for the inputs before TXS_IN_MEMBERSHIP, and for up to
     * TXS_ROW / 2 nodes of a row. `fine` and `coarse` are where it begins in the luminance, at
     * octaves 0 and 1. */
    void (*node_inputs)(const txs_lda_plan *plan, const float *fine, const float *coarse,
                        size_t nodes, float *out);
} txs_narrow_band_kernels;

TXS_DECLARE_KERNELS(narrow_band);

#endif
