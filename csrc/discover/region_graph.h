/* What is known of regions and their pairs in one round. `pairs.c` and `spreads.c` gather it, and
 * `verdicts.c` turns it into odds. */
#ifndef TXS_DISCOVER_REGION_GRAPH_H
#define TXS_DISCOVER_REGION_GRAPH_H

#include "discover/edges.h"

enum { TXS_DEPTHS = 2, TXS_PARTS = 6, TXS_LUMINANCE_PART = 3, TXS_CHROMA_PART = 4 };

typedef struct txs_node_features {
    float y, x;
    float perimeter, image_edge,
        border_probability; /* the perimeter leaves out the rim of the image */
    float variances[TXS_PARTS],
        smoothed_variances[TXS_PARTS];   /* variances of points and of blurred points */
    float nearest, nearest_in_embedding; /* squared distances to the most alike region */
    const float *flat_value;             /* the three tones that most of its cells share, or NULL */
    size_t flat_cells;                   /* how many of those are not at its border */
    size_t first_end, n_ends, first_cell, n_cells;
} txs_node_features;

/* One region of a pair, along the line from its mean (0) to the other's (1). */
typedef struct txs_end_features {
    float variance, smoothed_variance, overlap, embedding_variance;
} txs_end_features;

typedef struct txs_edge_features {
    float length, border_probability, weak_share, colour_contrast;
    float contrasts[TXS_DEPTHS], embedding_contrasts[TXS_DEPTHS], contrast_squares;
    txs_end_features ends[2];
} txs_edge_features;

typedef struct txs_region_graph {
    txs_dense dense;
    const txs_descriptors *descriptors;
    const txs_label_map *map;
    const txs_regions *regions;
    size_t rows;       /* regions + 1 */
    uint16_t *numbers; /* [rows][rows]: 1 + the index of each pair, or 0 */
    float *distances,
        *embedding_distances; /* [rows][rows] squared distances, by discriminant and by embedding */
    txs_node_features *nodes;
    txs_edge_features *edge_features;
    txs_edges *edges;
    size_t room;
} txs_region_graph;

static inline const float *txs_mean_of(const txs_region_graph *graph, size_t label) {
    return graph->regions->means + label * TXS_DESCRIPTOR_SIZE;
}

/* The squared distance between the three tones of two points. */
static inline float txs_colour_distance(const float *a, const float *b) {
    return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) +
           (a[2] - b[2]) * (a[2] - b[2]);
}

/* Tones with a gap below this are the same. */
#define TXS_SAME_COLOUR 4e-4f

/* Sums a point's squares by its parts, which are measured apart. */
void txs_sum_parts(const float *squares, float scale, float out[TXS_PARTS]);

/* Fills in the spreads, drifts and level of each region, and the sides of each pair. */
bool txs_measure_variances(txs_call *call, const txs_region_graph *graph);

/* Fills in the pairs' inputs and odds. */
bool txs_run_merge_network(txs_call *call, const txs_network *network,
                           const txs_region_graph *graph);

#endif
