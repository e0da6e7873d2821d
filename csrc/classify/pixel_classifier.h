/* The pixel classifier: a small perceptron on the hypercolumn of each pixel, trained on the marks.
 */
#ifndef TXS_CLASSIFY_PIXEL_CLASSIFIER_H
#define TXS_CLASSIFY_PIXEL_CLASSIFIER_H

#include "classify/validation.h"

typedef struct txs_pixel_fit {
    txs_mlp classifier;         /* on the features as they are; its weights lie together */
    txs_held_out pixels, cells; /* with the pixels' features, and with the cells' */
    txs_validation validation;
    txs_marks guesses;   /* its labels for a sample of unmarked pixels, without folds */
    unsigned withstands; /* the texseg_change flags of the copies that it was trained on */
    bool fine;           /* whether the classes are so fine that regions of cells are no use */
} txs_pixel_fit;

/* `for_others` says that the classifier will label other images than the marked one. It
 * standardises the samples in place. */
bool txs_train_pixel_classifier(txs_call *call, const txs_preprocessing *preprocessing,
                                size_t images, txs_pixel_samples *samples, bool for_others,
                                txs_pixel_fit *fit);

/* Writes the shares of the classes that make probabilities[count][classes, padded] likeliest. Each
 * step of EM adds `least` to every share. */
bool txs_estimate_shares(txs_call *call, const float *probabilities, size_t count, size_t classes,
                         float least, float *shares);

#endif
