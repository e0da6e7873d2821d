/* A bounded sample of labelled cells, from which a model is made. */
#ifndef TXS_CLASSIFY_TRAINING_SET_H
#define TXS_CLASSIFY_TRAINING_SET_H

#include "classify/region_classifier.h"
#include "linalg/gaussians.h"

typedef struct txs_training_set {
    size_t classes, count;
    size_t quota; /* the most cells of one class that one draw takes */
    size_t input_columns, pointwise_columns;
    float *inputs, *pointwise;
    uint32_t *labels;
    float *weights;          /* for the classifier */
    float *gaussian_weights; /* for the class Gaussians */
    bool *alone;             /* whether the row comes from a draw of one class */
} txs_training_set;

/* Makes room for about `budget` cells in `draws` draws, and one more of each class in each. */
bool txs_new_training_set(txs_call *call, size_t channels, size_t classes, size_t draws,
                          size_t budget, txs_training_set *training_set);

/* Takes cells evenly from each class. The cells of a class weigh at most `max_weight` together. */
void txs_draw_cells(const txs_features *features, const txs_label_map *classes, float max_weight,
                    txs_training_set *training_set);

#define TXS_GROWN_WEIGHT 20.0f /* of all that a class grew into, in seeded cells */

/* Each adds one row. */
void txs_copy_row(const txs_training_set *from, size_t row, txs_training_set *to);
void txs_take_cell(const txs_features *features, size_t cell, uint32_t label, float weight,
                   float gaussian_weight, txs_training_set *training_set);

/* Data augmentation. A draw of one class, such as a sample image, shows no borders, so a classifier
 * would trust the context too far. This mixes the context of other rows into that of such rows. */
void txs_augment_context(txs_training_set *training_set);

/* Of the pointwise features. */
bool txs_fit_class_gaussians(txs_call *call, const txs_training_set *training_set,
                             txs_gaussians *gaussians);

/* train.c: LDA or, if `mlp`, LDA that is then trained with a hidden layer. */
bool txs_train_region_classifier(txs_call *call, const txs_training_set *training_set, bool mlp,
                                 txs_region_classifier *classifier);

#endif
