/* Collapsing a pyramid, a row at a time: each level's planes are its own terms, plus the planes of
 * the level above, doubled. One task keeps one collapse, for a strip of columns. */
#ifndef TXS_FEATURES_COLLAPSE_H
#define TXS_FEATURES_COLLAPSE_H

#include "features/pyramid.h"

/* Writes sums[planes][TXS_ROW_STRIDE], whose first column is xs.begin: a level's terms at row y,
 * plus the row from above, which at the top level has no rows. It may write whole vectors. */
typedef void txs_sum_level(void *user, size_t level, size_t y, txs_span xs, txs_blend above,
                           float *sums);

typedef struct txs_collapse {
    const txs_planes_kernels *kernels;
    size_t height, width; /* of the image */
    size_t planes, bottom, top;
    txs_sum_level *sum_level; /* for each level but the bottom */
    void *user;
    float *memory; /* txs_collapse_floats of them, which must start out finite */
    /* Set by txs_start_collapse: */
    txs_span xs[TXS_MAX_LEVELS];
    size_t held[TXS_MAX_LEVELS][2]; /* which rows lie doubled in memory, by their parity */
} txs_collapse;

static inline size_t txs_collapse_floats(const txs_collapse *c) {
    return (3 * (c->top - c->bottom) * c->planes + 1) * TXS_ROW_STRIDE;
}

/* Begins a strip: these columns of the bottom level. */
void txs_start_collapse(txs_collapse *collapse, txs_span xs);

/* Returns what the levels above give to a row of the bottom level, so that the caller can blend it
 * on the way to its own use. Rows cost least in rising order. */
txs_blend txs_collapse_row(txs_collapse *collapse, size_t y);

#endif
