#include "kernels/perceptron.h"

#include "kernels/vector.h"

enum { ROWS = TXS_PAIRED_ROWS, VECTORS = 2 }; /* of a block of sums, which fills the registers */

static void zip(const int16_t *in, size_t ahead, txs_block_shape shape, int16_t *out) {
    enum { LINE = 32 };
    for (size_t y = 0; y < shape.rows; y += 2, out += 2 * shape.out_stride) {
        const int16_t *even = in + y * shape.in_stride;
        const int16_t *odd = y + 1 < shape.rows ? even + shape.in_stride : even;
        for (size_t x = 0;;) {
            txs_prefetch(even + x, ahead * sizeof *in, 1);
            txs_prefetch(odd + x, ahead * sizeof *in, 1);
            if (x + LINE > shape.columns) {
                for (; x < shape.columns; x += VEC_WIDTH)
                    ivec_store(out + 2 * x, ivec_zip(even + x, odd + x));
                break;
            }
            TXS_EACH_OF (j, LINE / VEC_WIDTH)
                ivec_store(out + 2 * x, ivec_zip(even + x, odd + x)), x += VEC_WIDTH;
        }
    }
}

/* Steps are in pairs, of which there must be at least one. */
TXS_INLINE void multiply_block(const int16_t *left, size_t row_step, size_t pair_step,
                               const int16_t *right, size_t right_step, size_t pairs,
                               size_t vectors, vec out[ROWS][VECTORS]) {
    ivec sums[ROWS][VECTORS], across[VECTORS];
    TXS_EACH_OF (j, vectors)
        across[j] = ivec_load(right + 2 * j * VEC_WIDTH);
    TXS_EACH_OF (i, ROWS)
        TXS_EACH_OF (j, vectors)
            sums[i][j] = ivec_dot(ivec_splat_pair(left + 2 * i * row_step), across[j]);
    while (--pairs) {
        left += 2 * pair_step, right += 2 * right_step;
        TXS_EACH_OF (j, vectors)
            across[j] = ivec_load(right + 2 * j * VEC_WIDTH);
        TXS_EACH_OF (i, ROWS) {
            ivec factors = ivec_splat_pair(left + 2 * i * row_step);
            TXS_EACH_OF (j, vectors)
                sums[i][j] = ivec_add(sums[i][j], ivec_dot(factors, across[j]));
        }
    }
    TXS_EACH_OF (i, ROWS)
        TXS_EACH_OF (j, vectors)
            out[i][j] = ivec_to_floats(sums[i][j]);
}

static void multiply(const txs_paired_product *given) {
    const txs_paired_product plan = *given;
    vec scale = vec_splat(plan.scale), least = vec_splat(plan.rectify ? 0.0f : -INFINITY);
    for (size_t row = 0; row < plan.rows; row += ROWS)
        for (size_t x = 0; x < plan.columns; x += VECTORS * VEC_WIDTH) {
            vec sums[ROWS][VECTORS];
            multiply_block(plan.left + 2 * row * plan.left_row_step, plan.left_row_step,
                           plan.left_pair_step, plan.right + 2 * x, plan.columns, plan.pairs,
                           VECTORS, sums);
            TXS_EACH_OF (i, ROWS)
                TXS_EACH_OF (j, VECTORS)
                    vec_store(plan.out + (row + i) * plan.columns + x + j * VEC_WIDTH,
                              vec_max(vec_mul(sums[i][j], scale), least));
        }
}

