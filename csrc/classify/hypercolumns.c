/* The first layer is linear, and so is interpolation. So each grid is multiplied by its rows of the
 * weights at its own size, and the products are summed down the pyramid. A feature of level l then
 * costs a pixel 1 / 4^l of what one of level 0 does.
 *
 * Reference: Hariharan, Arbeláez, Girshick and Malik, Hypercolumns for object segmentation and
 * fine-grained localization, CVPR 2015.
 * Cost: hidden x (features + outputs) products for each node of each grid.
 */
#include "classify/hypercolumns.h"

enum { FEATURE_BATCH = 16 }; /* rows of features that stay in the first-level cache */

void txs_sample_hypercolumn(const txs_grid *grids, size_t n_grids, size_t y, size_t x,
                            float *restrict out) {
    for (const txs_grid *grid = grids; grid < grids + n_grids; out += grid++->n_features) {
        size_t level = txs_grid_level(grid);
        txs_bracket ys = txs_bracket_of((ptrdiff_t)y, level, grid->shape[TXS_Y]);
        txs_bracket xs = txs_bracket_of((ptrdiff_t)x, level, grid->shape[TXS_X]);
        ptrdiff_t at = txs_node_offset(grid, ys.before, xs.before), step = grid->feature_stride;
        ptrdiff_t right = txs_node_offset(grid, 0, xs.after - xs.before);
        ptrdiff_t down = txs_node_offset(grid, ys.after - ys.before, 0);
        float unit = grid->quantum ? grid->quantum : 1.0f;
        float upper = unit * (1.0f - ys.share), lower = unit * ys.share, left = 1.0f - xs.share;
        float a = upper * left, b = upper * xs.share, c = lower * left, d = lower * xs.share;
#define INTERPOLATE(type)                                                                          \
    for (size_t f = 0; f < grid->n_features; f++, at += step) {                                    \
        const type *v = (const type *)grid->values + at;                                           \
        out[f] = (a * v[0] + b * v[right]) + (c * v[down] + d * v[down + right]);                  \
    }
        if (grid->quantum)
            INTERPOLATE(int16_t)
        else
            INTERPOLATE(float)
#undef INTERPOLATE
    }
}

/* Writes features first to first + count as floats, in rows of whole vectors. */
static void read_features(const txs_hypercolumn_pass *pass, const txs_grid *grid, size_t first,
                          size_t count, size_t y, txs_span xs) {
    ptrdiff_t at = txs_node_offset(grid, y, xs.begin) + (ptrdiff_t)first * grid->feature_stride;
    size_t width = xs.end - xs.begin;
    if (grid->quantum) {
        txs_block_shape shape = {count, txs_round_up(width, TXS_VECTOR),
                                 (size_t)grid->feature_stride, TXS_ROW_STRIDE};
        pass->hidden.kernels->unpack((const int16_t *)grid->values + at, shape, pass->features);
        return;
    }
    const float *values = (const float *)grid->values + at;
    for (size_t x = 0; x < width; x++, values += grid->strides[TXS_X])
        for (size_t f = 0; f < count; f++)
            pass->features[f * TXS_ROW_STRIDE + x] = values[(ptrdiff_t)f * grid->feature_stride];
}

static void fill_rows(const float *values, size_t count, size_t columns, bool add, float *out) {
    for (size_t j = 0; j < count; j++, out += TXS_ROW_STRIDE)
        for (size_t x = 0; x < columns; x += TXS_VECTOR)
            for (size_t lane = 0; lane < TXS_VECTOR; lane++)
                out[x + lane] = add ? out[x + lane] + values[j] : values[j];
}

/* out += weightsᵀ * in, for weights[inner][step] of which the first `count` columns are used. */
static void add_product(txs_dense dense, const float *weights, size_t inner, size_t step,
                        size_t count, const float *in, size_t columns, float *out) {
    txs_product_plan plan = {.rows = count,
                             .inner = inner,
                             .columns = columns,
                             .left = weights,
                             .left_row_step = 1,
                             .left_inner_step = step,
                             .right = in,
                             .right_step = TXS_ROW_STRIDE,
                             .add = true,
                             .out = out,
                             .out_step = TXS_ROW_STRIDE};
    dense->multiply(&plan);
}

static void project_level(void *user, size_t level, size_t y, txs_span xs, float *sums) {
    const txs_hypercolumn_pass *pass = user;
    size_t hidden = pass->mlp.hidden, columns = txs_round_up(xs.end - xs.begin, TXS_VECTOR);
    if (level == pass->hidden.top)
        fill_rows(pass->mlp.first_bias, hidden, columns, false, sums);
    const float *weights = pass->mlp.first;
    for (const txs_grid *grid = pass->grids; grid < pass->grids + pass->n_grids;
         weights += grid++->n_features * hidden)
        for (size_t f = 0; txs_grid_level(grid) == level && f < grid->n_features;
             f += FEATURE_BATCH) {
            size_t count = txs_min(FEATURE_BATCH, grid->n_features - f);
            read_features(pass, grid, f, count, y, xs);
            add_product(pass->dense, weights + f * hidden, count, hidden, hidden, pass->features,
                        columns, sums);
        }
}

txs_hypercolumn_pass txs_plan_hypercolumns(const txs_call *call, const txs_source *source,
                                           const txs_grid *grids, size_t n_grids, txs_mlp mlp) {
    txs_collapse hidden = {TXS_KERNELS(call, planes),
                           source->height,
                           source->width,
                           mlp.hidden,
                           .bottom = TXS_MAX_LEVELS,
                           .add_terms = project_level};
    for (size_t i = 0; i < n_grids; i++) {
        hidden.bottom = txs_min(hidden.bottom, txs_grid_level(&grids[i]));
        hidden.top = txs_max(hidden.top, txs_grid_level(&grids[i]));
    }
    return (txs_hypercolumn_pass){TXS_KERNELS(call, dense), grids, n_grids, mlp, hidden, NULL};
}

size_t txs_hypercolumn_floats(const txs_hypercolumn_pass *pass) {
    return FEATURE_BATCH * TXS_ROW_STRIDE +
           txs_collapse_floats(pass->mlp.hidden, pass->hidden.top - pass->hidden.bottom + 1);
}

void txs_start_hypercolumns(txs_hypercolumn_pass *pass, float *memory, txs_span xs) {
    pass->features = memory;
    pass->hidden.memory = memory + FEATURE_BATCH * TXS_ROW_STRIDE;
    pass->hidden.user = pass;
    txs_start_collapse(&pass->hidden, xs);
}

void txs_run_hypercolumns(txs_hypercolumn_pass *pass, size_t y, bool add, float *out) {
    const txs_mlp *mlp = &pass->mlp;
    txs_span xs = pass->hidden.xs[pass->hidden.bottom];
    size_t columns = txs_round_up(xs.end - xs.begin, TXS_VECTOR);
    float *hidden = txs_collapse_row(&pass->hidden, y);
    pass->hidden.kernels->rectify(hidden,
                                  (txs_block_shape){mlp->hidden, columns, TXS_ROW_STRIDE, 0});
    fill_rows(mlp->second_bias, mlp->outputs, columns, add, out);
    add_product(pass->dense, mlp->second, mlp->hidden, mlp->stride, mlp->outputs, hidden, columns,
                out);
}
