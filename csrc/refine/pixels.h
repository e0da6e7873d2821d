/* The last steps of every labelling: from classes of cells to labels and confidence of pixels. */
#ifndef TXS_REFINE_PIXELS_H
#define TXS_REFINE_PIXELS_H

#include "model/model.h"

/* Writes labels[height][width] and, unless it is NULL, confidence[height][width], for which it
 * needs the cells' `probabilities`. */
bool txs_label_pixels(txs_call *call, const txs_source *source, const txs_model *model,
                      const txs_features *features, const txs_label_map *classes,
                      const float *probabilities, uint16_t *labels, float *confidence);

/* Sets to 0 the labels and confidence of pixels whose surroundings are unlike their class. */
bool txs_reject_unknown(txs_call *call, const txs_source *source, const txs_model *model,
                        const txs_features *features, const txs_label_map *classes,
                        uint16_t *labels, float *confidence);

#endif
