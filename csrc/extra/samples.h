/* Extra features at a bounded sample of marked and unmarked pixels. */
#ifndef TXS_EXTRA_SAMPLES_H
#define TXS_EXTRA_SAMPLES_H

#include "extra/supply.h"
#include "features/depth.h"
#include "labels/marks.h"

/* Some sources, and where to get the features of those that have none yet. */
typedef struct txs_extra_images {
    size_t count;
    const txs_source *sources;
    const texseg_extra_features *extra;
    const txs_slice_index *slices; /* that the sources are; NULL if they are the caller's images */
} txs_extra_images;

/* Gives a copy of source i with its extra features, as txs_fetch_extra does. */
bool txs_open_extra_image(txs_call *call, const txs_extra_images *images, size_t i,
                          size_t n_features, txs_source *source);

typedef struct txs_extra_samples {
    txs_marks marks;
    size_t n_features, columns; /* of a row, which is padded with zeros */
    size_t n_unmarked;
    /* The marks, then the unmarked pixels, and then for each of those the pixel one node away. */
    float *rows;
    bool *apart; /* by mark: whether it lies a node or more from its class's marks in the other fold
                  */
    /* By unmarked pixel, if there are guesses: its own, and the fold of the nearest mark. */
    uint8_t *guesses, *nearest_folds;
    double step; /* the widest of any grid, in pixels */
    /* Rows are standardised: (feature - centre) * gain. Their variances add up to 1. */
    float *centres, *gains;
} txs_extra_samples;

/* Takes about `budget` marks. Without `seeds` they are spread evenly, and are of one class. The
 * unmarked pixels are some of the `guesses`, if it has any. */
bool txs_sample_extra(txs_call *call, const txs_extra_images *images, const uint16_t *const *seeds,
                      const txs_seed_ids *ids, const txs_marks *guesses, size_t budget,
                      txs_extra_samples *samples);

/* Standardises a row in place. */
void txs_standardise_row(const float *centres, const float *gains, size_t n_features, float *row);

#endif
