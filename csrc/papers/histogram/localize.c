/* From the nodes' labels to the pixels'. Each label's membership of the nodes is interpolated to
 * the sites (templates.h). Without localisation that decides. With it, the evidence of template
 * matching takes over near the boundaries, and equation 3 is iterated there in a soft form:
 *
 *     score  = blur(evidence) + MEMBERSHIP_WEIGHT membership + NEIGHBOUR_WEIGHT blur(margin)
 *     margin = a label's score less the best other's, held within ±1
 *
 * Last, the likelihood of each pixel's own channel values settles the pixel or two that a patch is
 * too wide to see.
 *
 * Reference: Liu, Wang and Srivastava (2001), section 5.
 * Cost: tiles with one label are just filled; others take pixels x labels.
 */
#include <math.h>
#include <string.h>

#include "papers/histogram/templates.h"
#include "runtime/elementary.h"

enum {
    /* In sites. A task labels a tile, and smooths a margin with it so that tiles join. */
    TILE = 48,
    MARGIN = 8,
    SIDE = TILE + 2 * MARGIN,
    AREA = SIDE * SIDE,
    RADIUS = 4, /* of the blurs */
    TAPS = 2 * RADIUS + 1,
    APRON = RADIUS * (SIDE + 1), /* what a blur reads before and after a plane */
    /* In pixels. */
    FINE_RADIUS = 4,
    FINE_SIDE = 2 * TILE + 2 * FINE_RADIUS,

    MAX_LABELS = 12, /* in one tile, which bounds its memory */
    LEVELS = 32,     /* bins of a channel's values */
    ITERATIONS = 6   /* of the soft equation 3 */
};

/* Standard deviations of the blurs: of the evidence and the margins in sites, and of the pixels'
 * log likelihoods in pixels. */
#define EVIDENCE_SIGMA 1.0
#define MARGIN_SIGMA 2.2
#define CHANNEL_SIGMA 1.5
/* A node's membership runs from the first, where it is in doubt, to their sum. */
#define DOUBTFUL_MEMBERSHIP 0.2f
#define CERTAINTY_MEMBERSHIP 0.8f
#define MIN_LEVEL_SHARE 0.003f /* added before a log, which bounds the say of a rare value */
#define NO_SCORE -1e9f         /* below any score */

/* The evidence against a label at a site where it is no candidate. */
static const float ABSENT = -2.0f;

/* Beside the templates' evidence, which weighs 1. */
static const float MEMBERSHIP_WEIGHT = 0.1f, NEIGHBOUR_WEIGHT = 1.6f, CHANNEL_WEIGHT = 0.8f;

typedef float level_table[TXS_PATCH_CHANNELS][LEVELS];

typedef struct pixel_job {
    const txs_filter_kernels *filtering;
    const txs_labels_kernels *rows;
    const txs_source *source;
    const txs_region_map *map;
    const txs_evidence *evidence; /* NULL without localisation */
    level_table *log_shares;      /* per label: the log share of its pixels in each level */
    txs_taps near, far, fine;
    size_t tiles_across;
    uint16_t *labels;
    txs_scratch scratch;
} pixel_job;

/* Where a line of sites falls among the nodes. */
typedef struct axis {
    size_t site[SIDE], node[SIDE], below[SIDE], above[SIDE];
    float share[SIDE]; /* of the node above */
} axis;

typedef struct tile {
    txs_span rows, columns; /* in pixels */
    axis down, across;
    size_t count;
    uint16_t labels[MAX_LABELS];
    float base[MAX_LABELS][AREA], scores[MAX_LABELS][AREA], best[AREA], second[AREA];
    float padded[AREA + 2 * APRON], spare[2][FINE_SIDE * FINE_SIDE];
    float fine_best[4 * TILE * TILE];
    uint16_t winners[AREA];
} tile;

static void place_axis(const txs_node_grid *grid, size_t first_pixel, size_t pixels, axis *line) {
    size_t nodes = txs_ceil_div(pixels, grid->stride);
    for (size_t i = 0; i < SIDE; i++) {
        size_t site = line->site[i] =
            txs_mirror((ptrdiff_t)(first_pixel / 2 + i) - MARGIN, txs_ceil_div(pixels, 2));
        size_t past_centre = 2 * site - txs_min(2 * site, grid->stride / 2);
        line->node[i] = 2 * site / grid->stride;
        line->below[i] = past_centre / grid->stride;
        line->above[i] = txs_min(line->below[i] + 1, nodes - 1);
        line->share[i] = (float)(past_centre % grid->stride) / (float)grid->stride;
    }
}

