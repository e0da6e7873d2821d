/* People draw along the middle of a thin structure, and a classifier would learn that only middles
 * belong to it. So some marks are moved a little aside, as long as the tone there stays nearer to
 * the mark's own than to that of any other class.
 *
 * Cost: four reads for each feature of each row. The rows are bounded in number.
 */
#include "classify/pixel_samples.h"

#include "classify/hypercolumns.h"

enum {
    UNMARKED = 1024, /* rows in all: enough to see a class that covers a few thousandths */
    UNMARKED_PER_NEIGHBOUR = 3,
    ROWS_PER_TASK = 128
};

#define MAX_MOVE 3 /* pixels: half the width of a thin line */
#define MOVED 3    /* one mark in so many */
/* The most that the tone may change, as a share of the way to another class. */
#define NEARNESS 0.4f

bool txs_new_pixel_samples(txs_call *call, const txs_preprocessing *preprocessing, txs_marks *marks,
                           size_t n_images, txs_pixel_samples *samples) {
    size_t columns = txs_pixel_inputs(preprocessing) + txs_feature_count(preprocessing->channels);
    size_t each = txs_ceil_div(UNMARKED, n_images);
    *samples = (txs_pixel_samples){marks, columns, .unmarked_per_image = each};
    samples->places = TXS_NEW(call, txs_position, each);
    samples->known = TXS_NEW(call, uint8_t, each *n_images);
    samples->guesses.starts = TXS_ZEROS(call, size_t, n_images + 1);
    samples->guesses.places = TXS_NEW(call, txs_position, each * n_images);
    samples->guesses.labels = TXS_ZEROS(call, uint8_t, each *n_images);
    return txs_reserve_rows(call, samples->columns, marks->count, &samples->marked) &&
           txs_reserve_rows(call, samples->columns, each * n_images, &samples->unmarked) &&
           txs_reserve_rows(call, samples->columns,
                            txs_ceil_div(each, UNMARKED_PER_NEIGHBOUR) * n_images,
                            &samples->neighbours);
}

bool txs_reserve_rows(txs_call *call, size_t columns, size_t room, txs_pixel_rows *rows) {
    *rows = (txs_pixel_rows){.values = TXS_NEW(call, float, txs_product(room, columns))};
    rows->origins = TXS_NEW(call, uint32_t, room);
    rows->changes = TXS_NEW(call, uint8_t, room);
    return txs_ok(call);
}

typedef struct sample_job {
    const txs_features *features;
    const txs_position *places;
    size_t count, inputs, columns;
    float *rows;
} sample_job;

static void sample_rows(void *argument, size_t index, size_t worker) {
    (void)worker;
    const sample_job *job = argument;
    const txs_features *features = job->features;
    const txs_cells *cells = &features->normalised;
    size_t side = txs_cell_side(features->preprocessing);
    txs_span span = txs_task_span(index, ROWS_PER_TASK, job->count);
    for (size_t i = span.begin; i < span.end; i++) {
        txs_position at = job->places[i];
        float *row = job->rows + i * job->columns;
        txs_sample_hypercolumn(txs_pixel_grids(features), txs_pixel_grid_count(features), at.y,
                               at.x, row);
        memcpy(row + job->inputs,
               cells->features + (at.y / side * cells->width + at.x / side) * cells->columns,
               cells->columns * sizeof *row);
    }
}

bool txs_append_rows(txs_call *call, const txs_features *features, const txs_position *places,
                     size_t count, size_t columns, txs_pixel_rows *rows) {
    sample_job job = {features, places,
                      count,    txs_pixel_inputs(features->preprocessing),
                      columns,  rows->values + rows->count * columns};
    rows->count += count;
    return txs_parallel(call, "sampling", txs_ceil_div(count, ROWS_PER_TASK), sample_rows, &job);
}

/* The detail of a pixel's luminance, and then its value in each channel. */
enum { TONES = 1 + TXS_MAX_CHANNELS };
typedef struct tone {
    float values[TONES];
} tone;

/* Finds the features of level 0 that make a tone, and returns how many there are. */
static size_t find_tone(size_t channels, size_t columns[TONES]) {
    txs_pixel_feature list[TXS_MAX_LEVEL_FEATURES];
    for (size_t f = txs_list_pixel_features(channels, 0, list); f--;)
        if (!strcmp(list[f].name, "value"))
            columns[1 + list[f].channel] = f;
        else if (!strcmp(list[f].name, "detail") && !list[f].channel)
            columns[0] = f;
    return 1 + channels;
}

