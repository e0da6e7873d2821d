/* The region graph of one round. region_graph.c and variances.c measure its nodes and edges, and
 * merge_scores.c turns those features into logits. */
#ifndef TXS_DISCOVER_REGION_GRAPH_H
#define TXS_DISCOVER_REGION_GRAPH_H

#include "discover/edges.h"

/* The parts of a descriptor whose variances and distances are summed apart. */
enum {
    TXS_EMBEDDING_PART,
    TXS_SLOWEST_PART, /* the first few slow features */
    TXS_SLOW_PART,    /* the rest of them */
    TXS_LUMINANCE_PART,
    TXS_CHROMA_PART,
    TXS_CONTRAST_PART,
    TXS_PARTS
};

/* Boundary contrast is measured between the cells that touch, and between those behind them. */
enum { TXS_DEPTHS = 2 };

/* Added to a squared Mahalanobis distance that divides, for regions with equal means. */
#define TXS_DISTANCE_FLOOR 0.1f

/* A region. Lengths are in sides of cells. */
typedef struct txs_node_features {
    float y, x;               /* summed over its cells */
    float perimeter;          /* against other regions */
    float image_edge;         /* against the image's edge or the mask */
    float border_probability; /* summed along the perimeter */
    float variances[TXS_PARTS],
        smoothed_variances[TXS_PARTS];   /* of plain and blurred descriptors */
    float nearest, nearest_in_embedding; /* the least distances to any other region */
    const float *flat_value;             /* the colour that most of its cells share, or NULL */
    size_t flat_cells;                   /* how many of those are not at its border */
    size_t first_end, n_ends, first_cell, n_cells; /* its runs in two lists of variances.c */
} txs_node_features;

/* One region of an edge, projected on the line from its mean (0) to the other's (1). */
typedef struct txs_end_features {
    float variance, smoothed_variance;
    float overlap; /* the share of its cells that lie well towards the other */
    float embedding_variance;
} txs_end_features;

/* All but `ends` are sums along the border, and so 0 for a far edge. */
typedef struct txs_edge_features {
    float length, border_probability;
    float weak_length;           /* where the border probability is low */
    float colour_contrast;       /* the step in colour, times the difference of the mean colours */
    float contrasts[TXS_DEPTHS]; /* the step along the line between the means, which is 1 long */
    float embedding_contrasts[TXS_DEPTHS]; /* the length of the step in the embedding */
    float contrast_squares;                /* of contrasts[1] */
    txs_end_features ends[2];              /* of the smaller region, and of the larger */
} txs_edge_features;

typedef struct txs_region_graph {
    txs_dense dense;
    const txs_descriptors *descriptors;
    const txs_label_map *map;
    const txs_regions *regions;
    size_t rows;                            /* regions + 1 */
    uint16_t *numbers;                      /* [rows][rows]: 1 + the index of each edge, or 0 */
    float *distances, *embedding_distances; /* [rows][rows], as region_graph.c defines them */
    txs_node_features *nodes;
    txs_edge_features *edge_features;
    txs_edges *edges;
    size_t room; /* for edges */
} txs_region_graph;

static inline const float *txs_mean_of(const txs_region_graph *graph, size_t label) {
    return graph->regions->means + label * TXS_DESCRIPTOR_SIZE;
}

/* The squared distance between two colours. */
static inline float txs_colour_distance(const float *a, const float *b) {
    return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) +
           (a[2] - b[2]) * (a[2] - b[2]);
}

/* Colours within this squared distance, which is the noise floor's, are the same. */
#define TXS_SAME_COLOUR 4e-4f

/* Sums the squares of a descriptor by its parts, times `scale`. */
void txs_sum_parts(const float *squares, float scale, float out[TXS_PARTS]);

/* Fills in the variances and the flat value of each node, and the ends of each edge. */
bool txs_measure_variances(txs_call *call, const txs_region_graph *graph);

/* Fills in the edges' inputs and logits. */
bool txs_run_merge_network(txs_call *call, const txs_network *network,
                           const txs_region_graph *graph);

#endif
