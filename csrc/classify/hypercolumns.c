/* The first layer is linear, and so is interpolation. So each grid is multiplied by its rows of the
 * weights at its own size, and the products are summed down the pyramid. A feature of level l then
 * costs a pixel 1 / 4^l of what one of level 0 does.
 *
 * Those products are of 16-bit integers. Each unit's weights at each level get the finest step at
 * which no sum can overflow 32 bits.
 *
 * Reference: Hariharan, Arbeláez, Girshick and Malik, Hypercolumns for object segmentation and
 * fine-grained localization, CVPR 2015.
 * Cost: hidden x (features + outputs) products for each node of each grid.
 */
#include "classify/hypercolumns.h"

void txs_sample_hypercolumn(const txs_grid *grids, size_t n_grids, size_t y, size_t x,
                            float *restrict out) {
    enum { RUN = 64 };
    for (const txs_grid *grid = grids; grid < grids + n_grids; grid++) {
        size_t level = txs_grid_level(grid);
        txs_bracket ys = txs_bracket_of((ptrdiff_t)y, level, grid->shape[TXS_Y]);
        txs_bracket xs = txs_bracket_of((ptrdiff_t)x, level, grid->shape[TXS_X]);
        const int16_t *in =
            (const int16_t *)grid->values + txs_node_offset(grid, ys.before, xs.before);
        ptrdiff_t down = txs_node_offset(grid, ys.after - ys.before, 0),
                  step = grid->feature_stride;
        float upper = grid->quantum * (1.0f - ys.share), lower = grid->quantum * ys.share;
        float a = upper * (1.0f - xs.share), b = upper * xs.share, c = lower * (1.0f - xs.share),
              d = lower * xs.share;
        for (size_t first = 0; first < grid->n_features; first += RUN) {
            /* A node is fetched with the next, which at the end of a row is padding of no weight.
             */
            size_t count = txs_min(RUN, grid->n_features - first);
            int16_t above[RUN][2], below[RUN][2];
            for (size_t f = 0; f < count; f++, in += step) {
                memcpy(above[f], in, sizeof above[f]);
                memcpy(below[f], in + down, sizeof below[f]);
            }
            for (size_t f = 0; f < count; f++)
                *out++ = (a * above[f][0] + b * above[f][1]) + (c * below[f][0] + d * below[f][1]);
        }
    }
}

#define MAX_WEIGHT 32000.0f  /* in steps, */
#define MAX_WEIGHTS 65535.0f /* and the most for a unit's together, since inputs reach 2^15 */
#define MIN_WEIGHT 1e-20f

static size_t count_pairs(const txs_grid *grid) {
    return txs_ceil_div(grid->n_features, 2);
}

/* Allocates a level's weights, as floats: [2 * pairs][hidden], with zeros for the padding. */
static float *gather_weights(txs_call *call, const txs_hypercolumn_pass *pass, size_t level,
                             size_t pairs) {
    size_t hidden = pass->mlp.hidden;
    float *all = TXS_ZEROS(call, float, 2 * pairs * hidden), *out = all;
    const float *in = pass->mlp.first;
    for (const txs_grid *grid = pass->grids; all && grid < pass->grids + pass->n_grids;
         in += grid++->n_features * hidden)
        if (txs_grid_level(grid) == level) {
            for (size_t i = 0; i < grid->n_features * hidden; i++)
                out[i] = in[i] * grid->quantum;
            out += 2 * count_pairs(grid) * hidden;
        }
    return all;
}

