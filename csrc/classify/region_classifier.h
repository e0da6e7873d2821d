/* Which class a cell belongs to, judged from the cell and its surroundings alone. */
#ifndef TXS_CLASSIFY_REGION_CLASSIFIER_H
#define TXS_CLASSIFY_REGION_CLASSIFIER_H

#include "linalg/gaussians.h"

enum {
    TXS_CONTEXT_FEATURES = 24, /* features that are also seen blurred, a little and much */
    TXS_MAX_HIDDEN = 64
};

/* A linear score for each class plus, if `hidden` is not 0, a layer of rectified units. */
typedef struct txs_region_classifier {
    size_t inputs, classes, hidden;
    float *first;  /* [inputs + 1][outputs + hidden], the last row being the biases */
    float *second; /* [hidden][outputs] */
} txs_region_classifier;

static inline size_t txs_outputs(const txs_region_classifier *classifier) {
    return txs_round_up(classifier->classes, TXS_VECTOR);
}

static inline size_t txs_input_count(size_t channels) {
    return txs_feature_count(channels) + 2 * TXS_CONTEXT_FEATURES;
}

/* An image's cells as a classifier sees them. */
typedef struct txs_features {
    size_t channels;
    txs_cells cells, normalised; /* as described, and by txs_normalise_illumination */
    float *context[2];           /* [cells][TXS_CONTEXT_FEATURES] */
} txs_features;

/* Fills in all but the blurs. */
bool txs_extract_features(txs_call *call, const txs_source *source,
                          const txs_preprocessing *preprocessing, txs_features *features);
bool txs_add_context(txs_call *call, txs_features *features);
/* Frees the scene early. */
void txs_free_features(txs_call *call, txs_features *features);
void txs_cell_inputs(const txs_features *features, size_t cell, float *inputs);

/* Writes layer[count][outputs + hidden], of which the first `outputs` columns are the scores. */
void txs_score_rows(txs_dense dense, const txs_region_classifier *classifier, const float *inputs,
                    size_t count, float *layer);

/* What else is known of each cell's class. Either may be NULL. */
typedef struct txs_priors {
    const uint16_t *seed_labels; /* binding */
    const uint32_t *likely;      /* 0 for no opinion */
} txs_priors;

/* Allocates beliefs[cells][outputs]: the chance of each class, after neighbours have had their say.
 */
float *txs_classify_cells(txs_call *call, const txs_region_classifier *classifier,
                          const txs_features *features, float smoothness, txs_priors priors);

/* Allocates the labels of the likeliest classes. */
bool txs_arg_max(txs_call *call, const txs_cells *cells, const float *probabilities, size_t count,
                 txs_label_map *classes);

#endif
