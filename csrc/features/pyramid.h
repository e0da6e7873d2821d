/* The pixel pyramid: a grid of features at each resolution, from single pixels to wide context. */
#ifndef TXS_FEATURES_PYRAMID_H
#define TXS_FEATURES_PYRAMID_H

#include "features/planes.h"

enum {
    /* So the coarsest nodes are 32 pixels wide, or four cells if that is more. */
    TXS_BASE_LEVELS = 6,
    TXS_MAX_LEVELS = TXS_BASE_LEVELS + TXS_MAX_WORKING_LEVEL,
    TXS_MAX_LEVEL_FEATURES = 128 /* must hold the longest level of TXS_MAX_CHANNELS channels */
};

static inline size_t txs_pyramid_levels(const txs_preprocessing *preprocessing) {
    return TXS_BASE_LEVELS +
           (size_t)(preprocessing->working_level > 0 ? preprocessing->working_level : 0);
}

/* What a feature changes with, beside the texture itself. */
typedef enum txs_cue {
    TXS_CUE_NONE,       /* relative to the surround */
    TXS_CUE_CONTRAST,   /* with the gain */
    TXS_CUE_BRIGHTNESS, /* with the gain and the offset */
    TXS_CUE_DIRECTION,  /* with a rotation of the image */
    TXS_CUES
} txs_cue;

typedef struct txs_pixel_feature {
    const char *name;
    uint8_t channel;
    uint8_t origin; /* the level at which it was measured, before any pooling */
    uint8_t bin;    /* from 1, or 0 if it is no bin of a histogram */
    uint8_t cue;
} txs_pixel_feature;

/* Returns how many features a level has, and describes them unless `list` is NULL. */
size_t txs_list_pixel_features(size_t channels, size_t level,
                               txs_pixel_feature list[TXS_MAX_LEVEL_FEATURES]);

/* Allocates and fills levels[txs_pyramid_levels]. */
bool txs_extract_pyramid(txs_call *call, const txs_source *source,
                         const txs_preprocessing *preprocessing, txs_planes *levels);

#endif
