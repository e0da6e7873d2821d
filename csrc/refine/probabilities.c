/* A pixel has a label and a confidence c from border refinement, and probabilities q interpolated
 * from the cells. Its label gets c, and the other classes share the rest in the ratios of q:
 *
 *     r_k     = q_k / Σ q_j over the classes j other than the label
 *     p_label = max(c, m / (1 + m)),    m = LEAD max r
 *     p_k     = (1 - p_label) r_k
 *
 * The floor on p_label is the least that keeps the label the likeliest class.
 *
 * Cost: linear in pixels x classes.
 */
#include "refine/probabilities.h"

/* The least ratio of the label's probability to any other's: well clear of rounding. */
#define LEAD 1.01f
#define MIN_PROBABILITY 1e-20f /* added to each q, so that their sum can divide */

typedef struct probability_job {
    const txs_source *source;
    const txs_labelling *labelling;
    const txs_columns *columns;
    txs_grid grid; /* of the cells' probabilities, by column */
    size_t rows;   /* of a task */
    txs_scratch work;
    float *out;
} probability_job;

/* Turns q into p, in place. */
static void favour_label(float *p, size_t count, size_t label, float confidence) {
    float sum = 0.0f, largest = 0.0f;
    for (size_t k = 0; k < count; k++) {
        p[k] = k == label ? 0.0f : p[k] + MIN_PROBABILITY;
        sum += p[k];
        largest = p[k] > largest ? p[k] : largest;
    }
    float least = count > 1 ? LEAD * largest / (sum + LEAD * largest) : 1.0f;
    float own = confidence > least ? confidence : least;
    float scale = count > 1 ? (1.0f - own) / sum : 0.0f;
    for (size_t k = 0; k < count; k++)
        p[k] *= scale;
    p[label] = own;
}

static void write_rows(void *argument, size_t index, size_t worker) {
    const probability_job *job = argument;
    size_t width = job->source->width, count = job->columns->count;
    txs_span rows = txs_task_span(index, job->rows, job->source->height);
    for (size_t y = rows.begin; y < rows.end; y++) {
        txs_interpolate_row(&job->grid, 0, y, width, txs_scratch_of(job->work, worker), count,
                            job->out + y * width * count);
        for (size_t i = y * width; i < (y + 1) * width; i++) {
            uint16_t label = job->labelling->labels[i];
            if (label)
                favour_label(job->out + i * count, count, job->columns->of_label[label],
                             job->labelling->confidence[i]);
            else
                memset(job->out + i * count, 0, count * sizeof *job->out);
        }
    }
}

bool txs_pixel_probabilities(txs_call *call, const txs_features *features,
                             const txs_labelling *labelling, const txs_columns *columns,
                             float *out) {
    const txs_cells *by_class = &labelling->probabilities;
    size_t mark = txs_mark(call), cells = txs_cell_count(by_class);
    txs_cells by_column = {by_class->height, by_class->width, columns->count,
                           TXS_ZEROS(call, float, cells * columns->count), by_class->weights};
    for (size_t cell = 0; by_column.features && cell < cells; cell++)
        for (size_t k = 0; k < columns->n_classes; k++)
            by_column.features[cell * columns->count + columns->of_class[k]] +=
                by_class->features[cell * by_class->columns + k];
    probability_job job = {
        features->source,
        labelling,
        columns,
        txs_grid_of_cells(&by_column, columns->count, txs_cell_side(features->preprocessing)),
        txs_rows_per_task(features->source->width * columns->count),
        .out = out};
    job.work = txs_new_scratch(call, txs_interpolation_floats(&job.grid), sizeof(float));
    txs_parallel(call, "probabilities", txs_ceil_div(features->source->height, job.rows),
                 write_rows, &job);
    txs_release(call, mark);
    return txs_ok(call);
}
