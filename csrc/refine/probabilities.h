/* Probabilities at pixel resolution. */
#ifndef TXS_REFINE_PROBABILITIES_H
#define TXS_REFINE_PROBABILITIES_H

#include "features/features.h"
#include "features/label_map.h"

/* What the region classifier and border refinement make of an image. */
typedef struct txs_labelling {
    uint16_t *labels;        /* [height][width] */
    float *confidence;       /* [height][width], or NULL if none is wanted */
    txs_cells probabilities; /* of the cells, if confidence is wanted */
    txs_label_map classes;   /* of the cells; without labels until they are classified */
} txs_labelling;

/* Where each class goes among the output's columns. Classes that share an id share one. */
typedef struct txs_columns {
    size_t count, n_classes;
    uint8_t of_class[TEXSEG_MAX_CLASSES]; /* by column of the cells' probabilities */
    const uint8_t *of_label;              /* by value in the labelling's labels */
} txs_columns;

/* Writes out[height][width][columns->count]. The likeliest column of a pixel is its label's. */
bool txs_pixel_probabilities(txs_call *call, const txs_features *features,
                             const txs_labelling *labelling, const txs_columns *columns,
                             float *out);

#endif
