/* The row kernels behind papers/histogram/, whose files give the formulas and the cost. */
#include "kernels/histogram.h"

#include <math.h>
#include <string.h>

/* A choice by arithmetic. Written with ?:, it becomes a conditional store, which stays scalar. */
TXS_INLINE uint16_t choose(int condition, uint16_t chosen, uint16_t otherwise) {
    return (uint16_t)(otherwise ^ ((otherwise ^ chosen) & -condition));
}

/* The edges are taken in fives, each five in one pass that vectorises along the row. */
static void bin(const float *restrict values, size_t count, const float *edges, size_t n_edges,
                uint8_t *restrict codes) {
    memset(codes, 0, count);
    for (size_t first = 0; first < n_edges; first += 5) {
        float five[5];
        for (size_t k = 0; k < 5; k++)
            five[k] = first + k < n_edges ? edges[first + k] : INFINITY;
        for (size_t x = 0; x < count; x++) {
            int32_t above = 0;
            for (size_t k = 0; k < 5; k++)
                above += values[x] > five[k];
            codes[x] += (uint8_t)above;
        }
    }
}

static void move_columns(txs_counts *restrict columns, size_t count, const uint8_t *entering,
                         const uint8_t *leaving, const txs_counts *restrict units) {
    for (size_t x = 0; x < count; x++) {
        const uint16_t *plus = units[entering[x]], *minus = units[leaving[x]];
        TXS_EACH_LANE (lane)
            columns[x][lane] += (uint16_t)(plus[lane] - minus[lane]);
    }
}

/* Packs each window's counts. A whole vector is stored, and the next window overwrites its tail. */
TXS_INLINE void slide(const txs_counts *columns, size_t window, size_t stride, size_t count,
                      size_t bins, const float *out, size_t step, uint16_t *restrict packed) {
    uint16_t sums[TXS_LANES] = {0};
    for (size_t x = 0; x < window; x++)
        TXS_EACH_LANE (lane)
            packed[lane] = sums[lane] += columns[x][lane];
    for (size_t i = 1; i < count; i++) {
        TXS_PREFETCH(out + i * step); /* the output arrives while the sums are made */
        for (size_t x = 0; x < stride; x++, columns++)
            TXS_EACH_LANE (lane)
                packed[i * bins + lane] = sums[lane] +=
                    (uint16_t)(columns[window][lane] - columns[0][lane]);
    }
}

static inline void scale_counts(const uint16_t *counts, size_t count, float scale,
                                float *restrict out) {
    /* Stores that straddle cache lines would set the pace of a long run. */
    size_t k = 0;
    for (; count > 64 && k < 16 && (uintptr_t)(out + k) % 64; k++)
        out[k] = (float)counts[k] * scale;
    for (; k < count; k++)
        out[k] = (float)counts[k] * scale;
}

static void sum_windows(const txs_counts *columns, size_t window, size_t stride, size_t count,
                        const float *scales, size_t bins, size_t step, float *restrict out) {
    uint16_t packed[TXS_MAX_WINDOWS * TXS_LANES];
    if (stride == 1)
        slide(columns, window, 1, count, bins, out, step, packed);
    else
        slide(columns, window, stride, count, bins, out, step, packed);
    /* Away from edges the scale stays the same, and packed windows convert in one long run. */
    for (size_t i = 0, end; i < count; i = end) {
        end = i + 1;
        while (step == bins && end + 8 <= count &&
               !memcmp(scales + end - 1, scales + end, 8 * sizeof *scales))
            end += 8;
        if (step == bins && end == i + 1 && (count - i) * bins >= TXS_LANES)
            scale_counts(packed + i * bins, TXS_LANES, scales[i],
                         out + i * step); /* as in `slide` */
        else
            scale_counts(packed + i * bins, (end - i) * bins, scales[i], out + i * step);
    }
}

#define MIN_BIN_SUM 1e-9f /* added to a + b, so that two empty bins give 0 */

static void chi_squared(const float *histograms, size_t length, size_t count, const float *feature,
                        float scale, float *restrict out) {
    for (size_t i = 0; i < count; i++, histograms += length) {
        /* Two fractions share one division, the slowest step. */
        float lanes[TXS_LANES / 2] = {0.0f};
        for (size_t k = 0; k < length; k += TXS_LANES)
            TXS_EACH_OF (lane, TXS_LANES / 2) {
                size_t a = k + lane, b = a + TXS_LANES / 2;
                float step_a = histograms[a] - feature[a],
                      sum_a = histograms[a] + feature[a] + MIN_BIN_SUM;
                float step_b = histograms[b] - feature[b],
                      sum_b = histograms[b] + feature[b] + MIN_BIN_SUM;
                lanes[lane] +=
                    (step_a * step_a * sum_b + step_b * step_b * sum_a) / (sum_a * sum_b);
            }
        out[i] = scale * (((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) +
                          ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7])));
    }
}

