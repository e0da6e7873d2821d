/* Taps of Gaussian and Gabor filters, and their use. Cost: a product a tap and output, at most. */
#include "image/separable.h"

#include "runtime/elementary.h"

static double from_middle(size_t index, size_t count) {
    return (double)index - (double)(count - 1) / 2.0;
}

txs_taps txs_make_taps(txs_call *call, const double *values, size_t count, double gain,
                       txs_symmetry symmetry) {
    float *rounded = TXS_NEW(call, float, count);
    for (size_t k = 0; rounded && k < count; k++)
        rounded[k] = (float)(values[k] * gain);
    return (txs_taps){rounded, count, symmetry};
}

void txs_gaussian(double sigma, size_t count, double *values) {
    double sum = 0.0;
    for (size_t k = 0; k < count; k++) {
        double x = from_middle(k, count) / sigma;
        sum += values[k] = txs_exp(-0.5 * x * x);
    }
    for (size_t k = 0; k < count; k++)
        values[k] /= sum;
}

void txs_tune(const double *window, size_t count, double frequency, double *even, double *odd) {
    for (size_t k = 0; k < count; k++) {
        even[k] = window[k] * txs_cos(frequency * from_middle(k, count));
        odd[k] = window[k] * txs_sin(frequency * from_middle(k, count));
    }
}

void txs_modulate(const double *window, size_t count, double frequency, double *even, double *odd) {
    txs_tune(window, count, frequency, even, odd);
    double leak = 0.0, sum = 0.0;
    for (size_t k = 0; k < count; k++) {
        leak += even[k];
        sum += window[k];
    }
    for (size_t k = 0; k < count; k++)
        even[k] -= window[k] * (leak / sum);
}

void txs_filter(const txs_filter_kernels *kernels, const txs_taps *taps, const float *in,
                size_t step, size_t count, float *out) {
    const float *rows[TXS_MAX_TAPS];
    for (size_t k = 0; k < taps->count; k++)
        rows[k] = in + k * step;
    txs_filter_rows(kernels, taps, rows, count, out);
}