/* Lists the labels under the tile, then those in its margin. */
static void list_labels(const pixel_job *job, tile *part) {
    const txs_node_grid *grid = job->map->grid;
    bool listed[TEXSEG_MAX_REGIONS + 1] = {false};
    part->count = 0;
    for (size_t margin = 0; margin <= 2 * MARGIN; margin += 2 * MARGIN) {
        size_t top = part->rows.begin - txs_min(part->rows.begin, margin),
               left = part->columns.begin - txs_min(part->columns.begin, margin);
        size_t bottom = txs_min(txs_ceil_div(part->rows.end + margin, grid->stride), grid->rows);
        size_t right =
            txs_min(txs_ceil_div(part->columns.end + margin, grid->stride), grid->columns);
        for (size_t y = top / grid->stride; y < bottom; y++)
            for (size_t node = y * grid->columns + left / grid->stride;
                 node < y * grid->columns + right; node++) {
                uint16_t label = job->map->labels[node];
                if (!listed[label] && grid->coverage[node] && part->count < MAX_LABELS) {
                    listed[label] = true;
                    part->labels[part->count++] = label;
                }
            }
    }
}

/* A doubtful node has less membership, which puts the boundary nearer to it. */
static void membership_across(const pixel_job *job, const tile *part, size_t row, uint16_t label,
                              float *out) {
    const txs_region_map *map = job->map;
    for (size_t x = 0; x < SIDE; x++) {
        size_t nodes[2] = {row * map->grid->columns + part->across.below[x],
                           row * map->grid->columns + part->across.above[x]};
        float memberships[2];
        for (size_t i = 0; i < 2; i++)
            memberships[i] =
                (float)(map->labels[nodes[i]] == label) *
                (DOUBTFUL_MEMBERSHIP + CERTAINTY_MEMBERSHIP * map->certainty[nodes[i]]);
        out[x] = memberships[0] + part->across.share[x] * (memberships[1] - memberships[0]);
    }
}

static void interpolate_membership(const pixel_job *job, const tile *part, uint16_t label,
                                   float *out) {
    float below[SIDE], above[SIDE];
    for (size_t y = 0; y < SIDE; y++) {
        if (!y || part->down.below[y] != part->down.below[y - 1]) {
            membership_across(job, part, part->down.below[y], label, below);
            membership_across(job, part, part->down.above[y], label, above);
        }
        for (size_t x = 0; x < SIDE; x++)
            out[y * SIDE + x] = below[x] + part->down.share[y] * (above[x] - below[x]);
    }
}

static void gather_evidence(const pixel_job *job, const tile *part, uint16_t label, float *out) {
    const txs_evidence *evidence = job->evidence;
    size_t ranks[SIDE];
    float gains[SIDE], constants[SIDE];
    for (size_t y = 0; y < SIDE; y++) {
        for (size_t x = 0; (!y || part->down.node[y] != part->down.node[y - 1]) && x < SIDE; x++) {
            const txs_candidates *candidates =
                &evidence->candidates[part->down.node[y] * job->map->grid->columns +
                                      part->across.node[x]];
            size_t rank = 0;
            while (rank < candidates->count && candidates->labels[rank] != label)
                rank++;
            bool candidate = rank < candidates->count;
            ranks[x] = candidate ? rank : 0;
            gains[x] = candidate ? 1.0f / TXS_EVIDENCE_UNIT : 0.0f;
            constants[x] = !candidate ? ABSENT : candidates->count == 1 ? 1.0f : 0.0f;
        }
        int8_t (*margins)[TXS_CANDIDATES] =
            evidence->margins + part->down.site[y] * evidence->columns;
        for (size_t x = 0; x < SIDE; x++)
            out[y * SIDE + x] = constants[x] + gains[x] * margins[part->across.site[x]][ranks[x]];
    }
}

/* Blurs the plane in the middle of `padded`. Rows run into one another, but only in the margin. */
static void blur(const pixel_job *job, tile *part, const txs_taps *taps, float *out) {
    txs_filter(job->filtering, taps, part->padded, SIDE, AREA + 2 * RADIUS, part->spare[0]);
    txs_filter(job->filtering, taps, part->spare[0], 1, AREA, out);
}

