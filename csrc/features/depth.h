/* Depth channels: what a slice is told of the slices about it. They follow the slice's own
 * channels, and every later stage treats them as it treats chroma. */
#ifndef TXS_FEATURES_DEPTH_H
#define TXS_FEATURES_DEPTH_H

#include "features/planes.h"
#include "image/volume.h"

/* How many slices away a depth channel may read. */
static inline size_t txs_depth_reach(const txs_depth_filters *filters) {
    return 2 * txs_max(filters->lags[0], filters->lags[1]);
}

/* Reads a volume's slices. It keeps the luminance of the last few, so go in order if you can. */
typedef struct txs_slice_reader {
    const texseg_volume *volume;
    txs_preprocessing preprocessing;
    size_t n_slots;
    struct txs_slot {
        size_t z; /* SIZE_MAX while it is empty */
        bool has_gaps;
        txs_planes luminance;
    } slots[4 * TXS_MAX_LAG + 1];
} txs_slice_reader;

/* The volume must have been checked. Check txs_ok before use. */
txs_slice_reader txs_new_slice_reader(txs_call *call, const texseg_volume *volume,
                                      const txs_preprocessing *preprocessing);

/* Allocates a plane for each response of slice z, with TXS_MISSING where there is none. */
bool txs_extract_responses(txs_call *call, txs_slice_reader *reader, size_t z, txs_planes *out);

/* Gives the source of slice z its depth channels, as further bands. `planes` is room for them. */
bool txs_add_depth_bands(txs_call *call, txs_slice_reader *reader, size_t z, txs_planes planes,
                         txs_source *source);

/* Opens slice z with the preprocessing's scales, and allocates its depth channels. */
bool txs_open_slice(txs_call *call, txs_slice_reader *reader, size_t z, txs_source *source);

/* ---- depth_choice.c ---- */

typedef struct txs_slice_index {
    size_t volume, z;
} txs_slice_index;

/* The depth of all the volumes that some slices come from. */
size_t txs_count_slices(const texseg_volume *volumes, const txs_slice_index *slices, size_t count);

/* Chooses the depth channels from some slices, and appends them to a preprocessing that was chosen
 * for the slices alone. The slices come in the order of their volumes. */
bool txs_choose_depth_channels(txs_call *call, const texseg_volume *volumes,
                               const txs_slice_index *slices, size_t count, bool seeded,
                               txs_preprocessing *preprocessing);

#endif
