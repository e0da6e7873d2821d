/* Template matching along the boundaries (Liu, Wang and Srivastava 2001, section 5).
 *
 * A patch of m = 11 pixels is as far from a region as from its best match among the placements of
 * that region's template. The template is drawn from the region's interior near the boundary in
 * hand, so it follows slow drift, and the background can have one too. Other patches from there
 * give the probability model: the mean and spread, for each pair of regions, of the log ratio of
 * the two distances.
 *
 * Cost: m x TXS_TEMPLATE_SIZE products a site and candidate, only within two nodes of a boundary.
 */
#include "papers/histogram/templates.h"

#include <math.h>
#include <string.h>

#include "runtime/elementary.h"
#include "runtime/select.h"

enum {
    PATCH = 11,          /* pixels, as in the paper */
    CANDIDATE_REACH = 2, /* nodes: half a window, which is how far off a boundary may be */
    TILE = 12,           /* nodes along a task, whose boundaries share templates */
    SEARCH = 10,         /* nodes beyond a tile from which a template may be drawn */
    MAX_SOURCES = 256,   /* nodes from which it is drawn */
    TRIALS = 96,         /* patches a region for the probability model */
    TRIAL_PERIOD = 5,    /* 1 node in so many is kept for those, lest they match themselves */
    MAX_LABELS = 8,      /* in one tile, which bounds its memory */
    MEAN_DIVISOR = 16    /* more than PATCH, so that some of a patch's mean stays */
};

#define ROUNDING 3.0f /* the distance that coarse levels leave between equal patches */
#define CLIP 2.0f     /* of the evidence, so that no one site outweighs its neighbours */
/* A channel's usual range takes BYTE_RANGE levels about BYTE_MIDDLE. Neither is whole, which keeps
 * the values of whole-number images off the edges between levels. */
#define BYTE_RANGE 231.7
#define BYTE_MIDDLE 128.37f
#define MIN_RANGE 0.01      /* scaled samples, for a flat image */
#define MAX_COLOUR_GAIN 3.0 /* over that of the widest channel before, lest noise fill the byte */
#define MIN_VARIANCE 1e-4f  /* of the log ratio; it divides */

typedef struct match_job {
    const txs_source *source;
    const txs_region_map *map;
    txs_evidence *evidence;
    size_t length, tiles_across; /* of a patch */
    txs_scratch templates;
} match_job;

/* ---- Patches ---- */

typedef struct byte_job {
    const float *plane;
    size_t height, pitch, rows;
    float middle, gain;
    uint8_t *bytes;
} byte_job;

static void round_rows(void *argument, size_t index, size_t worker) {
    (void)worker;
    const byte_job job = *(const byte_job *)argument;
    txs_span rows = txs_task_span(index, job.rows, job.height + 2 * TXS_CHANNEL_MARGIN);
    for (size_t y = rows.begin; y < rows.end; y++) {
        const float *in =
            job.plane + txs_mirror((ptrdiff_t)y - TXS_CHANNEL_MARGIN, job.height) * job.pitch;
        for (size_t x = 0; x < job.pitch; x++) {
            float value = (in[x] - job.middle) * job.gain + BYTE_MIDDLE;
            value = value > 0.0f ? value : 0.0f;
            job.bytes[y * job.pitch + x] = (uint8_t)(value < 255.0f ? value : 255.0f);
        }
    }
}

/* A channel's usual range is from its 1st percentile to its 99th. */
static bool read_channels(txs_call *call, const txs_source *source, txs_evidence *evidence) {
    size_t pitch = evidence->pitch = source->width + 2 * TXS_CHANNEL_MARGIN,
           count = source->n_positions;
    size_t height = source->height + 2 * TXS_CHANNEL_MARGIN;
    evidence->n_channels = txs_min(source->bands, TXS_PATCH_CHANNELS);
    double widest = MIN_RANGE;
    for (size_t channel = 0; channel < evidence->n_channels; channel++) {
        uint8_t *bytes = TXS_NEW(call, uint8_t, txs_product(height, pitch));
        float *plane = txs_read_channel(call, source, channel, TXS_CHANNEL_MARGIN);
        if (!plane)
            return false;
        double sample[TXS_SCALE_SAMPLES];
        for (size_t i = 0; i < count; i++)
            sample[i] =
                plane[source->positions[i].y * pitch + source->positions[i].x + TXS_CHANNEL_MARGIN];
        double low = txs_select(sample, count, count / 100),
               high = txs_select(sample, count, count - 1 - count / 100);
        widest = fmax(widest, high - low);
        byte_job job = {plane,
                        source->height,
                        pitch,
                        txs_rows_per_task(pitch),
                        (float)(0.5 * (low + high)),
                        (float)(BYTE_RANGE / fmax(high - low, widest / MAX_COLOUR_GAIN)),
                        bytes};
        txs_parallel(call, "channels", txs_ceil_div(height, job.rows), round_rows, &job);
        txs_free(call, plane);
        evidence->channels[channel] = bytes + TXS_CHANNEL_MARGIN * (pitch + 1);
    }
    return txs_ok(call);
}

