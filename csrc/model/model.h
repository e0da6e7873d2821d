/* A model: all that labels an image without looking at it as a whole. */
#ifndef TXS_MODEL_MODEL_H
#define TXS_MODEL_MODEL_H

#include "classify/region_classifier.h"
#include "classify/validation.h"
#include "extra/expert.h"
#include "linalg/gaussians.h"
#include "model/metadata.h"
#include "nn/network.h"
#include "novelty/familiar.h"
#include "refine/depth_smoothing.h"
#include "refine/fusion.h"

/* In working pixels: a block. Predictions depend on nothing further off than two of these. */
enum { TXS_MODEL_GRID = TXS_BLOCK_SIDE, TXS_MODEL_HALO = 2 * TXS_MODEL_GRID };
/* In pixels, the least of both with a pixel classifier. The widest features reach 127 beyond their
 * node, and the pooling of opinions 128. The fill of a mask reaches 126 more. */
enum {
    TXS_PIXEL_GRID = 128,
    TXS_UNMASKED_HALO = 2 * TXS_PIXEL_GRID,
    TXS_PIXEL_HALO = 3 * TXS_PIXEL_GRID
};

typedef struct txs_model {
    texseg_dtype dtype;
    double value_low, value_high; /* the nominal range of the samples; equal if it is not known */
    float smoothness;
    uint64_t min_size;
    bool four_connected; /* what min_size counts as one region in a model of format 1 */
    txs_preprocessing preprocessing;
    /* By label, from 1. A discovered class that kept no pixel shares the id of the one that took
     * them. */
    uint16_t ids[TEXSEG_MAX_CLASSES + 1];
    txs_gaussians
        gaussians; /* of each class's pointwise features; `count` is that of the classes */
    txs_region_classifier classifier;
    txs_network borders; /* stored too, so that later weights do not change a model's labels */
    txs_mlp pixels; /* the pixel classifier; with no inputs if the region classifier works alone */
    txs_fusion fusion;
    txs_familiar familiar;
    txs_expert expert;
    const txs_metadata *metadata; /* may be NULL */
    bool skips_borders;           /* whether the region classifier's votes are whole cells */
    bool wide_bands;     /* whether borders may move by two cells, as in format 1, or by one */
    unsigned withstands; /* texseg_change flags */
    txs_validation validation;
    bool for_volumes;
    float depth_deviations[TEXSEG_MAX_CLASSES]; /* by label, from 0: of the smoothing along z */
} txs_model;

static inline bool txs_has_pixel_classifier(const txs_model *model) {
    return model->pixels.inputs > 0;
}

static inline bool txs_has_familiar(const txs_model *model) {
    return model->familiar.brief.count > 0;
}

/* Writes each of the model's ids once, rising. Returns how many there are. */
size_t txs_list_model_ids(const txs_model *model, uint16_t ids[TEXSEG_MAX_CLASSES]);

/* The public model is its file, checked. */
struct texseg_model {
    texseg_allocator allocator;
    texseg_model_info info;
    uint16_t ids[TEXSEG_MAX_CLASSES];
    texseg_metadata metadata;
    const char *names[TEXSEG_MAX_CLASSES];
    uint32_t colours[TEXSEG_MAX_CLASSES];
    float validation[TEXSEG_MAX_CLASSES];
    size_t size;
    uint8_t bytes[]; /* and after them, the text of the metadata and the recipe */
};

/* Allocates the public model, which outlives the call. So nothing may fail after this. */
bool txs_pack_model(txs_call *call, const txs_model *model, texseg_model **packed);
bool txs_unpack_model(txs_call *call, const texseg_model *packed, txs_model *model);

#endif
