/* Projects each pixel's pointwise features on two discriminants as they are computed, so that they
 * are never stored. The four pixels of a node share their features of octave 1.
 *
 * Cost: about 200 operations a pixel.
 */
#include "kernels/narrow_band.h"

#include "kernels/deinterleave.h"
#include "kernels/derivatives.h"
#include "runtime/elementary.h"

/* The classes' means project within ±1. This bounds the say of a wild pixel. */
#define LDA_LIMIT 4.0f

/* Of a step's log magnitude, so that it spans about as much as the other inputs. */
#define STEP_GAIN 0.5f

enum { STEPPING_CHANNELS = 3 }; /* whose steps are summed: the most that training saw */

TXS_INLINE float project(const float *weights, const float *values, size_t count) {
    float sum = weights[0] * values[0];
    for (size_t k = 1; k < count; k++)
        sum += weights[k] * values[k];
    return sum;
}

static const float *chroma_weights(const txs_lda_plan *plan, size_t lda, size_t channel) {
    return plan->weights[lda] + TXS_POINTWISE_LUMINANCE + (channel - 1) * TXS_POINTWISE_CHROMA;
}

/* Writes the part of the first discriminant that comes from one octave's derivatives. */
TXS_INLINE void project_derivatives(const txs_lda_plan *plan, size_t octave,
                                    const float *restrict row, size_t count, float *restrict out) {
    size_t stride = plan->stride >> octave;
    float values[TXS_DERIVATIVES];
    for (size_t x = 0; x < count; x++) {
        txs_derivatives_at(row, stride, x, values);
        out[x] = project(plan->weights[0] + TXS_INTENSITIES + octave * TXS_DERIVATIVES, values,
                         TXS_DERIVATIVES);
    }
    for (size_t channel = 1; channel < plan->channels; channel++) {
        const float *weights =
            chroma_weights(plan, 0, channel) + 1 + octave * TXS_CHROMA_DERIVATIVES;
        for (size_t x = 0; x < count; x++) {
            txs_chroma_derivatives_at(row + channel * plan->channel_step, stride, x, values);
            out[x] += project(weights, values, TXS_CHROMA_DERIVATIVES);
        }
    }
}

/* Writes a row for each kind of input: the two discriminants, and the steps across and down. */
TXS_INLINE void pixel_inputs(const txs_lda_plan *plan, const float *restrict row, size_t count,
                             txs_sums *restrict out) {
    project_derivatives(plan, 0, row, count, out[0]);
    for (size_t x = 0; x < count; x++) {
        float intensities[TXS_INTENSITIES];
        txs_intensities_of(row[x], intensities);
        out[0][x] += project(plan->weights[0], intensities, TXS_INTENSITIES);
        out[1][x] = project(plan->weights[1], intensities, TXS_INTENSITIES);
        out[2][x] = fabsf(row[x + 1] - row[x]);
        out[3][x] = fabsf(row[x + plan->stride] - row[x]);
    }
    for (size_t channel = 1; channel < plan->channels; channel++) {
        row += plan->channel_step;
        float first = *chroma_weights(plan, 0, channel), second = *chroma_weights(plan, 1, channel);
        float stepping = channel < STEPPING_CHANNELS;
        for (size_t x = 0; x < count; x++) {
            out[0][x] += first * row[x];
            out[1][x] += second * row[x];
            out[2][x] += stepping * fabsf(row[x + 1] - row[x]);
            out[3][x] += stepping * fabsf(row[x + plan->stride] - row[x]);
        }
    }
}

TXS_INLINE void clamp_projection(const float *restrict own, const float *restrict shared,
                                 size_t nodes, float *restrict out) {
    for (size_t x = 0; x < nodes; x++)
        out[x] = txs_clamp(own[x] + shared[x], LDA_LIMIT);
}

TXS_INLINE void scale_step(const float *restrict step, float typical, size_t nodes,
                           float *restrict out) {
    for (size_t x = 0; x < nodes; x++)
        out[x] = STEP_GAIN * (txs_log_magnitude(step[x]) - typical);
}

static void node_inputs(const txs_lda_plan *given, const float *fine, const float *coarse,
                        size_t nodes, float *out) {
    const txs_lda_plan plan = *given;
    _Alignas(64) txs_sums pixels[4];
    _Alignas(64) float shared[2][TXS_ROW / 2]; /* by the four pixels of a node */
    project_derivatives(&plan, 1, coarse, nodes, shared[0]);
    for (size_t x = 0; x < nodes; x++) {
        shared[0][x] += plan.biases[0];
        shared[1][x] = plan.biases[1];
    }
    for (size_t half = 0; half < 2; half++) {
        pixel_inputs(&plan, fine + half * plan.stride, 2 * nodes, pixels);
        for (size_t k = 0; k < 4; k++) {
            _Alignas(64) float sides[2][TXS_ROW / 2];
            txs_deinterleave(pixels[k], nodes, sides[0], sides[1]);
            for (size_t side = 0; side < 2; side++) {
                static const size_t inputs[4] = {TXS_IN_LDA, TXS_IN_INTENSITY_LDA,
                                                 TXS_IN_STEP_ACROSS, TXS_IN_STEP_DOWN};
                float *to = out + (inputs[k] + 2 * half + side) * plan.out_step;
                if (k < 2)
                    clamp_projection(sides[side], shared[k], nodes, to);
                else
                    scale_step(sides[side], plan.typical_step, nodes, to);
            }
        }
    }
}

TXS_DEFINE_KERNELS(narrow_band) = {node_inputs};