/* A 3 x 3 square and a pixel on either side, with most of their mean taken out so that shape counts
 * for more than brightness; then the mean of each colour. Values go `step` apart. The pixels whose
 * bits are set in `spliced` come from round `other`, not from round `centre`. */
TXS_INLINE void read_patch(const match_job *job, size_t centre, size_t other, unsigned spliced,
                           size_t step, uint16_t *out) {
    const txs_evidence *evidence = job->evidence;
    const ptrdiff_t down = (ptrdiff_t)evidence->pitch;
    const ptrdiff_t offsets[PATCH] = {0,         -1,       1,        -down, down, -down - 1,
                                      -down + 1, down - 1, down + 1, -2,    2};
    int values[PATCH], sum = 0;
    for (size_t k = 0; k < PATCH; k++)
        sum += values[k] =
            (evidence->channels[0] + (spliced >> k & 1 ? other : centre))[offsets[k]];
    int shift = (128 * PATCH - sum) / MEAN_DIVISOR;
    for (size_t k = 0; k < PATCH; k++) {
        int value = values[k] + shift;
        out[k * step] = (uint16_t)((unsigned)(value < 0     ? 0
                                              : value > 255 ? 255
                                                            : value) /
                                   (256 / TXS_PATCH_LEVELS));
    }
    for (size_t channel = 1; channel < evidence->n_channels; channel++) {
        unsigned total = 0;
        for (size_t k = 1; k <= 4; k++)
            total +=
                (evidence->channels[channel] + (spliced >> k & 1 ? other : centre))[offsets[k]];
        out[(PATCH + channel - 1) * step] = (uint16_t)(total / (4 * 256 / TXS_PATCH_LEVELS));
    }
}

/* The bits of a patch's pixels right of its centre, and below it. */
static const unsigned HALVES[2] = {1 << 2 | 1 << 6 | 1 << 8 | 1 << 10, 1 << 4 | 1 << 7 | 1 << 8};

static float log_distance(const match_job *job, const txs_template *placements,
                          const uint16_t *patch) {
    return txs_fast_log((float)job->map->grid->kernels->match(placements, patch, job->length) +
                        ROUNDING);
}

/* ---- Templates and their models ---- */

typedef struct tile {
    txs_span rows, columns;
    size_t count;
    uint8_t labels[MAX_LABELS];
    txs_template *templates;
    size_t trials[MAX_LABELS][TRIALS]; /* centres */
    float middles[MAX_LABELS][MAX_LABELS], gains[MAX_LABELS][MAX_LABELS];
} tile;

static size_t slot_of(const tile *part, uint8_t label) {
    size_t slot = 0;
    while (slot < part->count && part->labels[slot] != label)
        slot++;
    return slot;
}

/* A label's nodes round a tile, nearest first: interior ones, or failing those any. */
static size_t find_sources(const match_job *job, const tile *part, uint8_t label,
                           txs_position *nodes) {
    const txs_node_grid *grid = job->map->grid;
    size_t count = 0, middle_row = (part->rows.begin + part->rows.end) / 2;
    size_t middle_column = (part->columns.begin + part->columns.end) / 2;
    for (int any = 0; any < 2 && count < 2; any++)
        for (size_t ring = 0; ring <= TILE / 2 + SEARCH; ring++) {
            txs_span rows = txs_span_around(middle_row, ring, grid->rows);
            txs_span columns = txs_span_around(middle_column, ring, grid->columns);
            for (size_t y = rows.begin; y < rows.end; y++)
                for (size_t x = columns.begin; x < columns.end; x++) {
                    bool on_ring = y + ring == middle_row || y == middle_row + ring ||
                                   x + ring == middle_column || x == middle_column + ring;
                    size_t node = y * grid->columns + x;
                    if (!on_ring)
                        x = middle_column + ring - 1;
                    else if (job->map->labels[node] == label && count < MAX_SOURCES &&
                             (any ? grid->coverage[node] > 0.0f : job->evidence->interior[node]))
                        nodes[count++] = (txs_position){y, x};
                }
        }
    return count;
}

