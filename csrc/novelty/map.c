/* With d the distance of each cell from the mixture of its predicted class,
 *
 *     novelty = max(d / the limit of one cell, the mean over 3 x 3 cells of d / the limit of nine)
 *
 * Where two classes meet, the features are like neither, though nothing is new there. The same
 * holds beside a mask. So such a cell takes the least novelty that lies near it.
 *
 * Cost: that of a distance (mixture.c) for each cell, and an interpolation for each pixel.
 */
#include "novelty/map.h"

/* Of the novelty of a cell at an edge of the image. Its surroundings are mirrored, so they hold
 * fewer pixels, and chance moves its features more. */
#define EDGE_SHARE 0.9f
#define ALARM_SLOPE 3.0f /* at which the higher of two novelties takes over from their mean */

typedef struct map_job {
    const txs_familiar *familiar;
    const txs_features *features;
    const txs_label_map *classes;
    size_t columns;
    txs_metric metrics[TXS_MAX_FULL]; /* of each class, or the brief one alone */
    txs_scratch memory;
    float *values, *out; /* as in txs_new_map; `values` has a column for each extent */
} map_job;

static void measure_batch(const map_job *job, const txs_metric *metric, const size_t *cells,
                          size_t count, float *rows) {
    float distances[TXS_MIXTURE_BATCH];
    for (size_t i = 0; i < count; i++)
        txs_describe_cell(job->features, cells[i], job->columns, rows + i * job->columns);
    txs_measure_rows(metric, rows, count, rows + TXS_MIXTURE_BATCH * job->columns, distances);
    for (size_t i = 0; i < count; i++) {
        const float *limits =
            job->familiar->limits + (job->classes->labels[cells[i]] - 1) * TXS_EXTENTS;
        for (size_t extent = 0; extent < TXS_EXTENTS; extent++)
            job->values[cells[i] * TXS_VECTOR + extent] = distances[i] / limits[extent];
    }
}

/* Cells are taken in batches that share a metric. */
static void measure_cells(void *argument, size_t index, size_t worker) {
    const map_job *job = argument;
    size_t n_full = job->familiar->n_full;
    txs_span span = txs_task_span(index, TXS_CELLS_PER_TASK, txs_cell_count(&job->features->cells));
    for (size_t k = 0; k < txs_max(n_full, 1); k++)
        for (size_t cell = span.begin; cell < span.end;) {
            size_t count = 0, cells[TXS_MIXTURE_BATCH];
            for (; cell < span.end && count < TXS_MIXTURE_BATCH; cell++)
                if (n_full ? job->classes->labels[cell] == k + 1 : job->classes->labels[cell] > 0)
                    cells[count++] = cell;
            measure_batch(job, &job->metrics[k], cells, count, txs_scratch_of(job->memory, worker));
        }
}

static void clear_borders(void *argument, size_t y, size_t worker) {
    (void)worker;
    const map_job *job = argument;
    const txs_cells *cells = &job->features->cells;
    for (size_t x = 0; x < cells->width; x++) {
        size_t reach = txs_is_mixed(cells, job->classes, y, x, job->familiar->reach)
                           ? job->familiar->reach
                           : 0;
        txs_span ys = txs_span_around(y, reach, cells->height);
        txs_span xs = txs_span_around(x, reach, cells->width);
        float least = job->values[(y * cells->width + x) * TXS_VECTOR];
        for (size_t i = ys.begin; i < ys.end; i++)
            for (size_t cell = i * cells->width + xs.begin; cell < i * cells->width + xs.end;
                 cell++)
                if (cells->weights[cell] > 0.0f && job->values[cell * TXS_VECTOR] < least)
                    least = job->values[cell * TXS_VECTOR];
        least *= y == 0 || y + 1 == cells->height ? EDGE_SHARE : 1.0f;
        least *= x == 0 || x + 1 == cells->width ? EDGE_SHARE : 1.0f;
        job->out[(y * cells->width + x) * TXS_VECTOR] = least;
    }
}

