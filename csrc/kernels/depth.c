#include "kernels/depth.h"

#include <math.h>

#include "runtime/elementary.h"

/* In standard deviations of the luminance: about one level of an 8-bit image. */
#define STEP_FLOOR 0.03f

/* For a condition of 0 or 1. gcc leaves a loop scalar if several results hang on one `?`. */
static float choose(float condition, float yes, float no) {
    return condition * yes + (1.0f - condition) * no;
}

static void mark_missing(const uint8_t *restrict valid, size_t count, float *restrict values) {
    for (size_t i = 0; i < count; i++) {
        float value = values[i];
        values[i] = valid[i] ? value : TXS_MISSING;
    }
}

static void find_steps_of(const float *const slices[5], size_t count, float *restrict before,
                          float *restrict after, float *restrict value, float *restrict present) {
    const float *first = slices[0], *second = slices[1], *third = slices[2], *fourth = slices[3],
                *fifth = slices[4];
    for (size_t i = 0; i < count; i++) {
        float a = first[i], b = second[i], c = third[i], d = fourth[i], e = fifth[i];
        /* The three voxels in a row that are nearest to being centred on c. */
        float has_b = (float)(b > TXS_ABOVE_MISSING), has_d = (float)(d > TXS_ABOVE_MISSING);
        float low = choose(has_d, choose(has_b, b, c), a);
        float middle = choose(has_d, choose(has_b, c, d), b);
        float high = choose(has_d, choose(has_b, d, e), c);
        float least = low < middle ? low : middle;
        float found = (float)((least < high ? least : high) > TXS_ABOVE_MISSING);
        before[i] = found * (middle - low);
        after[i] = found * (high - middle);
        value[i] = found * c;
        present[i] = found;
    }
}

static void find_steps(const float *const slices[5], size_t count, txs_steps out) {
    find_steps_of(slices, count, out.before, out.after, out.value, out.present);
}

TXS_INLINE void respond_to(txs_steps steps, size_t stride, bool relative, size_t count,
                           float *restrict slopes, float *restrict curvatures,
                           float *restrict x_dips, float *restrict y_dips) {
    const float *value = steps.value;
    for (size_t i = 0; i < count; i++) {
        float b = steps.before[i], a = steps.after[i], gz = b + a;
        float gx = (value + 1)[i] - (value - 1)[i], gy = (value + stride)[i] - (value - stride)[i];
        float gain = relative ? 1.0f / (fabsf(gx) + fabsf(gy) + STEP_FLOOR) : 1.0f;
        float energy = gz * gz + 4.0f * STEP_FLOOR * STEP_FLOOR;
        float slope = txs_fast_log(gain * (fabsf(a) + fabsf(b) + STEP_FLOOR));
        float curvature = txs_fast_log(gain * (fabsf(a - b) + STEP_FLOOR));
        float x_dip = 2.0f * gz * gx / (energy + gx * gx);
        float y_dip = 2.0f * gz * gy / (energy + gy * gy);
        float present = steps.present[i];
        slopes[i] = choose(present, slope, TXS_MISSING);
        curvatures[i] = choose(present, curvature, TXS_MISSING);
        x_dips[i] = choose(present, x_dip, TXS_MISSING);
        y_dips[i] = choose(present, y_dip, TXS_MISSING);
    }
}

static void respond(txs_steps steps, size_t stride, bool relative, size_t count,
                    float *const out[TXS_RESPONSES]) {
    if (relative)
        respond_to(steps, stride, true, count, out[0], out[1], out[2], out[3]);
    else
        respond_to(steps, stride, false, count, out[0], out[1], out[2], out[3]);
}

static void add_response(const float *restrict response, float mean, float weight, size_t count,
                         float *restrict sums) {
    for (size_t i = 0; i < count; i++)
        sums[i] += response[i] > TXS_ABOVE_MISSING ? weight * (response[i] - mean) : 0.0f;
}

static void quantise(const float *restrict probabilities, size_t stride, size_t count,
                     uint16_t *restrict out) {
    for (size_t x = 0; x < count; x++)
        out[x] =
            (uint16_t)(int32_t)(txs_clamp(probabilities[x * stride], 1.0f) * UINT16_MAX + 0.5f);
}

static void add_neighbour(const uint16_t *own, const uint16_t *other, const uint16_t *labels,
                          float weight, size_t count, float *restrict sums) {
    for (size_t x = 0; x < count; x++) {
        uint16_t masked = (uint16_t)-(labels[x] == 0);
        sums[x] += weight * (float)(uint16_t)((own[x] & masked) | (other[x] & ~masked));
    }
}

static void keep_best(const float *restrict scores, uint16_t id, bool first, size_t count,
                      float *restrict best, float *restrict total, uint16_t *restrict ids) {
    for (size_t x = 0; first && x < count; x++)
        best[x] = total[x] = scores[x], ids[x] = id;
    for (size_t x = 0; !first && x < count; x++) {
        uint16_t wins = (uint16_t)-(scores[x] > best[x]);
        ids[x] = (uint16_t)((id & wins) | (ids[x] & ~wins));
    }
    for (size_t x = 0; !first && x < count; x++) {
        best[x] = scores[x] > best[x] ? scores[x] : best[x];
        total[x] += scores[x];
    }
}

TXS_DEFINE_KERNELS(depth) = {mark_missing, find_steps,    respond,  add_response,
                             quantise,     add_neighbour, keep_best};