/* The centre of patch `index` of an even sample from the nodes. */
static size_t draw_centre(const match_job *job, const txs_position *nodes, size_t count,
                          uint32_t index) {
    size_t stride = job->map->grid->stride;
    txs_position node = nodes[index % (uint32_t)count];
    /* An additive recurrence with irrational steps, in 32-bit fractions, covers a node evenly. */
    size_t y = node.y * stride + ((index * 3242174889u >> 16) * stride >> 16);
    size_t x = node.x * stride + ((index * 2447445414u >> 16) * stride >> 16);
    return txs_min(y, job->source->height - 1) * job->evidence->pitch +
           txs_min(x, job->source->width - 1);
}

static void build_template(const match_job *job, tile *part, size_t slot) {
    txs_position nodes[MAX_SOURCES];
    size_t count = find_sources(job, part, part->labels[slot], nodes);
    txs_template *placements = &part->templates[slot];
    size_t spared = txs_ceil_div(count, TRIAL_PERIOD);
    for (size_t i = 1; i < spared; i++) {
        txs_position held = nodes[i];
        nodes[i] = nodes[TRIAL_PERIOD * i];
        nodes[TRIAL_PERIOD * i] = held;
    }
    for (uint32_t i = 0; i < TRIALS; i++)
        part->trials[slot][i] = draw_centre(job, nodes, spared, i);
    size_t first = count > spared ? spared : 0;
    for (uint32_t i = 0; i < TXS_TEMPLATE_SIZE; i++)
        read_patch(job, draw_centre(job, nodes + first, count - first, i), 0, 0, TXS_TEMPLATE_SIZE,
                   &placements->values[0][i]);
    uint16_t squares[TXS_TEMPLATE_SIZE] = {0};
    for (size_t k = 0; k < job->length; k++)
        for (size_t i = 0; i < TXS_TEMPLATE_SIZE; i++)
            squares[i] += (uint16_t)(placements->values[k][i] * placements->values[k][i]);
    memcpy(placements->values[job->length], squares, sizeof squares);
}

static float log_ratio(const match_job *job, const tile *part, size_t a, size_t b,
                       const uint16_t *patch) {
    return log_distance(job, &part->templates[b], patch) -
           log_distance(job, &part->templates[a], patch);
}

/* Finds the line that takes the log ratio to +1 in region a and -1 in b, flatter if they overlap. A
 * patch across the boundary tends to look like the rougher side, so the line's zero is drawn
 * towards the ratio of patches spliced from both. */
static void fit_pair(const match_job *job, tile *part, size_t a, size_t b) {
    float means[2] = {0.0f}, across = 0.0f, variance = MIN_VARIANCE;
    for (size_t side = 0; side < 2; side++) {
        const size_t *own = part->trials[side ? b : a], *other = part->trials[side ? a : b];
        for (size_t i = 0; i < TRIALS; i++) {
            uint16_t patch[TXS_LANES];
            read_patch(job, own[i], 0, 0, 1, patch);
            float ratio = log_ratio(job, part, a, b, patch);
            means[side] += ratio / TRIALS;
            variance += ratio * ratio / (2 * TRIALS);
            if (i < TRIALS / 2) {
                read_patch(job, own[i], other[i], HALVES[i % 2], 1, patch);
                across += log_ratio(job, part, a, b, patch) / TRIALS;
            }
        }
        variance -= 0.5f * means[side] * means[side];
    }
    float gap = fmaxf(means[0] - means[1], 0.0f), middle = 0.5f * (means[0] + means[1]);
    part->gains[a][b] = part->gains[b][a] = 2.0f * gap / (gap * gap + 0.5f * variance);
    part->middles[a][b] = middle + 0.5f * (across - middle);
    part->middles[b][a] = -part->middles[a][b];
}

/* ---- Sites ---- */

static void match_node(const match_job *job, tile *part, size_t row, size_t column) {
    const txs_evidence *evidence = job->evidence;
    const txs_candidates *candidates =
        &evidence->candidates[row * job->map->grid->columns + column];
    size_t slots[TXS_CANDIDATES], side = job->map->grid->stride / 2;
    for (size_t i = 0; i < candidates->count; i++) {
        slots[i] = slot_of(part, candidates->labels[i]);
        if (slots[i] == MAX_LABELS)
            return; /* a crowded tile leaves some nodes as they were */
        if (slots[i] == part->count) {
            part->labels[part->count++] = candidates->labels[i];
            build_template(job, part, slots[i]);
        }
        for (size_t j = 0; j < i; j++)
            if (part->gains[slots[i]][slots[j]] < 0.0f)
                fit_pair(job, part, slots[i], slots[j]);
    }
    txs_span rows = txs_task_span(row, side, evidence->rows),
             columns = txs_task_span(column, side, evidence->columns);
    for (size_t y = rows.begin; y < rows.end; y++)
        for (size_t x = columns.begin; x < columns.end; x++) {
            uint16_t patch[TXS_LANES];
            float distances[TXS_CANDIDATES];
            read_patch(job, 2 * y * evidence->pitch + 2 * x, 0, 0, 1, patch);
            for (size_t i = 0; i < candidates->count; i++)
                distances[i] = log_distance(job, &part->templates[slots[i]], patch);
            for (size_t i = 0; i < candidates->count; i++) {
                float least = CLIP;
                for (size_t j = 0; j < candidates->count; j++) {
                    float margin =
                        (distances[j] - distances[i] - part->middles[slots[i]][slots[j]]) *
                        part->gains[slots[i]][slots[j]];
                    least = j != i && margin < least ? margin : least;
                }
                evidence->margins[y * evidence->columns + x][i] =
                    (int8_t)(TXS_EVIDENCE_UNIT * (least > -CLIP ? least : -CLIP));
            }
        }
}

