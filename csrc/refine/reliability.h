/* How far to trust each classifier on each class, judged on the images that were marked. */
#ifndef TXS_REFINE_RELIABILITY_H
#define TXS_REFINE_RELIABILITY_H

#include "classify/pixel_classifier.h"
#include "refine/fusion.h"

/* One class's opinions at a place: the two classifiers' at the pixel, and then at each pooled
 * level. */
enum { TXS_PLACE_VOTES = (1 + TXS_POOLED_LEVELS) * TXS_VOTES };

/* Sums for one class, over any number of images. Start from zeros. */
typedef struct txs_class_tally {
    float marks, at_marks[TXS_PLACE_VOTES];
    float places, votes[TXS_PLACE_VOTES], squares[TXS_PLACE_VOTES]; /* at places spread evenly */
    float agreement,
        distance; /* pixel vote x region vote; squared pixel vote x straight distance */
    float pixels; /* that count */
} txs_class_tally;

/* Adds an image to tallies[classes]. */
bool txs_tally_opinions(txs_call *call, const txs_opinions *opinions, const txs_marks *marks,
                        size_t image, txs_class_tally *tallies);

/* Allocates cues[classes][TXS_RELIABILITY_INPUTS]: the inputs of the reliability network. */
float *txs_describe_classes(txs_call *call, const txs_marks *marks, const txs_pixel_fit *fit,
                            const txs_class_tally *tallies);

/* Allocates the biases of `fusion`, and gives it the gate network. */
bool txs_set_biases(txs_call *call, const txs_fusion_weights *weights, const float *cues,
                    size_t classes, txs_fusion *fusion);

#endif