bool txs_map_novelty(txs_call *call, const txs_familiar *familiar, const txs_features *features,
                     const txs_label_map *classes, txs_cells *map) {
    *map = txs_new_map(call, &features->cells);
    size_t mark = txs_mark(call), floats = 0;
    const txs_mixture *mixtures = familiar->n_full ? familiar->full : &familiar->brief;
    map_job job = {familiar,
                   features,
                   classes,
                   mixtures->columns,
                   .values = txs_new_map(call, map).features,
                   .out = map->features};
    for (size_t k = 0; k < txs_max(familiar->n_full, 1); k++) {
        job.metrics[k] = txs_new_metric(call, &mixtures[k]);
        floats = txs_max(floats, txs_metric_floats(&job.metrics[k]));
    }
    job.memory = txs_new_scratch(call, TXS_MIXTURE_BATCH * job.columns + floats, sizeof(float));
    if (!txs_parallel(call, "novelty", txs_cell_tasks(map), measure_cells, &job) ||
        !txs_blur_cells(call, map, job.values, TXS_VECTOR, 1, job.out))
        return false;
    for (size_t i = 0; i < txs_cell_count(map) * TXS_VECTOR; i += TXS_VECTOR)
        job.values[i] = fmaxf(job.values[i + TXS_ONE_CELL], job.out[i + TXS_NINE_CELLS]);
    txs_parallel(call, "novelty", map->height, clear_borders, &job);
    txs_release(call, mark);
    return txs_ok(call);
}

typedef struct write_job {
    const txs_source *source;
    txs_grid grid;
    const txs_grid *extra;
    bool reject;
    const texseg_outputs *outputs;
    txs_scratch memory;
} write_job;

/* The geometric mean ranks places best. Near 1 the higher takes over, so that neither can silence
 * the other's alarm. */
static float join(float own, float extra) {
    float higher = fmaxf(own, extra);
    return fmaxf(sqrtf(own * extra), fminf(higher, 1.0f + ALARM_SLOPE * (higher - 1.0f)));
}

static void write_rows(void *argument, size_t index, size_t worker) {
    const write_job *job = argument;
    const texseg_outputs *outputs = job->outputs;
    size_t width = job->source->width;
    float *spare = txs_scratch_of(job->memory, worker);
    txs_span ys = txs_task_span(index, txs_rows_per_task(width), job->source->height);
    for (size_t y = ys.begin, first = y * width; y < ys.end; y++, first += width) {
        float *row = outputs->novelty ? outputs->novelty + first : spare;
        txs_interpolate_row(&job->grid, 0, y, width, spare + width, 1, row);
        if (job->extra->values)
            txs_interpolate_row(job->extra, 0, y, width, spare + 2 * width, 1, spare + width);
        for (size_t x = 0; job->extra->values && x < width; x++)
            row[x] = join(row[x], spare[width + x]);
        for (size_t x = 0; job->source->valid && x < width; x++)
            row[x] = job->source->valid[first + x] ? row[x] : 0.0f;
        for (size_t x = 0; job->reject && x < width; x++)
            if (row[x] > 1.0f) {
                outputs->labels[first + x] = 0;
                if (outputs->confidence)
                    outputs->confidence[first + x] = 0.0f;
            }
    }
}

bool txs_write_novelty(txs_call *call, const txs_features *features, const txs_cells *map,
                       const txs_grid *extra, bool reject, const texseg_outputs *outputs) {
    const txs_source *source = features->source;
    txs_grid grid = txs_grid_of_cells(map, 1, txs_cell_side(features->preprocessing));
    size_t floats =
        2 * source->width + txs_interpolation_floats(&grid) + txs_interpolation_floats(extra);
    write_job job = {source, grid,    extra,
                     reject, outputs, txs_new_scratch(call, floats, sizeof(float))};
    txs_parallel(call, "novelty", txs_ceil_div(source->height, txs_rows_per_task(source->width)),
                 write_rows, &job);
    txs_free(call, job.memory.memory);
    return txs_ok(call);
}
