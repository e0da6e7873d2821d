/* From values of cells to the confidence and the rejection of pixels. */
#ifndef TXS_REFINE_CONFIDENCE_H
#define TXS_REFINE_CONFIDENCE_H

#include "features/features.h"
#include "features/label_map.h"

/* Multiplies confidence[height][width] by the probability that the cells about each pixel give to
 * their own classes. */
bool txs_scale_confidence(txs_call *call, const txs_features *features,
                          const txs_cells *probabilities, const txs_label_map *classes,
                          uint16_t *labels, float *confidence);

/* Gives 0 to each pixel where most cells about it are outliers, in `labels` and, unless it is NULL,
 * in `confidence`. Overwrites the outliers. */
bool txs_reject_outliers(txs_call *call, const txs_features *features, txs_cells outliers,
                         uint16_t *labels, float *confidence);

#endif
