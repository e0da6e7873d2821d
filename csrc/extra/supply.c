/* Cost: one pass over the pixels, for the nodes' weights, and one over the features. */
#include "extra/supply.h"

#include <math.h>

bool txs_read_extra(txs_call *call, const texseg_extra_features *given,
                    texseg_extra_features *extra) {
    *extra = (texseg_extra_features){0};
    if (!given || !txs_read_settings(call, given, extra, sizeof *extra))
        return txs_ok(call);
    const char *recipe = extra->recipe ? extra->recipe : "";
    size_t length = strlen(recipe);
    if (!TXS_REQUIRE(call, txs_has_extra(extra), "extra_features has neither grids nor supply") ||
        !TXS_REQUIRE(call, length <= TEXSEG_MAX_RECIPE_BYTES,
                     "the recipe of extra_features has %zu bytes; at most %d are allowed", length,
                     TEXSEG_MAX_RECIPE_BYTES) ||
        !TXS_REQUIRE(call, extra->grid <= TXS_MAX_EXTRA_GRID && extra->halo <= TXS_MAX_EXTRA_HALO,
                     "the grid of extra_features must be at most %d, and its halo at most %d",
                     TXS_MAX_EXTRA_GRID, TXS_MAX_EXTRA_HALO))
        return false;
    char *copy = TXS_NEW(call, char, length + 1);
    extra->recipe = copy ? memcpy(copy, recipe, length + 1) : NULL;
    return txs_ok(call);
}

void txs_add_node(const txs_grid *grid, size_t node, float weight, float *row) {
    ptrdiff_t at = txs_node_offset(grid, node / grid->shape[TXS_X], node % grid->shape[TXS_X]);
    ptrdiff_t stride = grid->feature_stride, count = (ptrdiff_t)grid->n_features;
    for (ptrdiff_t f = 0; grid->quantum && f < count; f++)
        row[f] += weight * grid->quantum * (float)((const int16_t *)grid->values)[at + f * stride];
    for (ptrdiff_t f = 0; !grid->quantum && f < count; f++)
        row[f] += weight * ((const float *)grid->values)[at + f * stride];
}

/* Whether the nodes along an axis end within one node of where the pixels do. */
static bool covers(const txs_grid *grid, size_t axis, size_t pixels) {
    double step = grid->step[axis];
    return grid->shape[axis] && isfinite(step) && step > 0.0 &&
           fabs((double)grid->shape[axis] * step - (double)pixels) <= step;
}

static bool check_grid(txs_call *call, const txs_grid *grid, size_t n_features,
                       const txs_source *source) {
    return TXS_REQUIRE(call, grid->values, "the values of the extra features are NULL") &&
           TXS_REQUIRE(call, grid->n_features && grid->n_features <= TEXSEG_MAX_EXTRA_FEATURES,
                       "there are %zu extra features; there must be 1 to %d", grid->n_features,
                       TEXSEG_MAX_EXTRA_FEATURES) &&
           TXS_REQUIRE(call, !n_features || grid->n_features == n_features,
                       "there are %zu extra features, but the model is fitted to %zu; "
                       "use the same extractor for every image",
                       grid->n_features, n_features) &&
           TXS_REQUIRE(call,
                       covers(grid, TXS_Y, source->height) && covers(grid, TXS_X, source->width),
                       "the extra features have %zu x %zu nodes of %g x %g pixels, but must cover "
                       "the image's %zu x %zu",
                       grid->shape[TXS_Y], grid->shape[TXS_X], grid->step[TXS_Y], grid->step[TXS_X],
                       source->height, source->width);
}

static float *weigh_nodes(txs_call *call, const txs_grid *grid, const txs_source *source) {
    size_t width = grid->shape[TXS_X], nodes = txs_product(grid->shape[TXS_Y], width);
    float *weights = TXS_ZEROS(call, float, nodes);
    size_t mark = txs_mark(call), *columns = TXS_NEW(call, size_t, source->width);
    float *pixels = TXS_ZEROS(call, float, nodes);
    if (!txs_ok(call))
        return NULL;
    for (size_t x = 0; x < source->width; x++)
        columns[x] = txs_node_of(grid, TXS_X, x);
    for (size_t y = 0; y < source->height; y++)
        for (size_t x = 0, row = txs_node_of(grid, TXS_Y, y) * width; x < source->width; x++) {
            pixels[row + columns[x]]++;
            weights[row + columns[x]] += !source->valid || source->valid[y * source->width + x];
        }
    for (size_t node = 0; node < nodes; node++)
        weights[node] /= fmaxf(pixels[node], 1.0f);
    txs_release(call, mark);
    return weights;
}

