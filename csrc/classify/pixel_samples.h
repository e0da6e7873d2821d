/* The pixel classifier's training set: hypercolumns at marked pixels, and at unmarked ones. */
#ifndef TXS_CLASSIFY_PIXEL_SAMPLES_H
#define TXS_CLASSIFY_PIXEL_SAMPLES_H

#include "features/features.h"
#include "labels/marks.h"

typedef struct txs_pixel_rows {
    size_t count;
    float *values; /* [count][columns] */
    /* For rows from changed copies (augment.h): the original's row, and the texseg_change. */
    uint32_t *origins;
    uint8_t *changes;
} txs_pixel_rows;

enum { TXS_UNMARKED_PER_COPY = 3 }; /* a copy repeats one unmarked row in so many */

typedef struct txs_pixel_samples {
    txs_marks *marks;
    size_t columns; /* of a row: the pixel classifier's inputs, and then the cells' features */
    txs_pixel_rows marked;   /* one for each mark */
    txs_pixel_rows unmarked; /* spread over the marked images */
    uint8_t *known;    /* for each of those, the label of a seed that it happens to lie on, or 0 */
    txs_marks guesses; /* where those lie and, once it is trained, what the classifier says there */
    txs_pixel_rows neighbours; /* a cell away from some of those, which are their origins */
    txs_pixel_rows marked_copies, unmarked_copies;
    size_t unmarked_per_image;
    /* Those of the last image's unmarked rows: */
    txs_position *places;
    size_t n_places;
} txs_pixel_samples;

/* Makes room for the marks of some images, but not for copies. */
bool txs_new_pixel_samples(txs_call *call, const txs_preprocessing *preprocessing, txs_marks *marks,
                           size_t n_images, txs_pixel_samples *samples);

/* Fills the rows of one image. Images must come in order. It may move some of their marks a little.
 */
bool txs_sample_pixels(txs_call *call, const txs_features *features, size_t image,
                       const uint16_t *seeds, const txs_seed_ids *ids, txs_pixel_samples *samples);

bool txs_reserve_rows(txs_call *call, size_t columns, size_t room, txs_pixel_rows *rows);
bool txs_append_rows(txs_call *call, const txs_features *features, const txs_position *places,
                     size_t count, size_t columns, txs_pixel_rows *rows);

#endif
