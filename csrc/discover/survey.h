/* A cheap look at every part of some images, to find the places that are unlike the rest. */
#ifndef TXS_DISCOVER_SURVEY_H
#define TXS_DISCOVER_SURVEY_H

#include "image/source.h"

enum { TXS_SURVEY_BLOCK = 32 }; /* working pixels along a block */

/* The blocks of all the images, row by row and one image after another. */
typedef struct txs_survey {
    const txs_source *sources;
    size_t images, count, side; /* `side` is that of a block, in pixels */
    size_t *starts;             /* [images + 1]: each image's first block */
    float *statistics;          /* a plane of `count` for each */
    /* Squared, to the nearest block that has been visited. It is below 0 if no pixel counts. */
    float *distances;
} txs_survey;

/* The sources must share their scales. A working pixel is 2^level pixels wide. */
bool txs_survey_images(txs_call *call, const txs_source *sources, size_t images, size_t level,
                       txs_survey *survey);

/* The middle of a block, and the block at a place. */
texseg_place txs_place_of_block(const txs_survey *survey, size_t block);
size_t txs_block_at(const txs_survey *survey, texseg_place place);

/* From now on, blocks like this one are not novel. */
void txs_visit_block(const txs_survey *survey, size_t block);

/* The block that is least like any visited so far, or SIZE_MAX if none differs from them. */
size_t txs_most_novel_block(const txs_survey *survey);

#endif
