/* The pixel classifier's training set: hypercolumns at marked pixels, and at unmarked ones. */
#ifndef TXS_CLASSIFY_PIXEL_SAMPLES_H
#define TXS_CLASSIFY_PIXEL_SAMPLES_H

#include "features/features.h"
#include "labels/marks.h"

typedef struct txs_pixel_samples {
    const txs_marks *marks;
    size_t columns;  /* of a row: the pixel classifier's inputs, and then the cells' features */
    float *marked;   /* [marks->count][columns] */
    float *unmarked; /* [n_unmarked][columns]; some may happen to lie on marks */
    size_t n_unmarked, unmarked_per_image;
} txs_pixel_samples;

/* Makes room for the marks of some images. */
bool txs_new_pixel_samples(txs_call *call, const txs_preprocessing *preprocessing,
                           const txs_marks *marks, size_t n_images, txs_pixel_samples *samples);

/* Fills the rows of one image. */
bool txs_sample_pixels(txs_call *call, const txs_features *features, size_t image,
                       txs_pixel_samples *samples);

#endif
