/* Distances and sums over points, for papers/cluster/. Cost: points x dimensions. */
#include "kernels/points.h"

#include <string.h>

TXS_INLINE float total(float *lanes) {
    for (size_t i = 0; i < 8; i++)
        lanes[i] += lanes[i + 8];
    for (size_t i = 0; i < 4; i++)
        lanes[i] += lanes[i + 4];
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
}

/* Takes `groups` of TXS_LANES points at once, whose sums stay in registers. */
TXS_INLINE void distance_block(const float *points, size_t stride, size_t dimensions, size_t groups,
                               const float *query, size_t query_stride, float *restrict out) {
    float sums[4][TXS_LANES];
    for (size_t group = 0; group < groups; group++)
        TXS_EACH_LANE (lane) {
            float step = points[group * TXS_LANES + lane] - query[0];
            sums[group][lane] = step * step;
        }
    for (size_t d = 1; d < dimensions; d++) {
        const float *row = points + d * stride, wanted = query[d * query_stride];
        for (size_t group = 0; group < groups; group++)
            TXS_EACH_LANE (lane) {
                float step = row[group * TXS_LANES + lane] - wanted;
                sums[group][lane] += step * step;
            }
    }
    for (size_t group = 0; group < groups; group++)
        TXS_EACH_LANE (lane)
            out[group * TXS_LANES + lane] =
                sums[group][lane] + 0.0f; /* a plain copy would go through the stack */
}

static void distances(const float *points, size_t stride, size_t dimensions, size_t count,
                      const float *query, size_t query_stride, float *out) {
    size_t i = 0;
    for (; i + 4 * TXS_LANES <= count; i += 4 * TXS_LANES)
        distance_block(points + i, stride, dimensions, 4, query, query_stride, out + i);
    for (; i < count; i += TXS_LANES)
        distance_block(points + i, stride, dimensions, 1, query, query_stride, out + i);
}

static float weights_within(float *restrict values, const float *restrict weights, size_t count,
                            float limit) {
    for (size_t i = 0; i < count; i++) {
        float weight = weights[i];
        values[i] = values[i] <= limit ? weight : 0.0f;
    }
    float lanes[TXS_LANES] = {0.0f};
    for (size_t i = 0; i < count; i += TXS_LANES)
        TXS_EACH_LANE (lane)
            lanes[lane] += values[i + lane];
    return total(lanes);
}

static float dot(const float *a, const float *b, size_t count) {
    float lanes[TXS_LANES] = {0.0f};
    for (size_t i = 0; i < count; i += TXS_LANES)
        TXS_EACH_LANE (lane)
            lanes[lane] += a[i + lane] * b[i + lane];
    return total(lanes);
}

static float update_nearest(const float *restrict values, size_t count, uint16_t owner,
                            float *restrict nearest, uint16_t *restrict owners) {
    int32_t farthest = 0; /* floats that are not negative order as their bits do */
    for (size_t i = 0; i < count; i++) {
        float old = nearest[i], least = values[i] < old ? values[i] : old;
        uint16_t former = owners[i];
        owners[i] = values[i] < old ? owner : former;
        nearest[i] = least;
        int32_t bits;
        memcpy(&bits, &least, sizeof bits);
        farthest = bits > farthest ? bits : farthest;
    }
    float result;
    memcpy(&result, &farthest, sizeof result);
    return result;
}

TXS_DEFINE_KERNELS(points) = {distances, weights_within, dot, update_nearest};