static void add_planes(const pixel_job *job, const float *a, float gain, const float *b,
                       size_t count, float *out) {
    job->filtering->convolve[TXS_ASYMMETRIC]((const float *[]){a, b}, (const float[]){1.0f, gain},
                                             2, count, out);
}

static void smooth_sites(const pixel_job *job, tile *part) {
    const txs_histogram_kernels *kernels = job->map->grid->kernels;
    float *plane = memset(part->padded, 0, sizeof part->padded);
    plane += APRON;
    for (size_t k = 0; k < part->count; k++) {
        gather_evidence(job, part, part->labels[k], plane);
        blur(job, part, &job->near, part->spare[1]);
        add_planes(job, part->spare[1], MEMBERSHIP_WEIGHT, part->scores[k], AREA, part->base[k]);
        memcpy(part->scores[k], part->base[k], sizeof part->base[k]);
    }
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        for (size_t i = 0; i < AREA; i++)
            part->best[i] = part->second[i] = NO_SCORE;
        for (size_t k = 0; k < part->count; k++)
            kernels->rank(part->scores[k], AREA, 0, part->best, part->second, part->winners);
        for (size_t k = 0; k < part->count; k++) {
            kernels->lead(part->scores[k], part->best, part->second, AREA, plane);
            blur(job, part, &job->far, part->spare[1]);
            add_planes(job, part->base[k], NEIGHBOUR_WEIGHT, part->spare[1], AREA, part->scores[k]);
        }
    }
}

/* How likely a label makes the channel values about each pixel, into spare[0], FINE_SIDE a row. */
static void score_channels(const pixel_job *job, tile *part, uint16_t label) {
    const txs_evidence *evidence = job->evidence;
    size_t rows = part->rows.end - part->rows.begin, columns[FINE_SIDE];
    for (size_t x = 0; x < FINE_SIDE; x++)
        columns[x] =
            txs_mirror((ptrdiff_t)(part->columns.begin + x) - FINE_RADIUS, job->source->width);
    float *out = memset(part->spare[0], 0, sizeof part->spare[0]);
    for (size_t y = 0; y < rows + 2 * FINE_RADIUS; y++, out += FINE_SIDE)
        for (size_t channel = 0; channel < evidence->n_channels; channel++) {
            const uint8_t *row =
                evidence->channels[channel] +
                txs_mirror((ptrdiff_t)(part->rows.begin + y) - FINE_RADIUS, job->source->height) *
                    evidence->pitch;
            const float *log_shares = job->log_shares[label][channel];
            for (size_t x = 0; x < FINE_SIDE; x++)
                out[x] += log_shares[row[columns[x]] / (256 / LEVELS)];
        }
    txs_filter(job->filtering, &job->fine, part->spare[0], FINE_SIDE, rows * FINE_SIDE,
               part->spare[1]);
    txs_filter(job->filtering, &job->fine, part->spare[1], 1, rows * FINE_SIDE - 2 * FINE_RADIUS,
               part->spare[0]);
}

static void decide_pixels(const pixel_job *job, tile *part) {
    size_t count = part->columns.end - part->columns.begin;
    float second[2 * TILE] = {0.0f}, between[TILE + 1], row[2 * TILE];
    for (size_t i = 0; i < 4 * TILE * TILE; i++)
        part->fine_best[i] = NO_SCORE;
    for (size_t k = 0; k < part->count; k++) {
        if (job->evidence)
            score_channels(job, part, part->labels[k]);
        for (size_t y = 0; y < part->rows.end - part->rows.begin; y++) {
            const float *sites = part->scores[k] + (MARGIN + y / 2) * SIDE + MARGIN,
                        *next = sites + y % 2 * SIDE;
            for (size_t x = 0; x <= TILE; x++)
                between[x] = 0.5f * (sites[x] + next[x]);
            for (size_t x = 0; x < TILE; x++) {
                row[2 * x] = between[x];
                row[2 * x + 1] = 0.5f * (between[x] + between[x + 1]);
            }
            for (size_t x = 0; job->evidence && x < count; x++)
                row[x] += CHANNEL_WEIGHT * part->spare[0][y * FINE_SIDE + x];
            job->map->grid->kernels->rank(
                row, count, part->labels[k], part->fine_best + y * 2 * TILE, second,
                job->labels + (part->rows.begin + y) * job->source->width + part->columns.begin);
        }
    }
}

