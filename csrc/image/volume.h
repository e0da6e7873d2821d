/* The caller's volume: checks, and its slices as images. */
#ifndef TXS_IMAGE_VOLUME_H
#define TXS_IMAGE_VOLUME_H

#include "image/pixels.h"

/* Checks the view, and limits the call's workers to suit a slice. */
bool txs_check_volume(txs_call *call, const texseg_volume *volume);

texseg_image txs_slice_of(const texseg_volume *volume, size_t z);

static inline size_t txs_slice_pixels(const texseg_volume *volume) {
    return volume->slice.height * volume->slice.width;
}

/* How many pixels wide the distance between slices is. */
double txs_aspect(const texseg_volume *volume);

/* Allocates valid[height][width] for a slice, or gives NULL if all its voxels count. */
const uint8_t *txs_find_valid_voxels(txs_call *call, const texseg_volume *volume, size_t z,
                                     size_t *count);

#endif
