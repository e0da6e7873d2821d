/* The merge network's inputs for one edge, in order. region_graph.h defines what they are made of.
 * log_x is log(x + a floor) / 2, which brings sizes of any order into one range. */
#ifndef TXS_DISCOVER_MERGE_INPUTS_H
#define TXS_DISCOVER_MERGE_INPUTS_H

#include "discover/region_graph.h"

typedef struct txs_region_inputs {
    float log_size;
    float mean_sample_weight; /* low for a thin region, whose cells are mostly at its border */
    float log_shape_index;    /* perimeter / √size */
    float image_edge_share;   /* of its outline */
    float shared_border;      /* the share of its perimeter that this edge has */
    float perimeter_border_probability, mean_border_probability;
    float fine_contrast, coarse_contrast; /* at octaves 0 and 2 */
    float log_variances[TXS_PARTS];
    float log_smoothed_slowest_variance, log_smoothed_slow_variance,
        log_smoothed_luminance_variance;
    float log_nearest, log_nearest_in_embedding;
    /* Along the line to the other region. */
    float log_end_variance, log_end_smoothed_variance, log_end_embedding_variance, root_overlap;
} txs_region_inputs;

typedef struct txs_merge_inputs {
    txs_region_inputs small, large;

    /* The pair. */
    float log_part_distances[TXS_PARTS]; /* squared, between the means */
    float root_embedding_distance, log_distance;
    float log_separation; /* the squared distance between the centroids, over the two sizes */
    float root_small_share, root_large_share; /* of the image, or of a crop of a large one */

    /* The image: the mean distances between the regions of two cells drawn at random. */
    float log_image_distance, log_image_embedding_distance;

    /* The border between the two, as means along it. */
    float touching; /* 1, or 0 for a far edge */
    float log_length, border_probability, root_border_probability, weak_share;
    float colour_contrast; /* the share of the difference in colour that is made at the border */
    struct {
        float contrast, embedding_contrast;
    } depths[TXS_DEPTHS];
    float contrast_deviation;

    /* Colours. A hard edge swamps the statistics of the flat regions beside it, so the values that
     * most of their cells share are compared too. */
    float log_colour_separation; /* their squared distance, over the sum of their variances */
    float same_flat_value, other_flat_value; /* 1 or 0; both 0 unless both regions are flat */
    float log_flat_cells;                    /* inside the smaller region */
} txs_merge_inputs;

_Static_assert(sizeof(txs_merge_inputs) == TXS_MERGE_INPUTS * sizeof(float),
               "each input of the merge network has a name");

#endif