static void label_tile(void *argument, size_t index, size_t worker) {
    const pixel_job *job = argument;
    const txs_source *source = job->source;
    tile *part = txs_scratch_of(job->scratch, worker);
    part->rows = txs_task_span(index / job->tiles_across, 2 * TILE, source->height);
    part->columns = txs_task_span(index % job->tiles_across, 2 * TILE, source->width);
    list_labels(job, part);
    for (size_t y = part->rows.begin; y < part->rows.end; y++)
        job->rows->fill(job->labels + y * source->width + part->columns.begin,
                        part->columns.end - part->columns.begin, part->count ? part->labels[0] : 0);
    if (part->count < 2)
        return;
    place_axis(job->map->grid, part->rows.begin, source->height, &part->down);
    place_axis(job->map->grid, part->columns.begin, source->width, &part->across);
    for (size_t k = 0; k < part->count; k++)
        interpolate_membership(job, part, part->labels[k], part->scores[k]);
    if (job->evidence)
        smooth_sites(job, part);
    decide_pixels(job, part);
}

/* Counts a diagonal of pixels in each interior node. */
static level_table *tabulate_levels(txs_call *call, const pixel_job *job) {
    const txs_node_grid *grid = job->map->grid;
    const txs_evidence *evidence = job->evidence;
    level_table *tables = TXS_ZEROS(call, level_table, job->map->count + 1);
    for (size_t node = 0; tables && node < grid->count; node++) {
        size_t y = node / grid->columns * grid->stride, x = node % grid->columns * grid->stride;
        size_t steps =
            txs_min(grid->stride, txs_min(job->source->height - y, job->source->width - x));
        for (size_t channel = 0; evidence->interior[node] && channel < evidence->n_channels;
             channel++)
            for (size_t i = 0; i < steps; i++)
                tables[job->map->labels[node]][channel]
                      [evidence->channels[channel][(y + i) * evidence->pitch + x + i] /
                       (256 / LEVELS)]++;
    }
    for (size_t i = 0; tables && i < (job->map->count + 1) * TXS_PATCH_CHANNELS; i++) {
        float *counts = tables[i / TXS_PATCH_CHANNELS][i % TXS_PATCH_CHANNELS], total = 0.0f;
        for (size_t level = 0; level < LEVELS; level++)
            total += counts[level] += 1.0f;
        for (size_t level = 0; level < LEVELS; level++)
            counts[level] =
                txs_fast_log(counts[level] / total + MIN_LEVEL_SHARE) / (float)evidence->n_channels;
    }
    return tables;
}

static txs_taps gaussian_taps(txs_call *call, double sigma, size_t radius) {
    double values[2 * FINE_RADIUS + 1];
    txs_gaussian(sigma, 2 * radius + 1, values);
    return txs_make_taps(call, values, 2 * radius + 1, 1.0, TXS_EVEN);
}

bool txs_localize(txs_call *call, const txs_source *source, const txs_region_map *map,
                  uint16_t *labels) {
    size_t mark = txs_mark(call);
    txs_evidence evidence;
    pixel_job job = {.filtering = TXS_KERNELS(call, filter),
                     .rows = TXS_KERNELS(call, labels),
                     .source = source,
                     .map = map,
                     .near = gaussian_taps(call, EVIDENCE_SIGMA, RADIUS),
                     .far = gaussian_taps(call, MARGIN_SIGMA, RADIUS),
                     .fine = gaussian_taps(call, CHANNEL_SIGMA, FINE_RADIUS),
                     .tiles_across = txs_ceil_div(source->width, 2 * TILE),
                     .labels = labels};
    if (map->settings->localize && txs_match_templates(call, source, map, &evidence)) {
        job.evidence = &evidence;
        job.log_shares = tabulate_levels(call, &job);
    }
    job.scratch = txs_new_scratch(call, 1, sizeof(tile));
    txs_parallel(call, "boundaries", job.tiles_across * txs_ceil_div(source->height, 2 * TILE),
                 label_tile, &job);
    txs_release(call, mark);
    return txs_ok(call);
}
