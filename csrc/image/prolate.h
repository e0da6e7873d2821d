/* The prolate spheroidal low-pass filter, from which the quadrature filters are made. */
#ifndef TXS_IMAGE_PROLATE_H
#define TXS_IMAGE_PROLATE_H

#include <stddef.h>

/* The low-pass filter that passes ±half_band cycles a sample (1/256 to 0.5) and is
 * the most concentrated in space, cut to `count` taps about its middle and scaled to unit energy.
 * An even count samples it between pixels. The thesis's first octave has a half band of 1/8. */
void txs_prolate(double half_band, size_t count, double *taps);

#endif
