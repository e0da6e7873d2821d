/* Data augmentation: training rows from changed copies of the marked images. */
#ifndef TXS_CLASSIFY_AUGMENT_H
#define TXS_CLASSIFY_AUGMENT_H

#include "classify/pixel_samples.h"
#include "classify/training_set.h"

/* A part of a marked image that is copied. */
typedef struct txs_window {
    size_t image;
    txs_span ys, xs;
} txs_window;

typedef struct txs_augmentation {
    size_t n_windows; /* 0 if the marks are too few to tell which changes are safe */
    txs_window *windows;
    size_t every; /* one mark in so many is sampled in each copy */
    txs_training_set cells;
    uint8_t *changes; /* the texseg_change of each row of `cells` */
} txs_augmentation;

/* Chooses the windows, and makes room for the copies' rows, in `pixels` too. */
bool txs_plan_augmentation(txs_call *call, const txs_source *sources, size_t count,
                           const txs_preprocessing *preprocessing, txs_pixel_samples *pixels,
                           txs_augmentation *augmentation);

/* Samples the copies of an image that txs_sample_pixels has just sampled. `seeded` labels its
 * seeded cells, and `grown` those that they grew into. */
bool txs_augment_image(txs_call *call, const txs_features *features, size_t image,
                       const uint16_t *seeded, const txs_label_map *grown,
                       txs_pixel_samples *pixels, txs_augmentation *augmentation);

/* Replaces a training set by one that also has the copies' cells, of the `changes` that are set. */
bool txs_add_copied_cells(txs_call *call, const txs_augmentation *augmentation, unsigned changes,
                          size_t channels, txs_training_set *training_set);

#endif
