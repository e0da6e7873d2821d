/* Times the hot kernels at each CPU level, on data of their usual size, and sets each beside the
 * limits of this core. The arithmetic limit is the rate of independent multiplies and adds; the
 * memory limit is the rate of a copy within the first-level cache. A kernel's operations and bytes
 * are counted from its source, each input and output once. Its least time is the larger of
 * operations / arithmetic limit and bytes / memory limit. */
#include "stopwatch.h"

#include <math.h>
#include <stdio.h>

#include "kernels/filter.h"
#include "kernels/fusion.h"
#include "kernels/histogram.h"
#include "kernels/narrow_band.h"
#include "kernels/perceptron.h"
#include "kernels/pixels.h"
#include "kernels/points.h"
#include "linalg/matrix.h"

enum { ROOM = 1 << 15, REPEATS = 50, COPIED = 2000, STRIDE = 176, LEVELS = TEXSEG_CPU_AVX512 + 1 };

static _Alignas(64) float in[ROOM], weights[ROOM], out[ROOM];
static _Alignas(64) int16_t words[ROOM], more_words[ROOM];
static _Alignas(64) txs_template placements;
static float *const row = in + 8 * STRIDE;

static void multiply(const txs_call *call) {
    txs_multiply(TXS_KERNELS(call, dense), in, weights, 32, 48, 48, out);
}

static void multiply_pairs(const txs_call *call) {
    TXS_KERNELS(call, perceptron)
        ->multiply(&(txs_paired_product){32, 112, 16, words, 112, 1, more_words, 1.0f, true, out});
}

/* The finest level of an RGB image with four classes. */
static void run_layers(const txs_call *call) {
    TXS_KERNELS(call, perceptron)
        ->run_layers(&(txs_layer_plan){16,
                                       4,
                                       256,
                                       words,
                                       more_words,
                                       weights,
                                       weights,
                                       {in, in + 16 * TXS_ROW_STRIDE, 0.25f},
                                       4,
                                       8,
                                       weights,
                                       weights,
                                       out});
}

static void zip(const txs_call *call) {
    TXS_KERNELS(call, perceptron)
        ->zip(words, 0, (txs_block_shape){8, 256, 520, TXS_ROW_STRIDE}, more_words);
}

static void add_noise(const txs_call *call) {
    for (size_t i = 0; i < 8; i++)
        TXS_KERNELS(call, perceptron)
            ->add_noise(in + i * 224, in, weights, weights + 256 + i, weights + 512, 224,
                        words + i * 232);
}

static void pack(const txs_call *call) {
    TXS_KERNELS(call, planes)->pack(in, TXS_ONE, (txs_block_shape){32, 128, 136, 136}, words);
}

static void softmax(const txs_call *call) {
    TXS_KERNELS(call, fusion)->softmax(in, 4, 256, out, 256, (uint8_t *)words);
}

static void apply_gates(const txs_call *call) {
    TXS_KERNELS(call, fusion)
        ->apply_gates((txs_blend){in, in + 4 * TXS_ROW_STRIDE, 0.25f}, (uint8_t *)words,
                      (uint16_t *)more_words, 1, 256, out);
}

static void depthwise_3x3(const txs_call *call) {
    const float *rows[9];
    for (size_t k = 0; k < 9; k++)
        rows[k] = in + (k / 3 * 72 + k % 3) * 48;
    TXS_KERNELS(call, dense)->depthwise_3x3(rows, 32, 48, weights, out);
}

static void narrow_band_inputs(const txs_call *call) {
    txs_lda_plan plan = {3, 4 * STRIDE, STRIDE, {weights, weights}, .out_step = 80};
    TXS_KERNELS(call, narrow_band)->node_inputs(&plan, row, row, 16, out);
}

static void derivatives(const txs_call *call) {
    TXS_KERNELS(call, texture_features)->derivatives(row, STRIDE, TXS_ROW, (txs_sums *)out);
}

static void envelopes(const txs_call *call) {
    TXS_KERNELS(call, texture_features)
        ->envelopes((txs_quadrature *)weights, row, STRIDE, 64, (txs_sums *)out);
}

static void downsample(const txs_call *call) {
    const float *rows[] = {in, in + STRIDE, in + 2 * STRIDE, in + 3 * STRIDE};
    TXS_KERNELS(call, texture_features)->downsample(rows, 80, out + 80, out);
}

static void pool(const txs_call *call) {
    TXS_KERNELS(call, texture_features)
        ->pool((txs_sums *)out, TXS_DERIVATIVES, 8, 16, 1.0f, out + ROOM / 2, 96);
}

static void read_rgb(const txs_call *call) {
    TXS_KERNELS(call, pixels)
        ->to_floats[TEXSEG_UINT8]((char *)in, 3, 160, &(txs_scale){1, 1, 0}, out);
}

static void filter(const txs_call *call) {
    const float *rows[16];
    for (size_t k = 0; k < 16; k++)
        rows[k] = in + k * 272;
    TXS_KERNELS(call, filter)->convolve[TXS_EVEN](rows, weights, 16, 256, out);
}

static void distances(const txs_call *call) {
    TXS_KERNELS(call, points)->distances(in, 272, 14, 256, weights, 1, out);
}

static void chi_squared(const txs_call *call) {
    TXS_KERNELS(call, histogram)->chi_squared(in, 96, 64, weights, 1.0f, out);
}

static void match(const txs_call *call) {
    TXS_KERNELS(call, histogram)->match(&placements, placements.values[0], TXS_LANES);
}

