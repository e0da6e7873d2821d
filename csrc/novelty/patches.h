/* A bounded sample of each class's cells, from which a model learns what is familiar. */
#ifndef TXS_NOVELTY_PATCHES_H
#define TXS_NOVELTY_PATCHES_H

#include "features/features.h"
#include "features/label_map.h"

enum {
    TXS_MAX_FULL = 16,   /* a model of more classes is a quick one, which bounds its size */
    TXS_MIN_PATCHES = 16 /* of a class, to tell its spread */
};

static inline size_t txs_full_columns(size_t channels) {
    return TXS_CONTEXT_FEATURES + txs_feature_count(channels);
}

/* Writes a cell's near context and, if there are more `columns` than that, its own features. */
void txs_describe_cell(const txs_features *features, size_t cell, size_t columns, float *out);

/* Whether a cell is within `reach` cells of a mask, of another class or of cells with none. Its
 * features may then mix two things. */
bool txs_is_mixed(const txs_cells *cells, const txs_label_map *classes, size_t y, size_t x,
                  size_t reach);

/* A patch is 3 x 3 cells or, for a quick model, the near context of one. */
typedef struct txs_patches {
    size_t images, drawn;  /* how many images there are, and how many have been sampled */
    size_t classes, quota; /* the latter is the room for each class */
    size_t cells, columns; /* of a patch, and of a cell */
    size_t counts[TEXSEG_MAX_CLASSES + 1]; /* by label */
    size_t at_borders;                     /* patches in which two classes meet */
    float *rows; /* [classes][quota][cells][columns], with each patch's centre first */
    bool *mixed; /* [classes][quota] */
} txs_patches;

static inline txs_patches txs_plan_patches(size_t images, bool quick) {
    return (txs_patches){.images = images, .cells = quick ? 1 : 9};
}

static inline bool txs_is_quick(const txs_patches *patches) {
    return patches->cells == 1;
}

/* The reach at which a patch counts as mixed. */
static inline size_t txs_mixed_reach(const txs_patches *patches) {
    return txs_is_quick(patches) ? 1 : 2;
}

static inline size_t txs_first_patch(const txs_patches *patches, size_t label) {
    return (label - 1) * patches->quota;
}

static inline float *txs_patch_rows(const txs_patches *patches, size_t patch) {
    return patches->rows + patch * patches->cells * patches->columns;
}

/* Takes one image's share from its labelled cells. The first draw allocates the rows, which no
 * txs_release frees. It does nothing to patches that are all zeros. */
bool txs_draw_patches(txs_call *call, const txs_features *features, const txs_label_map *classes,
                      txs_patches *patches);

#endif
