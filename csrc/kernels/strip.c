#include "kernels/strip.h"

#include "kernels/deal.h"
#include "kernels/differences.h"
#include "runtime/elementary.h"

#define CUE_LIMIT 4.0f

enum { STEPPING_CHANNELS = 3 };

TXS_INLINE float weigh(const float *weights, const float *values, size_t count) {
    float sum = weights[0] * values[0];
    for (size_t k = 1; k < count; k++)
        sum += weights[k] * values[k];
    return sum;
}

static const float *side_weights(const txs_cue_plan *plan, size_t cue, size_t channel) {
    return plan->weights[cue] + TXS_PIXEL_MAIN + (channel - 1) * TXS_PIXEL_SIDE;
}

/* Writes the part of the first cue that comes from one octave's details. */
TXS_INLINE void weigh_details(const txs_cue_plan *plan, size_t octave, const float *restrict row,
                              size_t count, float *restrict out) {
    size_t stride = plan->stride >> octave;
    float values[TXS_DETAILS];
    for (size_t x = 0; x < count; x++) {
        txs_details_at(row, stride, x, values);
        out[x] = weigh(plan->weights[0] + TXS_TONES + octave * TXS_DETAILS, values, TXS_DETAILS);
    }
    for (size_t channel = 1; channel < plan->channels; channel++) {
        const float *weights = side_weights(plan, 0, channel) + 1 + octave * TXS_SIDE_DETAILS;
        for (size_t x = 0; x < count; x++) {
            txs_side_details_at(row + channel * plan->channel_step, stride, x, values);
            out[x] += weigh(weights, values, TXS_SIDE_DETAILS);
        }
    }
}

TXS_INLINE void describe_pixels(const txs_cue_plan *plan, const float *restrict row, size_t count,
                                txs_sums *restrict out) {
    weigh_details(plan, 0, row, count, out[0]);
    for (size_t x = 0; x < count; x++) {
        float tones[TXS_TONES];
        txs_tones_of(row[x], tones);
        out[0][x] += weigh(plan->weights[0], tones, TXS_TONES);
        out[1][x] = weigh(plan->weights[1], tones, TXS_TONES);
        out[2][x] = fabsf(row[x + 1] - row[x]);
        out[3][x] = fabsf(row[x + plan->stride] - row[x]);
    }
    for (size_t channel = 1; channel < plan->channels; channel++) {
        row += plan->channel_step;
        float first = *side_weights(plan, 0, channel), second = *side_weights(plan, 1, channel);
        float stepping = channel < STEPPING_CHANNELS;
        for (size_t x = 0; x < count; x++) {
            out[0][x] += first * row[x];
            out[1][x] += second * row[x];
            out[2][x] += stepping * fabsf(row[x + 1] - row[x]);
            out[3][x] += stepping * fabsf(row[x + plan->stride] - row[x]);
        }
    }
}

TXS_INLINE void bound_cue(const float *restrict own, const float *restrict shared, size_t nodes,
                          float *restrict out) {
    for (size_t x = 0; x < nodes; x++)
        out[x] = txs_clamp(own[x] + shared[x], CUE_LIMIT);
}

TXS_INLINE void scale_step(const float *restrict step, float typical, size_t nodes,
                           float *restrict out) {
    for (size_t x = 0; x < nodes; x++)
        out[x] = 0.5f * (txs_log_size(step[x]) - typical);
}

static void describe(const txs_cue_plan *given, const float *fine, const float *coarse,
                     size_t nodes, float *out) {
    const txs_cue_plan plan = *given;
    _Alignas(64) txs_sums pixels[4];
    _Alignas(64) float shared[2][TXS_ROW / 2]; /* by the four pixels of a node */
    weigh_details(&plan, 1, coarse, nodes, shared[0]);
    for (size_t x = 0; x < nodes; x++) {
        shared[0][x] += plan.biases[0];
        shared[1][x] = plan.biases[1];
    }
    for (size_t half = 0; half < 2; half++) {
        describe_pixels(&plan, fine + half * plan.stride, 2 * nodes, pixels);
        for (size_t k = 0; k < 4; k++) {
            _Alignas(64) float sides[2][TXS_ROW / 2];
            txs_deal(pixels[k], nodes, sides[0], sides[1]);
            for (size_t side = 0; side < 2; side++) {
                float *to = out + (4 * k + 2 * half + side) * plan.out_step;
                if (k < 2)
                    bound_cue(sides[side], shared[k], nodes, to);
                else
                    scale_step(sides[side], plan.typical_step, nodes, to);
            }
        }
    }
}

TXS_DEFINE_KERNELS(strip) = {describe};
