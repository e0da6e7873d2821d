/* Linear interpolation of a grid, by normalised convolution so that nodes which do not count have
 * no effect. Pixel p lies at node position (p + 1/2) / step - 1/2 along each axis, held within the
 * grid. With the linear weights t of the nodes about it, and c = 1 where a node counts:
 *
 *     value = Σ t c v / Σ t c
 *
 * Reference: Knutsson and Westin, Normalized and differential convolution, 1993.
 * Cost: 2 products for each feature of each pixel, and up to 4 for each node of the row.
 */
#include "features/grid.h"

txs_grid txs_grid_of_cells(const txs_cells *cells, size_t n_features, size_t side) {
    ptrdiff_t columns = (ptrdiff_t)cells->columns, row = (ptrdiff_t)cells->width * columns;
    return (txs_grid){.size = sizeof(txs_grid),
                      .shape = {1, cells->height, cells->width},
                      .step = {1.0, (double)side, (double)side},
                      .n_features = n_features,
                      .values = cells->features,
                      .strides = {(ptrdiff_t)cells->height * row, row, columns},
                      .feature_stride = 1,
                      .weights = cells->weights};
}

/* As txs_bracket_of, for any step. */
static txs_bracket bracket_of(const txs_grid *grid, size_t axis, size_t pixel) {
    double last = (double)(grid->shape[axis] - 1);
    double position = ((double)pixel + 0.5) / grid->step[axis] - 0.5;
    position = position < 0.0 ? 0.0 : position < last ? position : last;
    size_t before = (size_t)position;
    float share = (float)(position - (double)before);
    return (txs_bracket){before, before + (share > 0.0f), share};
}

/* Adds a row of nodes to sums[x][n_features], and its weight to totals[x]. */
static void add_node_row(const txs_grid *grid, size_t z, size_t y, float weight,
                         float *restrict sums, float *restrict totals) {
    size_t count = grid->n_features, node = (z * grid->shape[TXS_Y] + y) * grid->shape[TXS_X];
    for (size_t x = 0; x < grid->shape[TXS_X]; x++, node++) {
        if ((grid->weights && !(grid->weights[node] > 0.0f)) || (grid->mask && !grid->mask[node]))
            continue;
        ptrdiff_t at = (ptrdiff_t)z * grid->strides[TXS_Z] + txs_node_offset(grid, y, x);
        for (size_t f = 0; f < count; f++, at += grid->feature_stride)
            sums[x * count + f] +=
                weight * (grid->quantum ? grid->quantum * (float)((const int16_t *)grid->values)[at]
                                        : ((const float *)grid->values)[at]);
        totals[x] += weight;
    }
}

void txs_interpolate_row(const txs_grid *grid, size_t z, size_t y, size_t width, float *work,
                         size_t pixel_stride, float *out) {
    size_t count = grid->n_features;
    float *sums = memset(work, 0, txs_interpolation_floats(grid) * sizeof *work);
    float *totals = sums + grid->shape[TXS_X] * count;
    txs_bracket zs = bracket_of(grid, TXS_Z, z), ys = bracket_of(grid, TXS_Y, y);
    for (size_t k = 0; k < 4; k++) {
        float weight = (k / 2 ? zs.share : 1.0f - zs.share) * (k % 2 ? ys.share : 1.0f - ys.share);
        if (weight > 0.0f)
            add_node_row(grid, k / 2 ? zs.after : zs.before, k % 2 ? ys.after : ys.before, weight,
                         sums, totals);
    }
    for (size_t x = 0; x < width; x++, out += pixel_stride) {
        txs_bracket xs = bracket_of(grid, TXS_X, x);
        float total = (1.0f - xs.share) * totals[xs.before] + xs.share * totals[xs.after];
        float scale = total > 0.0f ? 1.0f / total : 0.0f;
        float a = scale * (1.0f - xs.share), b = scale * xs.share;
        const float *left = sums + xs.before * count, *right = sums + xs.after * count;
        for (size_t f = 0; f < count; f++)
            out[f] = a * left[f] + b * right[f];
    }
}

typedef struct upsample_job {
    txs_grid grid;
    const size_t *shape;
    const uint8_t *mask;
    size_t pixel_stride, rows; /* of a task */
    float *out;
    txs_scratch work;
} upsample_job;

static void upsample_rows(void *argument, size_t index, size_t worker) {
    const upsample_job *job = argument;
    size_t height = job->shape[TXS_Y], width = job->shape[TXS_X];
    txs_span rows = txs_task_span(index, job->rows, job->shape[TXS_Z] * height);
    for (size_t row = rows.begin; row < rows.end; row++) {
        float *out = job->out + row * width * job->pixel_stride;
        txs_interpolate_row(&job->grid, row / height, row % height, width,
                            txs_scratch_of(job->work, worker), job->pixel_stride, out);
        for (size_t x = 0; job->mask && x < width; x++)
            if (!job->mask[row * width + x])
                memset(out + x * job->pixel_stride, 0, job->grid.n_features * sizeof *out);
    }
}

static bool check_upsampling(txs_call *call, const upsample_job *job) {
    size_t floats = job->pixel_stride;
    for (size_t axis = 0; axis < 3; axis++) {
        if (!TXS_REQUIRE(call,
                         job->grid.shape[axis] && job->shape[axis] && job->grid.step[axis] > 0.0,
                         "the grid and the image must have a positive size and step on every axis"))
            return false;
        floats = txs_product(floats, job->shape[axis]);
    }
    return TXS_REQUIRE(call, job->grid.values, "the grid's values are NULL") &&
           TXS_REQUIRE(call, job->grid.n_features && job->grid.n_features <= job->pixel_stride,
                       "the grid has %zu features; it must have 1 to pixel_stride, which is %zu",
                       job->grid.n_features, job->pixel_stride) &&
           TXS_REQUIRE(call, floats <= PTRDIFF_MAX / sizeof(float), "the output is too large");
}

texseg_status texseg_upsample_grid(texseg_context *context, const texseg_feature_grid *grid,
                                   const size_t shape[3], const uint8_t *mask, size_t pixel_stride,
                                   float *out) {
    txs_call call;
    upsample_job job = {.shape = shape, .mask = mask, .pixel_stride = pixel_stride, .out = out};
    if (txs_begin(&call, context) &&
        TXS_REQUIRE(&call, grid && shape && out, "grid, shape or out is NULL") &&
        txs_read_settings(&call, grid, &job.grid, sizeof job.grid) &&
        check_upsampling(&call, &job)) {
        size_t rows = shape[TXS_Z] * shape[TXS_Y], row_floats = shape[TXS_X] * job.grid.n_features;
        txs_limit_workers(&call, rows * row_floats);
        job.rows = txs_rows_per_task(row_floats);
        job.work = txs_new_scratch(&call, txs_interpolation_floats(&job.grid), sizeof(float));
        txs_parallel(&call, "upsampling", txs_ceil_div(rows, job.rows), upsample_rows, &job);
    }
    return txs_end(&call);
}
