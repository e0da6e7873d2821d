/* The 3 x 3 depthwise convolution and its gradient, for networks.py. PyTorch's own take more than
 * half of a training step on a CPU.
 *
 * A grid is (batch, height, width, channels), and is 0 outside. Taps are (3, 3, channels).
 */
#include <string.h>

#include "texseg.h"

typedef struct shape {
    ptrdiff_t batch, height, width, channels, dilation;
} shape;

/* The part of a row that a tap reaches, in values: `count` of them from `at` meet those at `from`.
 */
typedef struct overlap {
    ptrdiff_t at, from, count;
} overlap;

static overlap overlap_of(const shape *s, ptrdiff_t row, ptrdiff_t tap) {
    ptrdiff_t dy = (tap / 3 - 1) * s->dilation, dx = (tap % 3 - 1) * s->dilation;
    ptrdiff_t y = row % s->height + dy, at = row * s->width + (dx < 0 ? -dx : 0);
    ptrdiff_t count = y < 0 || y >= s->height ? 0 : s->width - (dx < 0 ? -dx : dx);
    return (overlap){at * s->channels, (at + dy * s->width + dx) * s->channels,
                     count * s->channels};
}

static void add_products(const float *a, const float *b, ptrdiff_t count, float *restrict sums) {
    for (ptrdiff_t i = 0; i < count; i++)
        sums[i] += a[i] * b[i];
}

texseg_status convolve(texseg_context *context, const shape *s, const float *grid,
                       const float *taps, float *out) {
    (void)context;
    for (ptrdiff_t row = 0, size = s->width * s->channels; row < s->batch * s->height; row++) {
        memset(out + row * size, 0, (size_t)size * sizeof *out);
        for (ptrdiff_t tap = 0; tap < 9; tap++) {
            overlap o = overlap_of(s, row, tap);
            for (ptrdiff_t i = 0; i < o.count; i += s->channels)
                add_products(grid + o.from + i, taps + tap * s->channels, s->channels,
                             out + o.at + i);
        }
    }
    return TEXSEG_OK;
}

/* Adds to `taps` the gradient that follows from the output's. */
texseg_status add_tap_gradient(texseg_context *context, const shape *s, const float *grid,
                               const float *gradient, float *taps) {
    (void)context;
    for (ptrdiff_t row = 0; row < s->batch * s->height; row++)
        for (ptrdiff_t tap = 0; tap < 9; tap++) {
            overlap o = overlap_of(s, row, tap);
            for (ptrdiff_t i = 0; i < o.count; i += s->channels)
                add_products(grid + o.from + i, gradient + o.at + i, s->channels,
                             taps + tap * s->channels);
        }
    return TEXSEG_OK;
}
