/* The region classifier: the probability of each class at each cell, given its context too. */
#ifndef TXS_CLASSIFY_REGION_CLASSIFIER_H
#define TXS_CLASSIFY_REGION_CLASSIFIER_H

#include "features/features.h"
#include "features/label_map.h"

enum { TXS_MAX_HIDDEN = 64 }; /* units that a model file may hold */

/* A linear score for each class plus, if `hidden` is not 0, a layer of rectified units. */
typedef struct txs_region_classifier {
    size_t inputs, classes, hidden;
    float *first;  /* [inputs + 1][outputs + hidden], the last row being the biases */
    float *second; /* [hidden][outputs] */
} txs_region_classifier;

/* The classes, padded to whole vectors. */
static inline size_t txs_outputs(const txs_region_classifier *classifier) {
    return txs_round_up(classifier->classes, TXS_VECTOR);
}

static inline size_t txs_input_count(size_t channels) {
    return txs_feature_count(channels) + 2 * TXS_CONTEXT_FEATURES;
}

/* Writes a cell's txs_input_count inputs: its rows of the cell grids, one after another. */
void txs_cell_inputs(const txs_features *features, size_t cell, float *inputs);

/* Writes layer[count][outputs + hidden], of which the first `outputs` columns are the scores. */
void txs_score_rows(txs_dense dense, const txs_region_classifier *classifier, const float *inputs,
                    size_t count, float *layer);

/* What else is known of each cell's class, as a label or 0. Either may be NULL. */
typedef struct txs_priors {
    const uint16_t *seed_labels; /* binding */
    const uint32_t *likely;      /* a nudge */
} txs_priors;

/* Allocates the probabilities, in txs_outputs columns. They share the features' weights. */
bool txs_classify_cells(txs_call *call, const txs_region_classifier *classifier,
                        const txs_features *features, float smoothness, txs_priors priors,
                        txs_cells *probabilities);

/* Allocates the labels of the likeliest of `count` classes. */
bool txs_arg_max(txs_call *call, const txs_cells *probabilities, size_t count,
                 txs_label_map *classes);

#endif
