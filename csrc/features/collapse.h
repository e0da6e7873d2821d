/* Collapsing a pyramid, a row at a time: each level's planes are its own terms, plus the planes of
 * the level above, doubled. One task keeps one collapse, for a strip of columns. */
#ifndef TXS_FEATURES_COLLAPSE_H
#define TXS_FEATURES_COLLAPSE_H

#include "features/pyramid.h"

enum {
    TXS_STRIP_WIDTH = 256, /* the most nodes of a strip, at its finest level */
    TXS_ROW_STRIDE = TXS_STRIP_WIDTH + 3 * TXS_VECTOR /* floats from plane to plane of a row */
};

/* Adds a level's terms at row y to sums[planes][TXS_ROW_STRIDE], whose first column is xs.begin. At
 * the top level it sets them instead. It may write whole vectors. */
typedef void txs_add_terms(void *user, size_t level, size_t y, txs_span xs, float *sums);

typedef struct txs_collapse {
    const txs_planes_kernels *kernels;
    size_t height, width; /* of the image */
    size_t planes, bottom, top;
    txs_add_terms *add_terms;
    void *user;
    float *memory; /* txs_collapse_floats of them, which must start out finite */
    /* Set by txs_start_collapse: */
    txs_span xs[TXS_MAX_LEVELS];
    size_t held[TXS_MAX_LEVELS][2]; /* which rows lie doubled in memory, by their parity */
} txs_collapse;

static inline size_t txs_collapse_floats(size_t planes, size_t levels) {
    return (3 * levels * planes + 1) * TXS_ROW_STRIDE;
}

/* Begins a strip: these columns of the bottom level. */
void txs_start_collapse(txs_collapse *collapse, txs_span xs);

/* Returns a row of the bottom level, as [planes][TXS_ROW_STRIDE], which the caller may overwrite.
 * Rows cost least in rising order. */
float *txs_collapse_row(txs_collapse *collapse, size_t y);

#endif
