#include "kernels/planes.h"

#include <math.h>

#include "kernels/deinterleave.h"
#include "runtime/elementary.h"

#define FLAT_SLOPE 1e-4f /* keeps the direction of a flat patch from being 0 / 0 */

static void pack(const float *restrict in, txs_block_shape shape, int16_t *restrict out) {
    for (size_t y = 0; y < shape.rows; y++, in += shape.in_stride, out += shape.out_stride)
        for (size_t x = 0; x < shape.columns; x++) {
            /* Truncation rounds to the nearest once the value has been made positive. */
            float lifted = txs_clamp(in[x] * (1.0f / TXS_QUANTUM), INT16_MAX) + 32768.5f;
            out[x] = (int16_t)((int32_t)lifted - 32768);
        }
}

static void unpack(const int16_t *restrict in, txs_block_shape shape, float *restrict out) {
    for (size_t y = 0; y < shape.rows; y++, in += shape.in_stride, out += shape.out_stride)
        for (size_t x = 0; x < shape.columns; x++)
            out[x] = (float)in[x] * TXS_QUANTUM;
}

static void compress(float *values, float range, size_t count) {
    int32_t outliers = 0;
    for (size_t i = 0; i < count; i++)
        outliers |= !(fabsf(values[i]) <= range);
    for (size_t i = 0; outliers && i < count; i++) {
        float value = txs_clamp(values[i], 1e5f), inner = txs_clamp(value, range);
        values[i] = inner + copysignf(txs_fast_log(1.0f + fabsf(value - inner)), value);
    }
}

static void smooth(const float *restrict in, size_t stride, size_t count, float *restrict out) {
    const float *above = in - stride, *below = in + stride;
    for (size_t i = 0; i < count; i++) {
        float corners = ((above - 1)[i] + (above + 1)[i]) + ((below - 1)[i] + (below + 1)[i]);
        float sides = (above[i] + below[i]) + ((in - 1)[i] + (in + 1)[i]);
        out[i] = 0.0625f * corners + 0.125f * sides + 0.25f * in[i];
    }
}

static void gradient_shape(const float *restrict in, size_t stride, size_t count,
                           float *restrict root, float *restrict slopes, float *restrict cosine,
                           float *restrict sine) {
    for (size_t i = 0; i < count; i++) {
        float gx = 0.5f * ((in + 1)[i] - (in - 1)[i]);
        float gy = 0.5f * ((in + stride)[i] - (in - stride)[i]);
        float slope = sqrtf(gx * gx + gy * gy), inverse = 1.0f / (slope + FLAT_SLOPE);
        root[i] = sqrtf(slope);
        slopes[i] = slope;
        cosine[i] = (gx * gx - gy * gy) * inverse;
        sine[i] = 2.0f * gx * gy * inverse;
    }
}

static void hessian_shape(const float *restrict in, size_t stride, size_t count,
                          float *restrict high, float *restrict low, float *restrict skews) {
    const float *above = in - stride, *below = in + stride;
    for (size_t i = 0; i < count; i++) {
        float across = (in - 1)[i] + (in + 1)[i], down = above[i] + below[i];
        float xy = 0.25f * (((above - 1)[i] + (below + 1)[i]) - ((above + 1)[i] + (below - 1)[i]));
        float mean = 0.5f * (across + down) - 2.0f * in[i], gap = 0.5f * (across - down);
        float skew = sqrtf(gap * gap + xy * xy);
        high[i] = mean + skew;
        low[i] = mean - skew;
        skews[i] = skew;
    }
}

static void local_shape(const float *in, size_t stride, size_t count,
                        float *const out[TXS_SHAPE_PLANES]) {
    gradient_shape(in, stride, count, out[TXS_ROOT_SLOPE], out[TXS_SLOPE], out[TXS_COSINE],
                   out[TXS_SINE]);
    hessian_shape(in, stride, count, out[TXS_HIGH_CURVATURE], out[TXS_LOW_CURVATURE],
                  out[TXS_SKEW]);
}

