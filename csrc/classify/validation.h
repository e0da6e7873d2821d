/* Cross-validation: how marks are labelled by networks that were not trained on them. */
#ifndef TXS_CLASSIFY_VALIDATION_H
#define TXS_CLASSIFY_VALIDATION_H

#include "classify/noisy_training.h"

/* Mean probabilities, by class. A class that is not tested has zeros. */
typedef struct txs_held_out {
    bool tested[TEXSEG_MAX_CLASSES];
    float recall[TEXSEG_MAX_CLASSES];      /* of the class, at its own marks */
    float false_alarm[TEXSEG_MAX_CLASSES]; /* of the class, summed over the other classes' marks */
    float mean_recall;                     /* over the tested classes */
} txs_held_out;

/* Trains once for each fold. Writes probabilities[marks][stride] at the marks that have a fold. */
bool txs_cross_validate(txs_call *call, txs_noisy_training *training, size_t steps,
                        float *probabilities, txs_held_out *result);

/* What a model tells its user. */
typedef struct txs_validation {
    float iou[TEXSEG_MAX_CLASSES]; /* by class; below 0 if none of its marks could be held out */
    size_t weakest_image;          /* from 1, or 0 unless several images are marked */
    float weakest_accuracy;        /* the share of that image's held-out marks that are right */
} txs_validation;

/* Labels each held-out mark by the product of two networks' probabilities, each to the power of its
 * weight. */
void txs_validate(const txs_marks *marks, size_t images, const float *const probabilities[2],
                  const float weights[2], txs_validation *validation);

#endif
