/* Kernels that work across the slices of a volume. Planes are as in planes.h. */
#ifndef TXS_KERNELS_DEPTH_H
#define TXS_KERNELS_DEPTH_H

#include <stdbool.h>

#include "kernels/dispatch.h"

/* Stands for a voxel that does not count. It survives storing, and no compressed value is near it.
 */
#define TXS_MISSING -16.0f
#define TXS_ABOVE_MISSING -15.9f

/* The outputs of `respond`. With b and a the steps into and out of a voxel along z, their mean gz,
 * and the gradient (gx, gy) in the slice: */
enum {
    TXS_Z_SLOPE,     /* ln(|a| + |b|) */
    TXS_Z_CURVATURE, /* ln |a - b| */
    TXS_X_DIP,       /* 2 gz gx / (gz² + gx²), which tells which way the texture leans */
    TXS_Y_DIP,       /* the same with gy */
    TXS_RESPONSES
};

typedef struct txs_steps {
    float *before, *after;
    float *value;   /* the voxel's own */
    float *present; /* 1, or else 0 as the three above then are */
} txs_steps;

typedef struct txs_depth_kernels {
    /* values = TXS_MISSING wherever `valid` is 0. */
    void (*mark_missing)(const uint8_t *valid, size_t count, float *values);
    /* Finds the steps at slices[2]. If a neighbour is missing, it takes those of the other one. */
    void (*find_steps)(const float *const slices[5], size_t count, txs_steps out);
    /* `relative` divides the steps by the slope in the slice. */
    void (*respond)(txs_steps steps, size_t stride, bool relative, size_t count,
                    float *const out[TXS_RESPONSES]);
    /* sums += weight * (response - mean), unless the response is missing. */
    void (*add_response)(const float *response, float mean, float weight, size_t count,
                         float *sums);
    /* Takes every `stride`-th probability, in units of 1 / UINT16_MAX. */
    void (*quantise)(const float *probabilities, size_t stride, size_t count, uint16_t *out);
    /* sums += weight * other, with `own` standing in for `other` where the label is 0. */
    void (*add_neighbour)(const uint16_t *own, const uint16_t *other, const uint16_t *labels,
                          float weight, size_t count, float *sums);
    /* Lets a class compete. The `first` one opens the contest, and an earlier one keeps a tie. */
    void (*keep_best)(const float *scores, uint16_t id, bool first, size_t count, float *best,
                      float *total, uint16_t *ids);
} txs_depth_kernels;

TXS_DECLARE_KERNELS(depth);

#endif
