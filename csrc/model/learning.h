/* What fitting and segmenting share: from images, with or without seeds, to a model. */
#ifndef TXS_LEARNING_H
#define TXS_LEARNING_H

#include "model/model.h"
#include "model/sample.h"
#include "texture/classes.h"
#include "texture/marks.h"

typedef struct txs_learning {
    texseg_texture_settings settings;
    size_t count;
    txs_source *sources;
    const uint16_t *const *seeds; /* NULL if no image has any */
    txs_seed_ids ids;
    txs_sample sample;
    txs_model model;
    /* Kept only for a single image: */
    txs_scene scene;
    txs_marks marks;
    txs_partition classes; /* found, or else grown from the marks, with 0 where none reached */
} txs_learning;

/* Checks the settings and the images, and chooses the view. */
bool txs_start_learning(txs_call *call, const texseg_image *images, const uint16_t *const *seeds,
                        size_t count, const texseg_texture_settings *settings,
                        txs_learning *learning);

/* Fills the sample and the model's looks. Some pixel must count. */
bool txs_learn_classes(txs_call *call, txs_learning *learning);

#endif