#define MIN_DISTANCE 1e-4f /* χ², added to a distance that divides */
/* Of the likelihood, past the limit. Not 0, so that where no region fits the nearest leads. */
#define PAST_LIMIT 1e-3f

static void likelihoods(const float *distances, size_t count, float gain, float limit,
                        float *restrict out, float *restrict totals) {
    for (size_t x = 0; x < count; x++) {
        float distance = distances[x] + MIN_DISTANCE;
        out[x] = (distance <= limit ? gain : PAST_LIMIT * gain) / (distance * distance);
        totals[x] += out[x];
    }
}

static void vote(const uint16_t *const *rows, uint16_t label, const float *own, const float *scales,
                 float weight, size_t count, uint16_t *restrict spare, float *restrict best,
                 uint16_t *restrict winners) {
    const uint16_t *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3], *e = rows[4];
    for (size_t x = 0; x < count + TXS_NEIGHBOURHOOD - 1; x++)
        spare[x] = (uint16_t)((a[x] == label) + (b[x] == label) + (c[x] == label) +
                              (d[x] == label) + (e[x] == label));
    for (size_t x = 0; x < count; x++) {
        uint16_t votes =
            (uint16_t)(spare[x] + spare[x + 1] + spare[x + 2] + spare[x + 3] + spare[x + 4]);
        float score = own[x] * scales[x] + weight * (float)votes, old = best[x];
        winners[x] = choose(score > old, label, winners[x]);
        best[x] = old > score ? old : score;
    }
}

/* |t - p|² = |t|² - 2 t·p + |p|². The parts wrap round, but the whole fits. */
static uint16_t match(const txs_template *placements, const uint16_t *patch, size_t length) {
    enum { WIDTH = 8 * TXS_LANES };
    uint16_t factors[TXS_LANES], own = 0, least[TXS_LANES];
    for (size_t k = 0; k < length; k++) {
        factors[k] = (uint16_t)(2 * patch[k]);
        own += (uint16_t)(patch[k] * patch[k]);
    }
    TXS_EACH_LANE (lane)
        least[lane] = UINT16_MAX;
    for (size_t first = 0; first < TXS_TEMPLATE_SIZE; first += WIDTH) {
        uint16_t sums[8][TXS_LANES];
        for (size_t group = 0; group < 8; group++)
            TXS_EACH_LANE (lane)
                sums[group][lane] =
                    (uint16_t)(placements->values[length][first + group * TXS_LANES + lane] + own);
        for (size_t k = 0; k < length; k++)
            for (size_t group = 0; group < 8; group++)
                TXS_EACH_LANE (lane)
                    sums[group][lane] -=
                        (uint16_t)(factors[k] *
                                   placements->values[k][first + group * TXS_LANES + lane]);
        for (size_t group = 0; group < 8; group++)
            TXS_EACH_LANE (lane)
                least[lane] = sums[group][lane] < least[lane] ? sums[group][lane] : least[lane];
    }
    uint16_t result = UINT16_MAX;
    TXS_EACH_LANE (lane)
        result = least[lane] < result ? least[lane] : result;
    return result;
}

static void rank(const float *restrict scores, size_t count, uint16_t label, float *restrict best,
                 float *restrict second, uint16_t *restrict winners) {
    for (size_t x = 0; x < count; x++) {
        float score = scores[x], old = best[x], next = second[x], loser = score < old ? score : old;
        winners[x] = choose(score > old, label, winners[x]);
        best[x] = old > score ? old : score;
        second[x] = next > loser ? next : loser;
    }
}

static void lead(const float *scores, const float *best, const float *second, size_t count,
                 float *restrict out) {
    for (size_t x = 0; x < count; x++) {
        float first = best[x], next = second[x];
        float margin = scores[x] - (scores[x] == first ? next : first);
        margin = margin > -1.0f ? margin : -1.0f;
        out[x] = margin < 1.0f ? margin : 1.0f;
    }
}

TXS_DEFINE_KERNELS(histogram) = {bin,  move_columns, sum_windows, chi_squared, likelihoods,
                                 vote, match,        rank,        lead};
