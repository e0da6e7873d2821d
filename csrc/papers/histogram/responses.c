/* Filter responses, reduced at once to the number of their bin: a byte a pixel and filter.
 *
 * The paper does not give its bins. Each edge here lies halfway between where even spacing and
 * where equal shares would put it, on a sample of the responses, so that both the crowded middle
 * and the tails are resolved and the image's gain does not matter.
 *
 * Cost: pixels x (taps + bins) a filter.
 */
#include <math.h>

#include "papers/histogram/features.h"
#include "runtime/select.h"

enum { TILE_ROWS = 32, TILE_COLUMNS = 512 }; /* pixels of a task */
/* Responses are sampled along runs, which filter quickly, at steps that keep them distinct. */
enum { SAMPLE_RUN = 32, SAMPLE_STEP = 8 };

/* Edges move up by this share of the range, or of MIN_RANGE scaled samples. */
#define NUDGE 0.000731
#define MIN_RANGE 0.1

typedef struct binned_filter {
    txs_design design;
    float edges[TEXSEG_MAX_BINS];
    uint8_t *codes;
} binned_filter;

/* The filters of one channel. */
typedef struct response_job {
    const txs_filter_kernels *filtering;
    const txs_histogram_kernels *binning;
    const txs_source *source;
    const float *channel;
    size_t margin, bins, n_filters;
    binned_filter *filters[TEXSEG_MAX_FILTERS];
} response_job;

static void respond(const response_job *job, const txs_design *design, size_t y, size_t x,
                    size_t count, float *out) {
    size_t pitch = job->source->width + 2 * job->margin;
    float down[TILE_COLUMNS + TXS_MAX_TAPS], part[TILE_COLUMNS], sums[2][TILE_COLUMNS];
    for (size_t i = 0; i < design->n_terms; i++) {
        const txs_term *term = &design->terms[i];
        const float *rows[TXS_MAX_TAPS];
        for (size_t k = 0; k < term->down.count; k++)
            rows[k] = job->channel +
                      txs_mirror((ptrdiff_t)(y + k) + term->top, job->source->height) * pitch +
                      job->margin + x + term->left;
        txs_filter_rows(job->filtering, &term->down, rows, count + term->across.count - 1, down);
        float *sum = i + 1 < design->n_terms ? sums[i % 2] : out;
        txs_filter(job->filtering, &term->across, down, 1, count, i ? part : sum);
        if (i)
            job->filtering->convolve[TXS_EVEN]((const float *[]){part, sums[(i - 1) % 2]},
                                               (const float[]){1.0f, 1.0f}, 2, count, sum);
    }
}

static size_t sample_responses(const response_job *job, const txs_design *design, double *sample) {
    const txs_source *source = job->source;
    size_t count = 0, run = txs_min(SAMPLE_RUN, source->width);
    for (size_t i = 0; i < source->n_positions; i++) {
        txs_position position = source->positions[i];
        size_t start = txs_min(position.x, source->width - run);
        float values[SAMPLE_RUN];
        respond(job, design, position.y, start, run, values);
        for (size_t k = (position.x - start) % SAMPLE_STEP; k < run; k += SAMPLE_STEP)
            if (!source->valid || source->valid[position.y * source->width + start + k])
                sample[count++] = values[k];
    }
    return count;
}

static void choose_edges(void *argument, size_t index, size_t worker) {
    (void)worker;
    const response_job *job = argument;
    binned_filter *filter = job->filters[index];
    double sample[TXS_SCALE_SAMPLES * SAMPLE_RUN / SAMPLE_STEP] = {0.0};
    size_t count = txs_max(sample_responses(job, &filter->design, sample), 1), done = count / 100;
    /* The range runs from the 1st percentile to the 99th. */
    double high = txs_select(sample, count, count - 1 - done);
    double low = txs_select(sample, count, done);
    /* Whole-number images have tied responses. The nudge keeps edges off them, where rounding would
     * decide the bin, and off the rounding noise of flat areas. */
    double nudge = NUDGE * fmax(high - low, MIN_RANGE);
    for (size_t k = 1; k < job->bins; k++) {
        size_t rank = txs_max(count * k / job->bins, done);
        double quantile = txs_select(sample + done, count - done, rank - done);
        double even = low + (high - low) * (double)k / (double)job->bins;
        filter->edges[k - 1] = (float)(0.5 * (quantile + even) + nudge);
        done = rank;
    }
}