static txs_level_weights quantise_level(txs_call *call, const txs_hypercolumn_pass *pass,
                                        size_t level) {
    size_t pairs = 0, hidden = pass->mlp.hidden;
    for (size_t i = 0; i < pass->n_grids; i++)
        pairs += txs_grid_level(&pass->grids[i]) == level ? count_pairs(&pass->grids[i]) : 0;
    pairs = txs_max(pairs, 1); /* a level without grids adds nothing */
    int16_t *weights = TXS_NEW(call, int16_t, 2 * pairs * hidden);
    float *scales = TXS_NEW(call, float, hidden), *exact = gather_weights(call, pass, level, pairs);
    for (size_t unit = 0; txs_ok(call) && unit < hidden; unit++) {
        float largest = MIN_WEIGHT, total = 0.0f;
        for (size_t f = 0; f < 2 * pairs; f++) {
            float size = fabsf(exact[f * hidden + unit]);
            total += size;
            largest = size > largest ? size : largest;
        }
        /* Rounding may raise each weight by half a step. */
        float step = scales[unit] =
            fmaxf(largest / MAX_WEIGHT, total / (MAX_WEIGHTS - 2.0f * (float)pairs));
        for (size_t f = 0; f < 2 * pairs; f++) {
            float steps = txs_clamp(exact[f * hidden + unit] / step, MAX_WEIGHT);
            weights[2 * (f / 2 * hidden + unit) + f % 2] =
                (int16_t)(steps + copysignf(0.5f, steps));
        }
    }
    txs_free(call, exact);
    return (txs_level_weights){pairs, weights, scales};
}

static void run_level(void *user, size_t level, size_t y, txs_span xs, txs_blend above,
                      float *out) {
    const txs_hypercolumn_pass *pass = user;
    size_t columns = txs_round_up(xs.end - xs.begin, TXS_VECTOR);
    int16_t *inputs = pass->inputs;
    for (const txs_grid *grid = pass->grids; grid < pass->grids + pass->n_grids; grid++)
        if (grid->step[TXS_X] == (double)((size_t)1 << level)) {
            txs_block_shape shape = {grid->n_features, columns, (size_t)grid->feature_stride,
                                     TXS_ROW_STRIDE};
            pass->kernels->zip((const int16_t *)grid->values + txs_node_offset(grid, y, xs.begin),
                               (size_t)grid->strides[TXS_Y], shape, inputs);
            inputs += 2 * count_pairs(grid) * TXS_ROW_STRIDE;
        }
    const txs_mlp *mlp = &pass->mlp;
    const txs_level_weights *own = &pass->levels[level];
    pass->kernels->run_layers(&(txs_layer_plan){mlp->hidden, own->pairs, columns, own->weights,
                                                pass->inputs, own->scales, mlp->first_bias, above,
                                                level == pass->hidden.bottom ? mlp->outputs : 0,
                                                mlp->stride, mlp->second, mlp->second_bias, out});
}

txs_hypercolumn_pass txs_plan_hypercolumns(txs_call *call, const txs_source *source,
                                           const txs_grid *grids, size_t n_grids, txs_mlp mlp) {
    txs_collapse hidden = {
        TXS_KERNELS(call, planes), source->height,        source->width, mlp.hidden,
        .bottom = TXS_MAX_LEVELS,  .sum_level = run_level};
    for (size_t i = 0; i < n_grids; i++) {
        hidden.bottom = txs_min(hidden.bottom, txs_grid_level(&grids[i]));
        hidden.top = txs_max(hidden.top, txs_grid_level(&grids[i]));
    }
    txs_hypercolumn_pass pass = {TXS_KERNELS(call, perceptron), grids, n_grids, mlp,
                                 .hidden = hidden};
    size_t pairs = 0;
    for (size_t level = hidden.bottom; level <= hidden.top; level++) {
        pass.levels[level] = quantise_level(call, &pass, level);
        pairs = txs_max(pairs, pass.levels[level].pairs);
    }
    pass.bytes =
        txs_collapse_floats(&hidden) * sizeof(float) + 2 * pairs * TXS_ROW_STRIDE * sizeof(int16_t);
    return pass;
}

void txs_start_hypercolumns(txs_hypercolumn_pass *pass, void *memory, txs_span xs) {
    pass->hidden.memory = memory;
    pass->inputs = (void *)(pass->hidden.memory + txs_collapse_floats(&pass->hidden));
    pass->hidden.user = pass;
    txs_start_collapse(&pass->hidden, xs);
}

void txs_run_hypercolumns(txs_hypercolumn_pass *pass, size_t y, float *out) {
    size_t level = pass->hidden.bottom;
    run_level(pass, level, y, pass->hidden.xs[level], txs_collapse_row(&pass->hidden, y), out);
}
