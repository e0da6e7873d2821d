/* Prolate spheroidal filters (Spann 1985, sections 5.2.2 and 5.2.3).
 *
 * Of all filters limited to a band, the one with most energy in 2M + 1 samples is the leading
 * eigenvector of "cut in space, then cut in frequency". On those samples the operator is a matrix
 * of sincs, and its eigenvalue is the share of energy inside. M is the least for which that passes
 * one half. One more cut in frequency extends the eigenvector to any position.
 *
 * Cost: a few dozen products of a matrix of side 2M + 1, about 0.3 / half_band, with a vector.
 */
#include "image/prolate.h"

#include <math.h>

#include "runtime/elementary.h"

enum {
    MAX_SIDE = 129, /* room for 2M + 1 at the narrowest band */
    ITERATIONS = 12 /* of the power method; the leading eigenvalue stands far above the next */
};

static double ideal_low_pass(double half_band, double x) {
    return x == 0.0 ? 2.0 * half_band : txs_sin(2.0 * TXS_PI * half_band * x) / (TXS_PI * x);
}

/* Scales to unit energy and returns the former length. */
static double normalise(double *values, size_t count) {
    double energy = 0.0;
    for (size_t i = 0; i < count; i++)
        energy += values[i] * values[i];
    double length = sqrt(energy);
    for (size_t i = 0; i < count; i++)
        values[i] /= length;
    return length;
}

/* Power iteration. The next even eigenvalue is a small fraction of the first, so it is quick. */
static double leading_eigenvector(const double *sincs, size_t side, double *vector) {
    double eigenvalue = 0.0, product[MAX_SIDE];
    for (size_t i = 0; i < side; i++)
        vector[i] = 1.0;
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        for (size_t i = 0; i < side; i++) {
            product[i] = 0.0;
            for (size_t j = 0; j < side; j++)
                product[i] += sincs[i > j ? i - j : j - i] * vector[j];
        }
        eigenvalue = normalise(product, side);
        memcpy(vector, product, side * sizeof *vector);
    }
    return eigenvalue;
}

void txs_prolate(double half_band, size_t count, double *taps) {
    double sincs[MAX_SIDE], vector[MAX_SIDE];
    size_t side = 1;
    sincs[0] = ideal_low_pass(half_band, 0.0);
    while (leading_eigenvector(sincs, side, vector) <= 0.5 && side < MAX_SIDE)
        for (int added = 0; added < 2; added++, side++)
            sincs[side] = ideal_low_pass(half_band, (double)side);

    for (size_t k = 0; k < (count + 1) / 2; k++) {
        double x = (double)k - (double)(count - 1) / 2.0 + (double)(side / 2), sum = 0.0;
        for (size_t j = 0; j < side; j++)
            sum += vector[j] * ideal_low_pass(half_band, x - (double)j);
        taps[k] = taps[count - 1 - k] = sum;
    }
    normalise(taps, count);
}
