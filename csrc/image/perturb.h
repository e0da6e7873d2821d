/* Copies of part of an image, changed as another shot of the same sample might be. */
#ifndef TXS_IMAGE_PERTURB_H
#define TXS_IMAGE_PERTURB_H

#include "image/source.h"

typedef struct txs_perturbation {
    texseg_change change; /* which of the fields below matter */
    float gain;           /* about each band's centre */
    bool about_black;     /* whether the centre moves with the gain, as it does with the exposure */
    float blur;           /* the share of the detail that is removed; below 0 it sharpens */
    float noise;          /* in standard deviations of each band */
    float degrees;
} txs_perturbation;

typedef struct txs_copy {
    txs_source source;
    txs_span ys, xs; /* the part of the original */
    double cosine, sine;
} txs_copy;

/* `band_scales` holds each band's centre, and the inverse of its standard deviation. */
bool txs_perturb(txs_call *call, const txs_source *original, txs_span ys, txs_span xs,
                 const float *band_scales, txs_perturbation how, txs_copy *copy);

/* Each finds the same place in the other image. False if that does not show it. */
bool txs_find_in_copy(const txs_copy *copy, txs_position original, txs_position *found);
bool txs_find_in_original(const txs_copy *copy, txs_position copied, txs_position *found);

#endif
