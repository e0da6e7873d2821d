/* People draw along the middle of a thin structure, and a classifier would learn that only middles
 * belong to it. So some marks take their own pixel's features, but their context from a little
 * aside.
 *
 * Cost: four reads for each feature of each row. The rows are bounded in number.
 */
#include "classify/pixel_samples.h"

#include "classify/hypercolumns.h"

enum {
    UNMARKED = 1024, /* rows in all: enough to see a class that covers a few thousandths */
    JITTER = 2,      /* pixels: half the width of a thin line */
    JITTERED = 2,    /* one mark in so many */
    ROWS_PER_TASK = 128
};

bool txs_new_pixel_samples(txs_call *call, const txs_preprocessing *preprocessing,
                           const txs_marks *marks, size_t n_images, txs_pixel_samples *samples) {
    size_t columns = txs_pixel_inputs(preprocessing) + txs_chroma_at(preprocessing->channels);
    size_t each = txs_ceil_div(UNMARKED, n_images);
    *samples =
        (txs_pixel_samples){marks, txs_round_up(columns, TXS_VECTOR), .unmarked_per_image = each};
    samples->marked = TXS_ZEROS(call, float, marks->count * samples->columns);
    samples->unmarked = TXS_ZEROS(call, float, each * n_images * samples->columns);
    return txs_ok(call);
}

typedef struct sample_job {
    const txs_features *features;
    const txs_position *places;
    size_t count, inputs, columns;
    float *rows;
    bool marked;
} sample_job;

static txs_position jitter(const txs_source *source, txs_position at, uint32_t *random) {
    ptrdiff_t dy = (ptrdiff_t)(txs_random_unit(random) * (2 * JITTER + 1)) - JITTER;
    ptrdiff_t dx = (ptrdiff_t)(txs_random_unit(random) * (2 * JITTER + 1)) - JITTER;
    return (txs_position){txs_mirror((ptrdiff_t)at.y + dy, source->height),
                          txs_mirror((ptrdiff_t)at.x + dx, source->width)};
}

static void sample_rows(void *argument, size_t index, size_t worker) {
    (void)worker;
    const sample_job *job = argument;
    const txs_features *features = job->features;
    size_t side = txs_cell_side(features->preprocessing),
           cell_features = features->grids[0].n_features;
    txs_span span = txs_task_span(index, ROWS_PER_TASK, job->count);
    uint32_t random = (uint32_t)index;
    for (size_t i = span.begin; i < span.end; i++) {
        txs_position at = job->places[i];
        float *row = job->rows + i * job->columns;
        txs_position beside =
            job->marked && i % JITTERED == 0 ? jitter(features->source, at, &random) : at;
        float *out = row;
        for (const txs_grid *grid = txs_pixel_grids(features);
             grid < features->grids + features->n_grids; out += grid++->n_features) {
            txs_position from = txs_grid_level(grid) ? beside : at;
            txs_sample_hypercolumn(grid, 1, from.y, from.x, out);
        }
        const txs_cells *cells = &features->normalised;
        memcpy(row + job->inputs,
               cells->features + (at.y / side * cells->width + at.x / side) * cells->columns,
               cell_features * sizeof *row);
    }
}

static bool sample(txs_call *call, sample_job job) {
    return txs_parallel(call, "sampling", txs_ceil_div(job.count, ROWS_PER_TASK), sample_rows,
                        &job);
}

bool txs_sample_pixels(txs_call *call, const txs_features *features, size_t image,
                       txs_pixel_samples *samples) {
    size_t first = samples->marks->starts[image], columns = samples->columns;
    size_t inputs = txs_pixel_inputs(features->preprocessing);
    txs_position *places = TXS_NEW(call, txs_position, samples->unmarked_per_image);
    if (!txs_ok(call))
        return false;
    size_t count = txs_spread_places(features->source, samples->unmarked_per_image, places);
    sample(call, (sample_job){features, samples->marks->places + first,
                              samples->marks->starts[image + 1] - first, inputs, columns,
                              samples->marked + first * columns, true});
    sample(call, (sample_job){features, places, count, inputs, columns,
                              samples->unmarked + samples->n_unmarked * columns, false});
    samples->n_unmarked += count;
    txs_free(call, places);
    return txs_ok(call);
}
