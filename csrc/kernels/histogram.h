/* Kernels of the spectral histogram method. Bins are taken TXS_LANES at a time. */
#ifndef TXS_KERNELS_HISTOGRAM_H
#define TXS_KERNELS_HISTOGRAM_H

#include "kernels/dispatch.h"

enum {
    TXS_MAX_WINDOWS = 512,  /* in one call */
    TXS_NEIGHBOURHOOD = 5,  /* the side of N(x, y) in equation 3, in nodes */
    TXS_PATCH_LEVELS = 64,  /* so that TXS_LANES squared differences fit 16 bits */
    TXS_TEMPLATE_SIZE = 512 /* placements */
};

typedef uint16_t txs_counts[TXS_LANES];

/* values[k][i] is value k of placement i. The row after the last holds their sums of squares. */
typedef struct txs_template {
    uint16_t values[TXS_LANES + 1][TXS_TEMPLATE_SIZE];
} txs_template;

typedef struct txs_histogram_kernels {
    /* codes[x] = how many of the edges values[x] exceeds. */
    void (*bin)(const float *values, size_t count, const float *edges, size_t n_edges,
                uint8_t *codes);
    /* Adds units[code] to the columns' histograms for one row of codes, and removes another's. */
    void (*move_columns)(txs_counts *columns, size_t count, const uint8_t *entering,
                         const uint8_t *leaving, const txs_counts *units);
    /* Window i, of at most TXS_MAX_WINDOWS, sums `window` columns from i * stride. Its first
     * `bins` lanes, times scales[i], go to out + i * step. */
    void (*sum_windows)(const txs_counts *columns, size_t window, size_t stride, size_t count,
                        const float *scales, size_t bins, size_t step, float *out);
    /* out[i] = scale * Σ (a - b)² / (a + b) between `feature` and each of `count` histograms that
     * follow one another. `length` is a multiple of TXS_LANES. */
    void (*chi_squared)(const float *histograms, size_t length, size_t count, const float *feature,
                        float scale, float *out);
    /* A region's unnormalised probability at each distance. It is also added to `totals`. */
    void (*likelihoods)(const float *distances, size_t count, float gain, float limit, float *out,
                        float *totals);
    /* Equation 3 for one region along a row: where likelihoods * scales + weight * (the count of
     * `label` in the neighbourhood) beats `best`, updates that and `winners`. The rows of labels
     * reach TXS_NEIGHBOURHOOD - 1 further than `count`, as does `spare`. */
    void (*vote)(const uint16_t *const *rows, uint16_t label, const float *likelihoods,
                 const float *scales, float weight, size_t count, uint16_t *spare, float *best,
                 uint16_t *winners);
    /* The least sum of squared differences between a patch and any placement in a template. */
    uint16_t (*match)(const txs_template *placements, const uint16_t *patch, size_t length);
    /* Where `scores` beats `best`, updates that, `second` and `winners`. */
    void (*rank)(const float *scores, size_t count, uint16_t label, float *best, float *second,
                 uint16_t *winners);
    /* out = a score less the best of the others, clamped to ±1. */
    void (*lead)(const float *scores, const float *best, const float *second, size_t count,
                 float *out);
} txs_histogram_kernels;

TXS_DECLARE_KERNELS(histogram);

#endif
