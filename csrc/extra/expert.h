/* The expert on extra features: a kernel classifier, whose landmarks also say what is familiar. */
#ifndef TXS_EXTRA_EXPERT_H
#define TXS_EXTRA_EXPERT_H

#include "classify/pixel_classifier.h"
#include "extra/landmarks.h"
#include "extra/samples.h"

enum { TXS_MAX_EXPERT_REACH = 128 }; /* pixels; wider nodes are no local features */
#define TXS_MAX_EXPERT_WEIGHT 100.0f /* far above any that a fit gives */

typedef struct txs_expert {
    size_t n_features; /* 0 if there is no expert */
    const char *recipe;
    size_t grid, halo; /* of the features, as in texseg_extra_features */
    size_t reach;      /* pixels that it adds to a halo */
    float *centres, *gains;
    size_t n_landmarks;
    float *landmarks; /* [n_landmarks][n_features, padded] */
    /* Of held-out marks from their nearest landmark: the median distance, and one beyond nearly
     * all. The limit is 0 if none could be held out. */
    float typical, limit;
    float
        weight; /* of its scores beside the model's own log probabilities; 0 if they are useless */
    /* With a weight: */
    float sharpness;     /* of the kernel */
    float *coefficients; /* [n_landmarks + 1][the classes, padded]; the last row is the biases */
} txs_expert;

/* Allocates an expert. `seeds` may be NULL, and `rival` is all zeros unless they mark two classes.
 */
bool txs_learn_expert(txs_call *call, const txs_extra_images *images, const uint16_t *const *seeds,
                      const txs_seed_ids *ids, const txs_pixel_fit *rival, bool for_others,
                      txs_expert *expert);

#endif
