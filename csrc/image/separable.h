/* One-dimensional filters, and their use along rows and down columns. They correlate:
 * out[x] = Σ values[k] in[x + k], so the output is centred (count - 1) / 2 into the input. */
#ifndef TXS_IMAGE_SEPARABLE_H
#define TXS_IMAGE_SEPARABLE_H

#include "kernels/filter.h"
#include "runtime/call.h"

enum { TXS_MAX_TAPS = 513 };

typedef struct txs_taps {
    const float *values;
    size_t count; /* at most TXS_MAX_TAPS */
    txs_symmetry symmetry;
} txs_taps;

/* Rounds `values` times `gain` to floats in the call's memory. Check txs_ok before use. */
txs_taps txs_make_taps(txs_call *call, const double *values, size_t count, double gain,
                       txs_symmetry symmetry);

/* exp(-x² / 2σ²) about the middle of `count` values, scaled to sum to 1. */
void txs_gaussian(double sigma, size_t count, double *values);

/* window * cos and window * sin of `frequency`, in radians a sample. */
void txs_tune(const double *window, size_t count, double frequency, double *even, double *odd);
/* The same, less enough of the window that the even part too ignores a constant. */
void txs_modulate(const double *window, size_t count, double frequency, double *even, double *odd);

/* Tap k reads `count` values from in + k * step: a step of 1 filters along a row, and a step of
 * the row stride filters down columns. */
void txs_filter(const txs_filter_kernels *kernels, const txs_taps *taps, const float *in,
                size_t step, size_t count, float *out);

/* The same, when tap k reads rows[k]. */
static inline void txs_filter_rows(const txs_filter_kernels *kernels, const txs_taps *taps,
                                   const float *const *rows, size_t count, float *out) {
    kernels->convolve[taps->symmetry](rows, taps->values, taps->count, count, out);
}

#endif
