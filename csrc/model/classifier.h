/* Which class a cell belongs to, judged from the cell and its surroundings alone. */
#ifndef TXS_CLASSIFIER_H
#define TXS_CLASSIFIER_H

#include "texture/looks.h"

enum {
    TXS_SURROUNDING = 24, /* features that are also seen blurred, a little and much */
    TXS_MOST_HIDDEN = 64
};

/* A linear score for each class plus, if `hidden` is not 0, a layer of rectified units. */
typedef struct txs_classifier {
    size_t inputs, classes, hidden;
    float *first;  /* [inputs + 1][outputs + hidden], the last row being the biases */
    float *second; /* [hidden][outputs] */
} txs_classifier;

static inline size_t txs_outputs(const txs_classifier *classifier) {
    return txs_round_up(classifier->classes, TXS_VECTOR);
}

static inline size_t txs_input_count(size_t channels) {
    return txs_feature_count(channels) + 2 * TXS_SURROUNDING;
}

/* An image's cells as a classifier sees them. */
typedef struct txs_scene {
    size_t channels;
    txs_cells cells, seen; /* as described, and by txs_see_cells */
    float *blurs[2];       /* [cells][TXS_SURROUNDING] */
} txs_scene;

/* Fills in all but the blurs. */
bool txs_open_scene(txs_call *call, const txs_source *source, const txs_view *view,
                    txs_scene *scene);
bool txs_blur_scene(txs_call *call, txs_scene *scene);
/* Frees the scene early. */
void txs_close_scene(txs_call *call, txs_scene *scene);
void txs_cell_inputs(const txs_scene *scene, size_t cell, float *inputs);

/* Writes layer[count][outputs + hidden], of which the first `outputs` columns are the scores. */
void txs_score_rows(txs_dense dense, const txs_classifier *classifier, const float *inputs,
                    size_t count, float *layer);

/* What else is known of each cell's class. Either may be NULL. */
typedef struct txs_hints {
    const uint16_t *marks;  /* binding */
    const uint32_t *likely; /* 0 for no opinion */
} txs_hints;

/* Allocates beliefs[cells][outputs]: the chance of each class, after neighbours have had their say.
 */
float *txs_classify_cells(txs_call *call, const txs_classifier *classifier, const txs_scene *scene,
                          float smoothness, txs_hints hints);

/* Allocates the labels of the likeliest classes. */
bool txs_choose_classes(txs_call *call, const txs_cells *cells, const float *beliefs, size_t count,
                        txs_partition *classes);

#endif