static bool check_values(txs_call *call, const txs_grid *grid) {
    float *row = TXS_ZEROS(call, float, grid->n_features);
    for (size_t node = 0; txs_ok(call) && node < txs_node_count(grid); node++) {
        if (!(grid->weights[node] > 0.0f))
            continue;
        txs_add_node(grid, node, 0.0f, row); /* only NaN and infinities leave a trace */
        bool finite = true;
        for (size_t f = 0; f < grid->n_features; f++)
            finite &= row[f] == 0.0f;
        (void)TXS_REQUIRE(call, finite,
                          "the extra features hold NaN or an infinity at node (%zu, %zu); "
                          "replace those by a number, or mask the pixels there",
                          node / grid->shape[TXS_X], node % grid->shape[TXS_X]);
    }
    txs_free(call, row);
    return txs_ok(call);
}

bool txs_fetch_extra(txs_call *call, const texseg_extra_features *extra, size_t image, size_t z,
                     size_t n_features, txs_source *source) {
    source->extra = NULL;
    if (!txs_has_extra(extra) || !source->valid_count)
        return txs_ok(call);
    txs_grid *grid = TXS_ZEROS(call, txs_grid, 1);
    if (!grid)
        return false;
    const txs_grid *given =
        extra->grids ? extra->grids[image] : extra->supply(extra->user, image, z);
    size_t slice = extra->grids ? z : 0;
    if (!TXS_REQUIRE(call, given, "no extra features were given for image %zu", image) ||
        !txs_read_settings(call, given, grid, sizeof *grid) ||
        !check_grid(call, grid, n_features, source) ||
        !TXS_REQUIRE(call, slice < grid->shape[TXS_Z],
                     "the extra features have %zu slices; they need one for each of the image's",
                     grid->shape[TXS_Z]))
        return false;
    ptrdiff_t bytes = (ptrdiff_t)(grid->quantum ? sizeof(int16_t) : sizeof(float));
    grid->values = (const char *)grid->values + (ptrdiff_t)slice * grid->strides[TXS_Z] * bytes;
    grid->mask = NULL, grid->names = NULL;
    grid->weights = weigh_nodes(call, grid, source);
    source->extra = grid;
    return txs_ok(call) && check_values(call, grid);
}

txs_grid txs_grid_like(const txs_grid *grid, const float *values, size_t count) {
    return (txs_grid){.size = sizeof(txs_grid),
                      .shape = {1, grid->shape[TXS_Y], grid->shape[TXS_X]},
                      .step = {1.0, grid->step[TXS_Y], grid->step[TXS_X]},
                      .n_features = count,
                      .values = values,
                      .strides = {0, (ptrdiff_t)(grid->shape[TXS_X] * count), (ptrdiff_t)count},
                      .feature_stride = 1,
                      .weights = grid->weights};
}

bool txs_copy_extra(txs_call *call, txs_source *source) {
    const txs_grid *grid = source->extra;
    if (!grid)
        return txs_ok(call);
    txs_grid *copy = TXS_NEW(call, txs_grid, 1);
    float *values = TXS_ZEROS(call, float, txs_product(txs_node_count(grid), grid->n_features));
    if (!txs_ok(call))
        return false;
    for (size_t node = 0; node < txs_node_count(grid); node++)
        txs_add_node(grid, node, 1.0f, values + node * grid->n_features);
    *copy = txs_grid_like(grid, values, grid->n_features);
    source->extra = copy;
    return true;
}

size_t txs_nodes_about(const txs_grid *grid, size_t node, size_t nodes[9], float shares[9]) {
    size_t width = grid->shape[TXS_X], y = node / width, x = node % width, count = 0;
    txs_span ys = txs_span_around(y, 1, grid->shape[TXS_Y]), xs = txs_span_around(x, 1, width);
    float total = 0.0f;
    for (size_t i = ys.begin; i < ys.end; i++)
        for (size_t j = xs.begin; j < xs.end; j++)
            if (grid->weights[i * width + j] > 0.0f) {
                nodes[count] = i * width + j;
                shares[count] =
                    (float)((1 + (i == y)) * (1 + (j == x))) * grid->weights[nodes[count]];
                total += shares[count++];
            }
    for (size_t i = 0; i < count; i++)
        shares[i] /= total;
    return count;
}
