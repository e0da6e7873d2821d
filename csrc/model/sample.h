/* A bounded sample of labelled cells, from which a model is made. */
#ifndef TXS_SAMPLE_H
#define TXS_SAMPLE_H

#include "model/classifier.h"

typedef struct txs_sample {
    size_t classes, count;
    size_t quota; /* the most cells of one class that one draw takes */
    size_t input_columns, pixel_columns;
    float *inputs, *pixel_features;
    uint32_t *labels;
    float *weights;  /* for the classifier */
    float *purities; /* for the looks */
    bool *alone;     /* whether the row comes from a draw of one class */
} txs_sample;

/* Makes room for about `budget` cells in `draws` draws, and one more of each class in each. */
bool txs_new_sample(txs_call *call, size_t channels, size_t classes, size_t draws, size_t budget,
                    txs_sample *sample);

/* Takes cells evenly from each class. The cells of a class weigh at most `most_weight` together. */
void txs_draw_cells(const txs_scene *scene, const txs_partition *classes, float most_weight,
                    txs_sample *sample);

void txs_take_cell(const txs_scene *scene, size_t cell, uint32_t label, float weight, float purity,
                   txs_sample *sample);

/* A draw of one class, such as a sample image, shows no borders, so a classifier would trust the
 * surroundings of a cell too far. This blends other classes into those of some such rows. */
void txs_imagine_borders(txs_sample *sample);

bool txs_sample_looks(txs_call *call, const txs_sample *sample, txs_looks *looks);

/* A linear discriminant or, if `thorough`, one that is then trained with a hidden layer. */
bool txs_train_classifier(txs_call *call, const txs_sample *sample, bool thorough,
                          txs_classifier *classifier);

#endif
