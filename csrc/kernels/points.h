/* Kernels on points stored a coordinate at a time: coordinate d of point i is at [d * stride + i].
 * Counts are multiples of TXS_LANES. */
#ifndef TXS_KERNELS_POINTS_H
#define TXS_KERNELS_POINTS_H

#include "kernels/dispatch.h"

typedef struct txs_points_kernels {
    /* Squared distances to the point whose coordinates are `query_stride` apart. */
    void (*distances)(const float *points, size_t stride, size_t dimensions, size_t count,
                      const float *query, size_t query_stride, float *out);
    /* Turns each distance into its point's weight if it is at most `limit`, else 0. Returns the
     * sum. */
    float (*weights_within)(float *distances, const float *weights, size_t count, float limit);
    float (*dot)(const float *a, const float *b, size_t count);
    /* Where `distances` is below `nearest`, lowers that and sets `owners`. Returns its maximum. */
    float (*update_nearest)(const float *distances, size_t count, uint16_t owner, float *nearest,
                            uint16_t *owners);
} txs_points_kernels;

TXS_DECLARE_KERNELS(points);

#endif
