/* Checks of the caller's volume, and views of its slices. */
#include "image/volume.h"

#include <math.h>

static bool is_length(double length) {
    return isfinite(length) && length > 0.0;
}

bool txs_check_volume(txs_call *call, const texseg_volume *volume) {
    if (!TXS_REQUIRE(call, volume, "volume is NULL") || !txs_check_image(call, &volume->slice))
        return false;
    const double *spacing = volume->spacing;
    return TXS_REQUIRE(call, volume->depth, "volume is empty: it has no slices") &&
           TXS_REQUIRE(call,
                       volume->depth <= INT32_MAX &&
                           txs_product(volume->depth, txs_slice_pixels(volume)) <= TXS_MAX_PIXELS,
                       "volume is too large: %zu x %zu x %zu", volume->depth, volume->slice.height,
                       volume->slice.width) &&
           TXS_REQUIRE(call,
                       is_length(spacing[0]) && is_length(spacing[1]) && is_length(spacing[2]),
                       "spacing is (%g, %g, %g); all three must be positive and finite", spacing[0],
                       spacing[1], spacing[2]);
}

texseg_image txs_slice_of(const texseg_volume *volume, size_t z) {
    texseg_image slice = volume->slice;
    slice.data = (const char *)slice.data + (ptrdiff_t)z * volume->slice_stride;
    if (slice.mask)
        slice.mask += (ptrdiff_t)z * volume->mask_slice_stride;
    return slice;
}

double txs_aspect(const texseg_volume *volume) {
    double pixel = sqrt(volume->spacing[1]) * sqrt(volume->spacing[2]);
    /* Rounded to a float, so that the same spacing in another unit gives the same labels. */
    return (float)fmin(fmax(volume->spacing[0] / pixel, 1e-6), 1e6);
}

const uint8_t *txs_find_valid_voxels(txs_call *call, const texseg_volume *volume, size_t z,
                                     size_t *count) {
    texseg_image slice = txs_slice_of(volume, z);
    *count = txs_slice_pixels(volume);
    if (!txs_may_have_gaps(&slice))
        return NULL;
    uint8_t *valid = TXS_NEW(call, uint8_t, *count);
    size_t *per_row = TXS_NEW(call, size_t, slice.height);
    if (!txs_ok(call) || !txs_find_valid(call, &slice, valid, per_row))
        return NULL;
    *count = 0;
    for (size_t y = 0; y < slice.height; y++)
        *count += per_row[y];
    txs_free(call, per_row);
    if (*count < txs_slice_pixels(volume))
        return valid;
    txs_free(call, valid);
    return NULL;
}