static void match_tile(void *argument, size_t index, size_t worker) {
    const match_job *job = argument;
    const txs_node_grid *grid = job->map->grid;
    tile part;
    part.rows = txs_task_span(index / job->tiles_across, TILE, grid->rows);
    part.columns = txs_task_span(index % job->tiles_across, TILE, grid->columns);
    part.count = 0;
    part.templates = txs_scratch_of(job->templates, worker);
    for (size_t i = 0; i < MAX_LABELS * MAX_LABELS; i++) {
        part.gains[i / MAX_LABELS][i % MAX_LABELS] = -1.0f; /* not yet fitted */
        part.middles[i / MAX_LABELS][i % MAX_LABELS] = 0.0f;
    }
    for (size_t row = part.rows.begin; row < part.rows.end; row++)
        for (size_t column = part.columns.begin; column < part.columns.end; column++)
            if (job->evidence->candidates[row * grid->columns + column].count > 1)
                match_node(job, &part, row, column);
}

static void find_candidates(void *argument, size_t row, size_t worker) {
    (void)worker;
    const match_job *job = argument;
    const txs_node_grid *grid = job->map->grid;
    const uint16_t *labels = job->map->labels;
    uint8_t votes[TEXSEG_MAX_REGIONS + 1] = {0},
                                       seen[(2 * CANDIDATE_REACH + 1) * (2 * CANDIDATE_REACH + 1)];
    txs_span rows = txs_span_around(row, CANDIDATE_REACH, grid->rows);
    for (size_t column = 0, node = row * grid->columns; column < grid->columns; column++, node++) {
        txs_candidates *candidates = &job->evidence->candidates[node];
        *candidates = (txs_candidates){1, {(uint8_t)labels[node]}};
        txs_span columns = txs_span_around(column, CANDIDATE_REACH, grid->columns);
        size_t n_seen = 0;
        for (size_t y = rows.begin; grid->coverage[node] && y < rows.end; y++)
            for (size_t i = y * grid->columns + columns.begin; i < y * grid->columns + columns.end;
                 i++)
                if (labels[i] != labels[node] && grid->coverage[i] && !votes[labels[i]]++)
                    seen[n_seen++] = (uint8_t)labels[i];
        while (n_seen) {
            size_t best = 0;
            for (size_t i = 1; i < n_seen; i++)
                best = votes[seen[i]] > votes[seen[best]] ? i : best;
            if (candidates->count < TXS_CANDIDATES)
                candidates->labels[candidates->count++] = seen[best];
            votes[seen[best]] = 0;
            seen[best] = seen[--n_seen];
        }
    }
}

bool txs_match_templates(txs_call *call, const txs_source *source, const txs_region_map *map,
                         txs_evidence *evidence) {
    const txs_node_grid *grid = map->grid;
    *evidence = (txs_evidence){.interior = TXS_NEW(call, uint8_t, grid->count),
                               .candidates = TXS_NEW(call, txs_candidates, grid->count),
                               .rows = txs_ceil_div(source->height, 2),
                               .columns = txs_ceil_div(source->width, 2)};
    if (!read_channels(call, source, evidence))
        return false;
    txs_mark_interior(call, map, evidence->interior);
    evidence->margins =
        txs_allocate(call, evidence->rows * evidence->columns, sizeof *evidence->margins, true);
    match_job job = {source,
                     map,
                     evidence,
                     PATCH + evidence->n_channels - 1,
                     txs_ceil_div(grid->columns, TILE),
                     txs_new_scratch(call, MAX_LABELS, sizeof(txs_template))};
    txs_parallel(call, "candidates", grid->rows, find_candidates, &job);
    txs_parallel(call, "templates", job.tiles_across * txs_ceil_div(grid->rows, TILE), match_tile,
                 &job);
    txs_free(call, job.templates.memory);
    return txs_ok(call);
}
