/* The pairwise decision between two classes over a small block of nodes. */
#ifndef TXS_QUADTREE_SCORE_H
#define TXS_QUADTREE_SCORE_H

#include "papers/quadtree/quadtree.h"

enum {
    TXS_PASSES = 4, /* of the 3 x 3 filter, and so the margin that a block is read with */
    TXS_BLOCK = 16, /* a block's width, and its greatest height */
    TXS_PITCH = TXS_BLOCK + 2 * TXS_PASSES,
    TXS_SCORE_AREA = TXS_PITCH * TXS_PITCH
};

/* A level being labelled. */
typedef struct txs_level {
    const txs_filter_kernels *kernels;
    const txs_tree *tree;
    const txs_statistics *statistics;
    size_t index;
    bool estimate; /* else every feature is interpolated */
    const uint16_t *parents;
} txs_level;

/* Scores the block of `rows` that starts at node (y, x), all three even, into
 * score[row * TXS_PITCH + column]. Returns the threshold above which class `a` beats class `b`. */
float txs_score_pair(const txs_level *level, size_t y, size_t x, size_t rows, uint16_t a,
                     uint16_t b, float score[TXS_SCORE_AREA]);

#endif
