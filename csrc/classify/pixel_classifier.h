/* The pixel classifier: a small perceptron on the hypercolumn of each pixel, trained on the marks.
 */
#ifndef TXS_CLASSIFY_PIXEL_CLASSIFIER_H
#define TXS_CLASSIFY_PIXEL_CLASSIFIER_H

#include "classify/pixel_samples.h"
#include "nn/mlp.h"

enum { TXS_PIXEL_HIDDEN = 16 }; /* more units label the marks' classes no better */

/* How a classifier labels marks that it was not trained on, as mean probabilities, by class. */
typedef struct txs_held_out {
    bool tested[TEXSEG_MAX_CLASSES];
    float recall[TEXSEG_MAX_CLASSES];      /* of the class, at its own marks */
    float false_alarm[TEXSEG_MAX_CLASSES]; /* of the class, summed over the other classes' marks */
} txs_held_out;

typedef struct txs_pixel_fit {
    txs_mlp classifier;         /* on the features as they are; its weights lie together */
    txs_held_out pixels, cells; /* with the pixels' features, and with the cells' */
} txs_pixel_fit;

/* `marked_image` says that the classifier is for the one image that was sampled, and not for
 * others. It standardises the samples in place. */
bool txs_train_pixel_classifier(txs_call *call, const txs_preprocessing *preprocessing,
                                txs_pixel_samples *samples, bool marked_image, txs_pixel_fit *fit);

#endif