static tone tone_at(const txs_grid *pixels, const size_t *columns, size_t count, txs_position at) {
    float features[TXS_MAX_LEVEL_FEATURES];
    txs_sample_hypercolumn(pixels, 1, at.y, at.x, features);
    tone found = {{0}};
    for (size_t c = 0; c < count; c++)
        found.values[c] = features[columns[c]];
    return found;
}

static float squared_distance(const tone *a, const tone *b) {
    float sum = 0.0f;
    for (size_t c = 0; c < TONES; c++)
        sum += (a->values[c] - b->values[c]) * (a->values[c] - b->values[c]);
    return sum;
}

static size_t move_along(size_t index, size_t size, uint32_t *random) {
    return txs_mirror((ptrdiff_t)index + (ptrdiff_t)(txs_random_unit(random) * (2 * MAX_MOVE + 1)) -
                          MAX_MOVE,
                      size);
}

static void widen_strokes(const txs_features *features, txs_span span, txs_marks *marks) {
    const txs_source *source = features->source;
    const txs_grid *pixels = txs_pixel_grids(features);
    size_t columns[TONES], tones = find_tone(features->preprocessing->channels, columns);
    tone means[TEXSEG_MAX_CLASSES] = {{{0}}};
    size_t counts[TEXSEG_MAX_CLASSES] = {0};
    for (size_t i = span.begin; i < span.end; i++) {
        tone own = tone_at(pixels, columns, tones, marks->places[i]),
             *mean = &means[marks->labels[i]];
        float weight = 1.0f / (float)++counts[marks->labels[i]];
        for (size_t c = 0; c < TONES; c++)
            mean->values[c] += weight * (own.values[c] - mean->values[c]);
    }
    uint32_t random = 1;
    for (size_t i = span.begin + 1; i < span.end; i += MOVED) {
        txs_position to = marks->places[i];
        tone own = tone_at(pixels, columns, tones, to);
        to.y = move_along(to.y, source->height, &random);
        to.x = move_along(to.x, source->width, &random);
        tone there = tone_at(pixels, columns, tones, to);
        bool alike = !source->valid || source->valid[to.y * source->width + to.x];
        for (size_t k = 0; k < marks->classes; k++)
            alike &= k == marks->labels[i] || !counts[k] ||
                     squared_distance(&own, &there) <
                         NEARNESS * NEARNESS * squared_distance(&own, &means[k]);
        if (alike && counts[marks->labels[i]] > 1)
            marks->places[i] = to;
    }
}

/* Comes just before the unmarked rows of the same image. */
static bool sample_neighbours(txs_call *call, const txs_features *features,
                              txs_pixel_samples *samples) {
    const txs_source *source = features->source;
    txs_pixel_rows *rows = &samples->neighbours;
    txs_position places[UNMARKED / UNMARKED_PER_NEIGHBOUR + 1];
    size_t count = 0;
    for (size_t i = 0; i < samples->n_places; i += UNMARKED_PER_NEIGHBOUR) {
        txs_position at = samples->places[i];
        *(i % 2 ? &at.y : &at.x) += txs_cell_side(features->preprocessing);
        if (at.y < source->height && at.x < source->width &&
            (!source->valid || source->valid[at.y * source->width + at.x])) {
            rows->origins[rows->count + count] = (uint32_t)(samples->unmarked.count + i);
            places[count++] = at;
        }
    }
    return txs_append_rows(call, features, places, count, samples->columns, rows);
}

bool txs_sample_pixels(txs_call *call, const txs_features *features, size_t image,
                       const uint16_t *seeds, const txs_seed_ids *ids, txs_pixel_samples *samples) {
    txs_marks *marks = samples->marks;
    txs_span span = {marks->starts[image], marks->starts[image + 1]};
    widen_strokes(features, span, marks);
    samples->n_places =
        txs_spread_places(features->source, samples->unmarked_per_image, samples->places);
    txs_marks *guesses = &samples->guesses;
    guesses->starts[image] = guesses->count;
    guesses->starts[image + 1] = guesses->count + samples->n_places;
    for (size_t i = 0; i < samples->n_places; i++) {
        txs_position at = guesses->places[guesses->count++] = samples->places[i];
        samples->known[samples->unmarked.count + i] =
            (uint8_t)ids->labels[seeds[at.y * features->source->width + at.x]];
    }
    return txs_append_rows(call, features, marks->places + span.begin, span.end - span.begin,
                           samples->columns, &samples->marked) &&
           sample_neighbours(call, features, samples) &&
           txs_append_rows(call, features, samples->places, samples->n_places, samples->columns,
                           &samples->unmarked);
}
