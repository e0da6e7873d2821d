/* What fitting and segmenting share: from images, with or without seeds, to a model. */
#ifndef TXS_PIPELINE_LEARN_H
#define TXS_PIPELINE_LEARN_H

#include "classify/training_set.h"
#include "discover/atlas.h"
#include "labels/seeds.h"
#include "model/model.h"

typedef struct txs_fit_state {
    texseg_texture_settings settings;
    size_t count;
    txs_source *sources;
    const uint16_t *const *seeds; /* NULL if no image has any */
    txs_seed_ids ids;
    txs_training_set training_set;
    txs_model model;
    /* Kept only for a single image: */
    txs_features features;
    txs_seed_labels seed_labels;
    txs_label_map classes; /* found, or else grown from the marks, with 0 where none reached */
} txs_fit_state;

/* Checks the settings and the images, and chooses the view. */
bool txs_start_fit(txs_call *call, const texseg_image *images, const uint16_t *const *seeds,
                   size_t count, const texseg_texture_settings *settings, txs_fit_state *state);

/* Fills the sample and the model's looks. Some pixel must count. */
bool txs_learn_classes(txs_call *call, txs_fit_state *state);

#endif