/* The second layer takes the block's units while they are still in registers. */
TXS_INLINE void add_outputs(const txs_layer_plan *plan, size_t unit, size_t x, size_t vectors,
                            vec hidden[ROWS][VECTORS]) {
    TXS_EACH_OF (i, ROWS)
        TXS_EACH_OF (j, vectors)
            hidden[i][j] = vec_rectify(hidden[i][j]);
    const float *second = plan->second + unit * plan->second_step;
    float *out = plan->out + x;
    for (size_t k = 0; k < plan->outputs; k++, out += TXS_ROW_STRIDE) {
        vec sums[VECTORS];
        TXS_EACH_OF (j, vectors)
            sums[j] = unit ? vec_load(out + j * VEC_WIDTH) : vec_splat(plan->second_bias[k]);
        TXS_EACH_OF (i, ROWS) {
            vec weight = vec_splat(second[i * plan->second_step + k]);
            TXS_EACH_OF (j, vectors)
                sums[j] = vec_add_product(sums[j], weight, hidden[i][j]);
        }
        TXS_EACH_OF (j, vectors)
            vec_store(out + j * VEC_WIDTH, sums[j]);
    }
}

TXS_INLINE void run_block(const txs_layer_plan *plan, size_t unit, size_t x, size_t vectors) {
    vec sums[ROWS][VECTORS];
    multiply_block(plan->weights + 2 * unit, 1, plan->units, plan->inputs + 2 * x, TXS_ROW_STRIDE,
                   plan->pairs, vectors, sums);
    size_t first = unit * TXS_ROW_STRIDE + x;
    TXS_EACH_OF (i, ROWS)
        TXS_EACH_OF (j, vectors)
            sums[i][j] = vec_mul(sums[i][j], vec_splat(plan->scales[unit + i]));
    if (plan->above.before) {
        const float *before = plan->above.before + first, *after = plan->above.after + first;
        vec share = vec_splat(plan->above.share), rest = vec_splat(1.0f - plan->above.share);
        TXS_EACH_OF (i, ROWS)
            TXS_EACH_OF (j, vectors) {
                size_t at = i * TXS_ROW_STRIDE + j * VEC_WIDTH;
                sums[i][j] = vec_add_product(sums[i][j], rest, vec_load(before + at));
                sums[i][j] = vec_add_product(sums[i][j], share, vec_load(after + at));
            }
    } else
        TXS_EACH_OF (i, ROWS)
            TXS_EACH_OF (j, vectors)
                sums[i][j] = vec_add(sums[i][j], vec_splat(plan->biases[unit + i]));
    if (plan->outputs)
        add_outputs(plan, unit, x, vectors, sums);
    else
        TXS_EACH_OF (i, ROWS)
            TXS_EACH_OF (j, vectors)
                vec_store(plan->out + first + i * TXS_ROW_STRIDE + j * VEC_WIDTH, sums[i][j]);
}

static void run_layers(const txs_layer_plan *given) {
    const txs_layer_plan plan = *given;
    for (size_t unit = 0; unit < plan.units; unit += ROWS) {
        size_t x = 0;
        for (; x + VECTORS * VEC_WIDTH <= plan.columns; x += VECTORS * VEC_WIDTH)
            run_block(&plan, unit, x, VECTORS);
        if (x < plan.columns)
            run_block(&plan, unit, x, 1);
    }
}

TXS_INLINE void add_noise_run(const float *in, const float *gains, const float *noise,
                              const float *deviations, size_t first, int16_t *out) {
    vec noisy[VECTORS];
    TXS_EACH_OF (j, VECTORS) {
        size_t i = first + j * VEC_WIDTH;
        noisy[j] = vec_add_product(vec_mul(vec_load(in + i), vec_load(gains + i)),
                                   vec_load(noise + i), vec_load(deviations + i));
    }
    vec_store_rounded(out + first, noisy[0], noisy[1]);
}

static void add_noise(const float *in, const float *later, const float *gains, const float *noise,
                      const float *deviations, size_t count, int16_t *out) {
    enum { RUN = VECTORS * VEC_WIDTH };
    size_t last = count - RUN; /* this run may overlap the one before */
    for (size_t first = 0; first < last; first += RUN) {
        TXS_PREFETCH(later + first);
        add_noise_run(in, gains, noise, deviations, first, out);
    }
    TXS_PREFETCH(later + count - 1);
    add_noise_run(in, gains, noise, deviations, last, out);
}

TXS_DEFINE_KERNELS(perceptron) = {zip, multiply, run_layers, add_noise};
