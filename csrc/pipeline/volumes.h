/* The stages of stages.h on a volume. The slice stays the unit of work, and two steps reach across:
 *
 *     volume ─► slice + depth channels ─► features ─► classifiers ─► smoothing along z ─► labels
 *               features/depth.c                                     refine/depth_smoothing.c
 *
 * volume_fit.c learns one model from a few slices, and volume_label.c applies it to each in turn.
 * So beside the outputs, memory holds only the slices within reach.
 */
#ifndef TXS_PIPELINE_VOLUMES_H
#define TXS_PIPELINE_VOLUMES_H

#include "features/depth.h"
#include "pipeline/stages.h"

typedef struct txs_volume_fit {
    txs_model model; /* with no classes if no voxel counts */
    txs_metadata spacing;
    texseg_extra_features extra; /* of the settings */
    size_t n_classes;            /* that the settings ask for, or 0 */
} txs_volume_fit;

/* `seeds`, or any of seeds[count], may be NULL. `for_itself` says that the model is to label the
 * one volume that it is fitted to, which takes less training. */
bool txs_fit_volumes(txs_call *call, const texseg_volume *volumes, const uint16_t *const *seeds,
                     size_t count, const texseg_texture_settings *settings, bool for_itself,
                     txs_volume_fit *fit);

#endif
