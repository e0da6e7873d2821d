#include "kernels/planes.h"

#include <math.h>

#include "kernels/vector.h"
#include "runtime/elementary.h"

#define FLAT_SLOPE 1e-4f /* keeps the direction of a flat patch from being 0 / 0 */

TXS_INLINE void pack_run(const float *in, vec gain, int16_t *out) {
    vec_store_rounded(out, vec_mul(vec_load(in), gain), vec_mul(vec_load(in + VEC_WIDTH), gain));
}

static void pack(const float *in, float gain, txs_block_shape shape, int16_t *out) {
    enum { RUN = 2 * VEC_WIDTH };
    vec gains = vec_splat(gain);
    for (size_t y = 0; y < shape.rows; y++, in += shape.in_stride, out += shape.out_stride)
        if (shape.columns < RUN) {
            float few[RUN] = {0};
            int16_t packed[RUN];
            pack_run(memcpy(few, in, shape.columns * sizeof *in), gains, packed);
            memcpy(out, packed, shape.columns * sizeof *out);
        } else {
            size_t last = shape.columns - RUN; /* this run may overlap the one before */
            for (size_t x = 0; x < last; x += RUN)
                pack_run(in + x, gains, out + x);
            pack_run(in + last, gains, out + last);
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

static void soft_bin(const int16_t *restrict in, int16_t first, size_t bin, size_t bins,
                     size_t count, int16_t *restrict out) {
    int16_t centre = (int16_t)(first + (int)bin * TXS_ONE),
            low = bin ? (int16_t)(centre - TXS_ONE) : centre,
            high = bin + 1 < bins ? (int16_t)(centre + TXS_ONE) : centre;
    for (size_t i = 0; i < count; i++) {
        int16_t place = in[i] > low ? in[i] : low;
        int16_t offset = (int16_t)((place < high ? place : high) - centre), back = (int16_t)-offset;
        out[i] = (int16_t)(TXS_ONE - (offset > back ? offset : back));
    }
}

static void blend(txs_blend rows, txs_block_shape shape, float *restrict out) {
    const float *a = rows.before, *b = rows.after;
    for (size_t y = 0; y < shape.rows;
         y++, a += shape.in_stride, b += shape.in_stride, out += shape.out_stride)
        for (size_t x = 0; x < shape.columns; x++)
            out[x] = a[x] + rows.share * (b[x] - a[x]);
}

/* The filter [1 3 3 1] along a row, at every second node. */
TXS_INLINE ivec filter_across(const int16_t *in) {
    static const int16_t taps[] = {1, 3, 3, 1};
    return ivec_add(ivec_dot(ivec_load(in - 1), ivec_splat_pair(taps)),
                    ivec_dot(ivec_load(in + 1), ivec_splat_pair(taps + 2)));
}

/* Each pair of rows ends one output and begins the next, so a column is walked downwards. */
static void downsample(const int16_t *in, txs_block_shape shape, int16_t *out) {
    for (size_t x = 0; x < shape.columns; x += 2 * VEC_WIDTH) {
        const int16_t *row = in + 2 * x - shape.in_stride;
        ivec begun[2] = {0}, ended[2];
        for (size_t y = 0; y <= shape.rows; y++, row += 2 * shape.in_stride) {
            TXS_EACH_OF (half, 2) {
                ivec upper = filter_across(row + half * 2 * VEC_WIDTH);
                ivec lower = filter_across(row + half * 2 * VEC_WIDTH + shape.in_stride);
                ivec both = ivec_add(ivec_add(upper, lower), ivec_splat(16)); /* to round */
                ended[half] = ivec_shift_right(
                    ivec_add(begun[half], ivec_add(both, ivec_add(upper, upper))), 6);
                begun[half] = ivec_add(both, ivec_add(lower, lower));
            }
            if (!y)
                continue;
            int16_t *to = out + (y - 1) * shape.out_stride + x, last[2 * VEC_WIDTH];
            if (x + VEC_WIDTH < shape.columns)
                ivec_store_narrow(to, ended[0], ended[1]);
            else {
                ivec_store_narrow(last, ended[0], ended[1]);
                memcpy(to, last, VEC_WIDTH * sizeof *last);
            }
        }
    }
}

static void upsample(const float *in, txs_block_shape shape, float *out) {
    vec most = vec_splat(0.75f), rest = vec_splat(0.25f);
    for (size_t y = 0; y < shape.rows; y++, in += shape.in_stride, out += shape.out_stride)
        for (size_t x = 0; x < shape.columns; x += VEC_WIDTH) {
            vec own = vec_mul(most, vec_load(in + x));
            vec_store_zipped(out + 2 * x, vec_add_product(own, rest, vec_load(in + x - 1)),
                             vec_add_product(own, rest, vec_load(in + x + 1)));
        }
}

static void add_moments(const float *restrict in, float weight, size_t count, float *restrict sums,
                        float *restrict squares) {
    for (size_t i = 0; i < count; i++) {
        sums[i] += weight * in[i];
        squares[i] += weight * in[i] * in[i];
    }
}

TXS_DEFINE_KERNELS(planes) = {pack,     unpack,     compress,  smooth,     local_shape,
                              subtract, absolute,   logarithm, coherence,  soft_bin,
                              blend,    downsample, upsample,  add_moments};
