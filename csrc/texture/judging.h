/* What is known of regions and their pairs in one round. `pairs.c` and `spreads.c` gather it, and
 * `verdicts.c` turns it into odds. */
#ifndef TXS_JUDGING_H
#define TXS_JUDGING_H

#include "texture/pairs.h"

enum { TXS_DEPTHS = 2, TXS_PARTS = 6, TXS_TONE_PART = 3, TXS_COLOUR_PART = 4 };

typedef struct txs_region_facts {
    float y, x;
    float perimeter, rim, border_chance;         /* the perimeter leaves out the rim of the image */
    float spreads[TXS_PARTS], drifts[TXS_PARTS]; /* variances of points and of blurred points */
    float nearest, nearest_place;                /* squared distances to the most alike region */
    const float *level; /* the three tones that most of its cells share, or NULL */
    size_t level_cells; /* how many of those are not at its border */
    size_t first_side, n_sides, first_cell, n_cells;
} txs_region_facts;

/* One region of a pair, along the line from its mean (0) to the other's (1). */
typedef struct txs_side_facts {
    float spread, drift, strays, place_spread;
} txs_side_facts;

typedef struct txs_pair_facts {
    float length, border_chance, weak_share, tone_step;
    float steps[TXS_DEPTHS], place_steps[TXS_DEPTHS], step_spread;
    txs_side_facts sides[2];
} txs_pair_facts;

typedef struct txs_judging {
    txs_dense dense;
    const txs_cell_points *points;
    const txs_partition *partition;
    const txs_regions *regions;
    size_t rows;              /* regions + 1 */
    uint16_t *numbers;        /* [rows][rows]: 1 + the index of each pair, or 0 */
    float *gaps, *place_gaps; /* [rows][rows] squared distances, by discriminant and by embedding */
    txs_region_facts *facts;
    txs_pair_facts *pair_facts;
    txs_pairs *pairs;
    size_t room;
} txs_judging;

static inline const float *txs_mean_of(const txs_judging *j, size_t label) {
    return j->regions->means + label * TXS_POINT;
}

/* The squared distance between the three tones of two points. */
static inline float txs_tone_gap(const float *a, const float *b) {
    return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) +
           (a[2] - b[2]) * (a[2] - b[2]);
}

/* Tones with a gap below this are the same. */
#define TXS_SAME_TONE 4e-4f

/* Sums a point's squares by its parts, which are measured apart. */
void txs_sum_parts(const float *squares, float scale, float out[TXS_PARTS]);

/* Fills in the spreads, drifts and level of each region, and the sides of each pair. */
bool txs_measure_spreads(txs_call *call, const txs_judging *j);

/* Fills in the pairs' inputs and odds. */
bool txs_give_verdicts(txs_call *call, const txs_judging *j);

#endif
