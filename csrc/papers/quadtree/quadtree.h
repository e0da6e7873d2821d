/* The stages of Spann's method, in the order that segment.c runs them. */
#ifndef TXS_QUADTREE_QUADTREE_H
#define TXS_QUADTREE_QUADTREE_H

#include "kernels/filter.h"
#include "labels/labels.h"
#include "papers/cluster/cluster.h"

/* ---- tree.c: features and quadtree smoothing ---- */

typedef struct txs_feature {
    size_t band;
    size_t base;          /* its lowest level */
    bool envelope;        /* a magnitude, whose noise grows with its mean */
    double constant_gain; /* what it gives for a band that is 1 everywhere */
} txs_feature;

typedef struct txs_tree {
    const txs_source *source;
    size_t top, n_features;
    txs_feature *features;
    /* planes[level][feature], packed. NULL below a feature's base, and for a band's own pixels. */
    float **planes[TEXSEG_MAX_LEVEL + 1];
    size_t heights[TEXSEG_MAX_LEVEL + 1], widths[TEXSEG_MAX_LEVEL + 1];
} txs_tree;

size_t txs_features_per_band(const texseg_quadtree_settings *settings);
bool txs_build_tree(txs_call *call, const txs_source *source,
                    const texseg_quadtree_settings *settings, txs_tree *tree);
/* As txs_read_row, for a feature at a level no lower than its base. */
void txs_read_nodes(const txs_tree *tree, size_t feature, size_t level, ptrdiff_t y, ptrdiff_t x,
                    size_t count, float *out);

/* ---- top.c: the top level as points to cluster ---- */

typedef struct txs_top {
    size_t height, width;
    bool masked;
    float *coverage;   /* the share of a whole node's pixels that count */
    txs_points points; /* in noise deviations; nodes with too few pixels weigh nothing */
    float spacing;     /* the typical distance between nodes of one class, before averaging */
} txs_top;

/* Sets the size and the coverage. */
bool txs_measure_top(txs_call *call, const txs_tree *tree, txs_top *top);
/* Sets the rest. Some pixel must count. */
bool txs_place_top(txs_call *call, const txs_tree *tree, txs_top *top);

/* ---- compactness.c, classes.c: the classes of the top nodes ---- */

/* Dissolves isolated nodes and regions that are not compact, and labels every node. Returns whether
 * the partition is acceptable, as a txs_repair does. */
bool txs_keep_compact(txs_call *call, const txs_top *top, double compactness, uint16_t *labels,
                      size_t *n_classes);
bool txs_find_classes(txs_call *call, const txs_top *top, const texseg_quadtree_settings *settings,
                      uint16_t *labels, size_t *n_classes, double *window);

/* ---- statistics.c, boundary.c: the way back down ---- */

/* [id][feature], each at the lowest level measured so far that has the feature. */
typedef struct txs_statistics {
    size_t id_limit;
    uint16_t *interior; /* per top node: its class if it is fit to measure, else 0 */
    float *means, *deviations;
} txs_statistics;

bool txs_start_statistics(txs_call *call, const txs_tree *tree, const txs_top *top,
                          const uint16_t *labels, size_t id_limit, txs_statistics *statistics);
bool txs_measure_level(txs_call *call, const txs_tree *tree, size_t level,
                       txs_statistics *statistics);

/* Labels a level from the labels of the one above. Unless `estimate`, it only interpolates. */
bool txs_descend(txs_call *call, const txs_tree *tree, const txs_statistics *statistics,
                 size_t level, bool estimate, const uint16_t *parents, uint16_t *labels);

#endif
