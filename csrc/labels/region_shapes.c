/* A region's size and shape in physical units.
 *
 * The ellipse or ellipsoid with its second moments has axes in proportion to the square roots of
 * the covariance's eigenvalues, which Jacobi rotations find.
 *
 * Reference: Golub and Van Loan, Matrix Computations, section 8.5.
 * Cost: one rotation for a region of an image, and about ten for one of a volume.
 */
#include <math.h>

#include "runtime/call.h"
#include "runtime/elementary.h"

enum { MAX_SWEEPS = 8 };
static const double ROUNDING = 1e-14; /* of a variance, as a share of the largest */

/* Diagonalises a symmetric matrix. off[r] is the entry that is in neither row nor column r. */
static void diagonalise(double *diagonal, double *off) {
    double negligible = 0.01 * ROUNDING * (diagonal[0] + diagonal[1] + diagonal[2]);
    for (int turn = 0; turn < 3 * MAX_SWEEPS; turn++) {
        int r = turn % 3, p = (r + 1) % 3, q = (r + 2) % 3;
        if (!(fabs(off[r]) > negligible))
            continue;
        double cotangent = (diagonal[q] - diagonal[p]) / (2.0 * off[r]); /* of twice the angle */
        double t = copysign(1.0, cotangent) / (fabs(cotangent) + sqrt(cotangent * cotangent + 1.0));
        double c = 1.0 / sqrt(t * t + 1.0), s = t * c, rp = off[q], rq = off[p];
        diagonal[p] -= t * off[r];
        diagonal[q] += t * off[r];
        off[r] = 0.0;
        off[q] = c * rp - s * rq;
        off[p] = s * rp + c * rq;
    }
}

texseg_region_shape texseg_shape_of_region(const texseg_component *region, double z, double y,
                                           double x) {
    if (!region)
        return (texseg_region_shape){0};
    const double *c = region->covariance;
    double variances[3] = {c[0] * z * z, c[1] * y * y, c[2] * x * x};
    double off[3] = {c[5] * y * x, c[4] * z * x, c[3] * z * y};
    diagonalise(variances, off);
    double most = fmax(variances[1], variances[2]), least = fmin(variances[1], variances[2]);
    texseg_region_shape shape = {.size = (double)region->pixels * y * x};
    if (z > 0.0) {
        most = fmax(most, variances[0]);
        least = fmin(least, variances[0]);
        shape.size *= z;
        double cube = 6.0 * shape.size / TXS_PI;
        shape.equivalent_diameter = cube > 0 && isfinite(cube) ? txs_exp(txs_log(cube) / 3) : cube;
    } else {
        shape.equivalent_diameter = sqrt(4.0 * shape.size / TXS_PI);
    }
    shape.elongation = region->pixels == 1       ? 1.0
                       : least > ROUNDING * most ? sqrt(most / least)
                                                 : (double)INFINITY;
    return shape;
}