static void bin_tile(void *argument, size_t index, size_t worker) {
    (void)worker;
    const response_job *job = argument;
    const txs_source *source = job->source;
    size_t across = txs_ceil_div(source->width, TILE_COLUMNS), tile = index / job->n_filters;
    txs_span rows = txs_task_span(tile / across, TILE_ROWS, source->height);
    txs_span columns = txs_task_span(tile % across, TILE_COLUMNS, source->width);
    const binned_filter *filter = job->filters[index % job->n_filters];
    for (size_t y = rows.begin, count = columns.end - columns.begin; y < rows.end; y++) {
        float values[TILE_COLUMNS];
        size_t at = y * source->width + columns.begin;
        uint8_t *restrict codes = filter->codes + at;
        respond(job, &filter->design, y, columns.begin, count, values);
        job->binning->bin(values, count, filter->edges, job->bins - 1, codes);
        const uint8_t *valid = source->valid ? source->valid + at : NULL;
        for (size_t x = 0; valid && x < count; x++)
            codes[x] |= (uint8_t)(valid[x] - 1); /* TEXSEG_NO_BIN */
    }
}

/* Converts a filter's edges from the image's units, or else to them. */
static void convert_edges(txs_call *call, const response_job *job, binned_filter *filter,
                          size_t channel, bool given, double *edges) {
    double gain = job->source->scales[0].gain;
    double origin = filter->design.constant_gain * txs_channel_origin(job->source, channel);
    for (size_t k = 0; k + 1 < job->bins; k++)
        if (!given)
            edges[k] = filter->edges[k] / gain + origin;
        else if (TXS_REQUIRE(call, edges[k] >= edges[k - (k > 0)],
                             "edges must be numbers that rise"))
            filter->edges[k] = (float)fmax(-1e30, fmin((edges[k] - origin) * gain, 1e30));
}

bool txs_check_bins(txs_call *call, size_t n_filters, size_t bins) {
    return TXS_REQUIRE(call, n_filters >= 1 && n_filters <= TEXSEG_MAX_FILTERS,
                       "there are %zu filters; 1 to %d are allowed", n_filters,
                       TEXSEG_MAX_FILTERS) &&
           TXS_REQUIRE(call, bins >= 2 && bins <= TEXSEG_MAX_BINS,
                       "bins is %zu; it must be 2 to %d", bins, TEXSEG_MAX_BINS);
}

bool txs_bin_responses(txs_call *call, const txs_source *source, const texseg_filter *filters,
                       size_t n_filters, size_t bins, bool edges_given, double *edges,
                       uint8_t *codes) {
    size_t mark = txs_mark(call);
    binned_filter *binned = TXS_NEW(call, binned_filter, n_filters);
    for (size_t f = 0; txs_ok(call) && f < n_filters; f++) {
        if (txs_design_filter(call, &filters[f], source->bands, &binned[f].design) &&
            source->transposed)
            txs_transpose_design(&binned[f].design);
        binned[f].codes = codes + f * source->height * source->width;
    }
    size_t tiles =
        txs_ceil_div(source->height, TILE_ROWS) * txs_ceil_div(source->width, TILE_COLUMNS);
    for (size_t channel = 0; txs_ok(call) && channel < source->bands; channel++) {
        response_job job = {TXS_KERNELS(call, filter), TXS_KERNELS(call, histogram), source,
                            .bins = bins};
        for (size_t f = 0; f < n_filters; f++)
            if (filters[f].tone == channel) {
                job.filters[job.n_filters++] = &binned[f];
                job.margin = txs_max(job.margin, binned[f].design.reach);
            }
        if (!job.n_filters)
            continue;
        float *plane = txs_read_channel(call, source, channel, job.margin);
        job.channel = plane;
        txs_parallel(call, "bins", edges_given ? 0 : job.n_filters, choose_edges, &job);
        for (size_t i = 0; edges && txs_ok(call) && i < job.n_filters; i++)
            convert_edges(call, &job, job.filters[i], channel, edges_given,
                          edges + (size_t)(job.filters[i] - binned) * (bins - 1));
        txs_parallel(call, "filters", tiles * job.n_filters, bin_tile, &job);
        txs_free(call, plane);
    }
    txs_release(call, mark);
    return txs_ok(call);
}

texseg_status texseg_bin_responses(texseg_context *context, const texseg_image *image,
                                   const texseg_filter *filters, size_t n_filters, size_t bins,
                                   int edges_given, double *edges, uint8_t *codes) {
    txs_call call;
    txs_source source;
    if (txs_begin(&call, context) &&
        TXS_REQUIRE(&call, filters && edges && codes, "filters, edges or codes is NULL") &&
        txs_check_bins(&call, n_filters, bins) && txs_open_source(&call, image, &source))
        txs_bin_responses(&call, &source, filters, n_filters, bins, edges_given, edges, codes);
    return txs_end(&call);
}