/* Two operations on 16 bits count as one. */
static const struct {
    const char *name;
    void (*run)(const txs_call *);
    double operations, bytes;
} kernels[] = {
    {"Matrix product", multiply, 2 * 32 * 48 * 48, 4 * 48 * (32 + 48 + 32)},
    {"16-bit product", multiply_pairs, 32 * 16 * (2 * 112 + 2), 4 * (112 * (32 + 16) + 32 * 16)},
    {"Perceptron", run_layers, 256 * 16 * (7 + 2 + 4 + 1 + 2 * 4), 4 * 256 * (4 + 2 * 16 + 4)},
    {"Pairing", zip, 4 * 256, 2 * 2 * 8 * 256},
    {"Input noise", add_noise, 8 * 224 * 5.5, 8 * 224 * (4 * 4 + 2)},
    {"Packing", pack, 32 * 128 * 3.5, 6 * 32 * 128},
    {"Softmax", softmax, 256 * (4 * 23 + 19), 256 * 4 * (4 + 4 + 1)},
    {"Gates", apply_gates, 256 * 33, 256 * (8 * 4 + 1 + 2 + 4)},
    {"3 x 3 stencil", depthwise_3x3, 17 * 32 * 48, 4 * 48 * (3 * 34 + 9 + 32)},
    {"Strip cues", narrow_band_inputs, 80 * (118 + 2 * 29) + 64 * (32 + 2 * 12 + 20),
     4 * (3 * 190 + 256)},
    {"Details", derivatives, 106 * TXS_ROW, 4 * TXS_ROW * (3 + 2 * TXS_DERIVATIVES)},
    {"Envelopes", envelopes, 36 * 136 + 3 * 58 * 64, 4 * (8 * 136 + 2 * 6 * 64)},
    {"Shrinking", downsample, 4 * 160 + 5 * 80, 4 * (4 * 160 + 80)},
    {"Pooling", pool, TXS_DERIVATIVES * TXS_ROW, 4 * TXS_DERIVATIVES * (2 * TXS_ROW + 16)},
    {"Reading 8-bit RGB", read_rgb, 3 * 160, 7 * 160},
    {"Separable filter", filter, 23 * 256, 4 * 17 * 256},
    {"Point distances", distances, 3 * 14 * 256, 4 * 15 * 256},
    {"χ²", chi_squared, 6.5 * 96 * 64, 4 * 96 * 65},
    {"Template match", match, 17 * TXS_TEMPLATE_SIZE, sizeof placements},
};

/* Six chains of products and six of sums, which is enough to hide their latency. */
#define CHAINS(name, bytes, level)                                                                 \
    __attribute__((target(level), noinline)) static double name(void) {                            \
        typedef float vector __attribute__((vector_size(bytes)));                                  \
        vector chains[12], one = (vector){0} + weights[0];                                         \
        for (size_t k = 0; k < 12; k++)                                                            \
            chains[k] = one + (float)k;                                                            \
        for (size_t step = 0; step < 64 * REPEATS; step++)                                         \
            for (size_t k = 0; k < 12; k++)                                                        \
                chains[k] = k % 2 ? chains[k] * one : chains[k] + one;                             \
        memcpy(out, chains, sizeof chains);                                                        \
        return 64.0 * REPEATS * 12 * bytes / 4;                                                    \
    }
CHAINS(chains_baseline, 16, "sse2")
CHAINS(chains_avx2, 32, "avx2")
CHAINS(chains_avx512, 64, "avx512f")

int main(void) {
    for (size_t i = 0; i < ROOM; i++)
        in[i] = weights[i] = 1.0f + (float)(i % 7);
    texseg_context *context = texseg_context_create(NULL);
    size_t best = texseg_context_cap_cpu(context, TEXSEG_CPU_AVX512);
    double (*const chains[LEVELS])(void) = {chains_baseline, chains_avx2, chains_avx512};
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    double ms = 0.0, operations = 0.0;
    BEST_MS(ms, operations = chains[best]());
    double arithmetic = operations / ms / 1e6; /* in a nanosecond */
    BEST_MS(ms, for (size_t i = 0; i < REPEATS; i++) copy(out, in + 128, COPIED));
    double memory = 2.0 * COPIED * REPEATS / ms / 1e6;
    printf("Limits: %.0f operations and %.0f bytes a nanosecond\n\n", arithmetic, memory);
    puts("| Kernel | Operations | Bytes | Least ns | ns | Ratio | Gain over SSE2 "
         "|\n|---|---|---|---|---|---|---|");
    for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++) {
        double ns[LEVELS];
        for (size_t level = 0; level <= best; level++) {
            txs_call call = {.cpu = (texseg_cpu_level)level};
            BEST_MS(ms, for (size_t i = 0; i < REPEATS; i++) kernels[k].run(&call));
            ns[level] = 1e6 * ms / REPEATS;
        }
        double least = fmax(kernels[k].operations / arithmetic, kernels[k].bytes / memory);
        printf("| %s | %.0f | %.0f | %.0f | %.0f | %.1f |", kernels[k].name, kernels[k].operations,
               kernels[k].bytes, least, ns[best], ns[best] / least);
        for (size_t level = 1; level <= best; level++)
            printf(" %s %.1f", level == TEXSEG_CPU_AVX2 ? "AVX2" : "AVX-512", ns[0] / ns[level]);
        puts(" |");
    }
    texseg_context_destroy(context);
    return 0;
}
