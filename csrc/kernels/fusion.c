#include "kernels/fusion.h"

#include <math.h>

#include "runtime/elementary.h"

#define MIN_LOGIT -40.0f /* below the best: keeps the exponentials from going subnormal */

static float larger(float a, float b) {
    return a > b ? a : b;
}

static float smaller(float a, float b) {
    return a < b ? a : b;
}

/* e^x for x from MIN_LOGIT to 0, to 0.4%, which is finer than a stored surprisal. The integer that
 * is x in a float's exponent field gives 2^n (1 + f) for 2^(n + f), and a parabola bends that to
 * fit. Schraudolph, A fast, compact approximation of the exponential function, 1999. */
static float rough_exp(float x) {
    int32_t bits = (int32_t)(x * (0x1p23f * 1.44269504f)) + 0x3f800000;
    float fraction = (float)(bits & 0x7fffff) * 0x1p-23f, linear;
    memcpy(&linear, &bits, sizeof linear);
    return linear * (1.0f - fraction * (1.0f - fraction) * (0.2985f - 0.1349f * fraction));
}

static void softmax(const float *restrict logits, size_t classes, size_t count,
                    float *restrict chances, size_t out_stride, uint8_t *restrict out) {
    float top[TXS_STRIP_WIDTH], totals[TXS_STRIP_WIDTH];
    for (size_t x = 0; x < count; x++)
        top[x] = larger(logits[TXS_ROW_STRIDE + x], logits[x]), totals[x] = 0.0f;
    for (size_t k = 2; k < classes; k++)
        for (size_t x = 0; x < count; x++)
            top[x] = larger(logits[k * TXS_ROW_STRIDE + x], top[x]);
    for (size_t k = 0; k < classes; k++)
        for (size_t x = 0, at = k * TXS_ROW_STRIDE; x < count; x++)
            totals[x] += chances[at + x] = rough_exp(larger(logits[at + x] - top[x], MIN_LOGIT));
    for (size_t x = 0; x < count; x++) {
        top[x] += txs_fast_log(totals[x]) + 0.5f * TXS_SURPRISAL_UNIT; /* so as to round */
        totals[x] = 1.0f / totals[x];
    }
    for (size_t k = 0; k < classes; k++) {
        const float *own = logits + k * TXS_ROW_STRIDE;
        for (size_t x = 0; x < count; x++)
            out[k * out_stride + x] =
                (uint8_t)(int32_t)smaller((top[x] - own[x]) / TXS_SURPRISAL_UNIT, 255.0f);
        for (size_t x = 0; x < count; x++)
            chances[k * TXS_ROW_STRIDE + x] *= totals[x];
    }
}

static void add_votes(const float *restrict p, const uint16_t *restrict labels, uint16_t id,
                      size_t count, size_t stride, float *restrict sums) {
    for (size_t x = 0; x < count; x++)
        sums[x] += p[x];
    for (size_t x = 0; x < count; x++) {
        float own = p[x], vote = labels[x] == id;
        sums[stride + x] += labels[x] ? vote : own;
    }
}

static void apply_gates(txs_blend gates, const uint8_t *restrict surprisals,
                        const uint16_t *restrict labels, uint16_t id, size_t count,
                        float *restrict logits) {
    float log_p[TXS_STRIP_WIDTH], rest = 1.0f - gates.share;
    for (size_t x = 0; x < count; x++)
        log_p[x] = -TXS_SURPRISAL_UNIT * (float)surprisals[x];
    for (size_t x = 0; x < count; x++)
        logits[x] = (float)(labels[x] == id);
    for (size_t x = 0; x < count; x++) {
        float p = rough_exp(log_p[x]), sums[2];
        for (size_t side = 0; side < 2; side++) {
            const float *g = (side ? gates.after : gates.before) + x;
            sums[side] = (g[TXS_GATE_BIAS * TXS_ROW_STRIDE] +
                          g[TXS_GATE_REGION * TXS_ROW_STRIDE] * logits[x]) +
                         (g[TXS_GATE_LOG_PIXEL * TXS_ROW_STRIDE] * log_p[x] +
                          g[TXS_GATE_PIXEL * TXS_ROW_STRIDE] * p);
        }
        logits[x] = rest * sums[0] + gates.share * sums[1];
    }
}

static void compete(const float *restrict logits, uint16_t id, bool first, size_t count,
                    txs_contest contest) {
    float *restrict best = contest.best, *restrict total = contest.total,
                    *restrict ids = contest.ids;
    float own = id;
    if (first) {
        for (size_t x = 0; x < count; x++)
            best[x] = logits[x], ids[x] = own;
        for (size_t x = 0; total && x < count; x++)
            total[x] = 1.0f;
        return;
    }
    for (size_t x = 0; total && x < count; x++) {
        float lesser = txs_fast_exp(larger(-fabsf(logits[x] - best[x]), MIN_LOGIT));
        float lost = total[x] * lesser + 1.0f, kept = total[x] + lesser;
        total[x] = logits[x] > best[x] ? lost : kept;
    }
    for (size_t x = 0; x < count; x++) {
        float old = ids[x], wins = (float)(logits[x] > best[x]);
        ids[x] = old + wins * (own - old);
        best[x] = larger(logits[x], best[x]);
    }
}

static void write_ids(const float *restrict ids, size_t count, uint16_t *restrict labels) {
    for (size_t x = 0; x < count; x++)
        labels[x] = (uint16_t)(int32_t)ids[x];
}

static void normalise(txs_contest contest, size_t classes, size_t count, float *restrict work,
                      float *restrict values) {
    for (size_t k = 0; k < classes; k++)
        for (size_t x = 0; x < count; x++)
            work[k * count + x] =
                txs_fast_exp(larger(values[k * count + x] - contest.best[x], MIN_LOGIT)) *
                (1.0f / contest.total[x]);
    for (size_t k = 0; k < classes; k++)
        for (size_t x = 0; x < count; x++)
            values[x * classes + k] = work[k * count + x];
}

static void relax(const float *restrict before, const float *restrict guide_before,
                  const float *restrict guide, float per_node, float per_level, size_t count,
                  float *restrict distances) {
    float diagonal = 1.4142135f * per_node;
    for (size_t x = 0; x < count; x++) {
        float left =
            (before - 1)[x] + diagonal + per_level * fabsf((guide_before - 1)[x] - guide[x]);
        float right =
            (before + 1)[x] + diagonal + per_level * fabsf((guide_before + 1)[x] - guide[x]);
        float straight = before[x] + per_node + per_level * fabsf(guide_before[x] - guide[x]);
        distances[x] = smaller(smaller(left, right), smaller(straight, distances[x]));
    }
}

TXS_DEFINE_KERNELS(fusion) = {softmax,   add_votes, apply_gates, compete,
                              write_ids, normalise, relax};
