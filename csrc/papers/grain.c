/* The grain, from how little averaging smooths the image. A mean over s x s pixels divides the
 * deviation of white noise by s. If values are alike over g pixels it divides it only by s / g, so
 *
 *     g = s x (deviation of the blocks' means) / (deviation of the pixels)
 *
 * Each probe is 2 x 2 blocks. The median over the probes ignores those on a region's boundary.
 *
 * Reference: the smoothing gain of Spann's thesis (1985), section 3.4.1.
 * Cost: constant for each band.
 */
#include "papers/grain.h"

#include <math.h>

#include "runtime/select.h"

enum { BLOCK = 8, PROBE = 2 * BLOCK };

#define ROUNDING 1e-8 /* a variance of scaled samples, below which a probe is flat */

/* Adds the variance of a probe's four block means, and that of its pixels. */
static void add_variances(const float *pixels, double *of_means, double *of_pixels) {
    float sums[2][PROBE] = {{0.0f}}, squares[PROBE] = {0.0f};
    for (size_t y = 0; y < PROBE; y++)
        for (size_t x = 0; x < PROBE; x++) {
            float value =
                pixels[y * PROBE + x] - pixels[0]; /* so that a large mean rounds nothing */
            sums[y / BLOCK][x] += value;
            squares[x] += value * value;
        }
    double means[4] = {0.0}, square = 0.0;
    for (size_t x = 0; x < PROBE; x++) {
        means[x / BLOCK] += sums[0][x] / (BLOCK * BLOCK);
        means[2 + x / BLOCK] += sums[1][x] / (BLOCK * BLOCK);
        square += squares[x] / (PROBE * PROBE);
    }
    double mean = (means[0] + means[1] + means[2] + means[3]) / 4.0;
    for (size_t k = 0; k < 4; k++)
        *of_means += (means[k] - mean) * (means[k] - mean) / 3.0;
    *of_pixels += square - mean * mean;
}

/* Where a probe about `centre` starts, moved inside the image if it fits. */
static ptrdiff_t probe_start(size_t centre, size_t size) {
    return (ptrdiff_t)(txs_max(txs_min(centre + BLOCK, size), PROBE) - PROBE);
}

double txs_grain(const txs_source *source) {
    double grains[TXS_SCALE_SAMPLES];
    for (size_t i = 0; i < source->n_positions; i++) {
        double of_means = 0.0, of_pixels = 0.0;
        for (size_t band = 0; band < source->bands; band++) {
            float pixels[PROBE * PROBE];
            txs_read_block(source, band, probe_start(source->positions[i].y, source->height),
                           probe_start(source->positions[i].x, source->width), PROBE, PROBE,
                           pixels);
            add_variances(pixels, &of_means, &of_pixels);
        }
        grains[i] = of_pixels > ROUNDING ? BLOCK * sqrt(of_means / of_pixels) : 0.0;
    }
    return source->n_positions ? txs_median(grains, source->n_positions) : 0.0;
}