static void subtract(const float *restrict a, const float *restrict b, const float *restrict scale,
                     size_t count, float *restrict out) {
    if (b && scale)
        for (size_t i = 0; i < count; i++)
            out[i] = (a[i] - b[i]) * scale[i];
    else if (b)
        for (size_t i = 0; i < count; i++)
            out[i] = a[i] - b[i];
    else
        for (size_t i = 0; i < count; i++)
            out[i] = a[i] * scale[i];
}

static void absolute(float *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = fabsf(values[i]);
}

static void logarithm(float *values, float floor, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = txs_fast_log(fabsf(values[i]) + floor);
}

static void coherence(float *restrict cosine, float *restrict sine, float *restrict slope,
                      float floor, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float inverse = 1.0f / (fabsf(slope[i]) + floor);
        float x = cosine[i] *= inverse, y = sine[i] *= inverse;
        slope[i] = sqrtf(x * x + y * y);
    }
}

static void soft_bin(const float *restrict in, float first, float width, size_t bins, size_t bin,
                     size_t count, float *restrict out) {
    float centre = first + (float)bin * width, gain = 1.0f / width;
    float low = bin ? -1.0f : 0.0f, high = bin + 1 < bins ? 1.0f : 0.0f;
    for (size_t i = 0; i < count; i++) {
        float offset = (in[i] - centre) * gain;
        offset = offset > low ? offset : low;
        out[i] = 1.0f - fabsf(offset < high ? offset : high);
    }
}

static void blend(const float *restrict a, const float *restrict b, float share,
                  txs_block_shape shape, float *restrict out) {
    for (size_t y = 0; y < shape.rows;
         y++, a += shape.in_stride, b += shape.in_stride, out += shape.out_stride)
        for (size_t x = 0; x < shape.columns; x++)
            out[x] = a[x] + share * (b[x] - a[x]);
}

static void downsample(const float *restrict in, txs_block_shape shape, float *restrict out) {
    enum { RUN = 64 };
    for (size_t y = 0; y < shape.rows; y++)
        for (size_t first = 0; first < shape.columns; first += RUN) {
            size_t count = shape.columns - first < RUN ? shape.columns - first : RUN;
            const float *b = in + 2 * (y * shape.in_stride + first) - 1, *a = b - shape.in_stride;
            const float *c = b + shape.in_stride, *d = c + shape.in_stride;
            float sums[2 * RUN + 2], before[RUN + 1], after[RUN + 1];
            for (size_t x = 0; x < 2 * count + 2; x++)
                sums[x] = (a[x] + d[x]) + 3.0f * (b[x] + c[x]);
            txs_deinterleave(sums, count + 1, before, after);
            for (size_t x = 0; x < count; x++)
                out[y * shape.out_stride + first + x] =
                    ((before[x] + after[x + 1]) + 3.0f * (after[x] + before[x + 1])) * 0x1p-6f;
        }
}

static void upsample(const float *restrict in, txs_block_shape shape, float *restrict out) {
    for (size_t y = 0; y < shape.rows; y++, in += shape.in_stride, out += shape.out_stride)
        for (size_t x = 0; x < shape.columns; x++) {
            out[2 * x] = in[x] + 0.25f * ((in - 1)[x] - in[x]);
            out[2 * x + 1] = in[x] + 0.25f * ((in + 1)[x] - in[x]);
        }
}

static void rectify(float *values, txs_block_shape shape) {
    for (size_t y = 0; y < shape.rows; y++, values += shape.in_stride)
        for (size_t x = 0; x < shape.columns; x++)
            values[x] = values[x] > 0.0f ? values[x] : 0.0f;
}

static void add_moments(const float *restrict in, float weight, size_t count, float *restrict sums,
                        float *restrict squares) {
    for (size_t i = 0; i < count; i++) {
        sums[i] += weight * in[i];
        squares[i] += weight * in[i] * in[i];
    }
}

static void add_noise(const float *restrict in, const float *restrict gains,
                      const float *restrict noise, const float *restrict deviations, size_t count,
                      float *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] = in[i] * gains[i] + noise[i] * deviations[i];
}

TXS_DEFINE_KERNELS(planes) = {pack,     unpack,    compress,    smooth,   local_shape, subtract,
                              absolute, logarithm, coherence,   soft_bin, blend,       downsample,
                              upsample, rectify,   add_moments, add_noise};
