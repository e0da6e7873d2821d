/* Features whose spreads are alike, as a network's are, keep their proportions, which say how much
 * each matters. One that is far from the rest is in a unit of its own, and is brought near them.
 *
 * Cost: the features of each marked image, of which only one is held at a time.
 */
#include "extra/samples.h"

#include <float.h>
#include <math.h>

#include "runtime/select.h"

enum { UNMARKED = 512, MAX_UNSEEDED = 16 /* images */, STRIPS = 4 /* of folds, in a lone image */ };

#define MAX_SPREAD_RATIO 2.5 /* of a feature to the median one */
#define MIN_SPREAD 1e-6      /* of a feature's mean: any less is rounding */
#define MAX_GAIN 1e30
#define MAX_VALUE 100.0f /* after standardising */
#define GAP 1.25         /* nodes between marks that test each other */

bool txs_open_extra_image(txs_call *call, const txs_extra_images *images, size_t i,
                          size_t n_features, txs_source *source) {
    *source = images->sources[i];
    txs_slice_index at = images->slices ? images->slices[i] : (txs_slice_index){i, 0};
    return source->extra ||
           txs_fetch_extra(call, images->extra, at.volume, at.z, n_features, source);
}

static bool spread_marks(txs_call *call, const txs_extra_images *images, size_t budget,
                         txs_marks *marks) {
    size_t shown = 0;
    for (size_t i = 0; i < images->count; i++)
        shown += images->sources[i].valid_count > 0;
    size_t wanted = txs_min(shown, MAX_UNSEEDED);
    *marks = (txs_marks){.classes = 1, .starts = TXS_ZEROS(call, size_t, images->count + 1)};
    marks->places = TXS_NEW(call, txs_position, budget);
    marks->labels = TXS_ZEROS(call, uint8_t, budget);
    marks->folds = TXS_NEW(call, uint8_t, budget);
    for (size_t i = 0, seen = 0, taken = 0; i < images->count && txs_ok(call); i++) {
        if (images->sources[i].valid_count && seen++ * wanted >= taken * shown) {
            size_t count = txs_spread_places(&images->sources[i], budget / wanted,
                                             marks->places + marks->count);
            for (size_t j = 0; j < count; j++)
                marks->folds[marks->count++] =
                    (uint8_t)((wanted > 1 ? taken : j * STRIPS / count) % TXS_FOLDS);
            taken++;
        }
        marks->starts[i + 1] = marks->count;
    }
    return txs_ok(call);
}

/* Adds the features at a pixel to a row: interpolated, or those of its own node. */
static void sample_at(const txs_grid *grid, txs_position at, bool interpolate, float *row) {
    size_t width = grid->shape[TXS_X], nodes[9];
    size_t own = txs_node_of(grid, TXS_Y, at.y) * width + txs_node_of(grid, TXS_X, at.x);
    float shares[9], total = 0.0f;
    size_t count = interpolate ? txs_nodes_about(grid, own, nodes, shares) : 0;
    for (size_t i = 0; i < count; i++) {
        double dy = ((double)at.y + 0.5) / grid->step[TXS_Y] - 0.5 - (double)(nodes[i] / width);
        double dx = ((double)at.x + 0.5) / grid->step[TXS_X] - 0.5 - (double)(nodes[i] % width);
        total += shares[i] = (float)(fmax(1.0 - fabs(dy), 0.0) * fmax(1.0 - fabs(dx), 0.0));
    }
    for (size_t i = 0; i < count; i++)
        if (shares[i] > 0.0f)
            txs_add_node(grid, nodes[i], shares[i] / total, row);
    if (!(total > 0.0f) && grid->weights[own] > 0.0f)
        txs_add_node(grid, own, 1.0f, row);
}

static void find_apart(const txs_grid *grid, txs_span span, txs_extra_samples *samples) {
    const txs_marks *marks = &samples->marks;
    for (size_t i = span.begin; i < span.end; i++) {
        bool apart = marks->folds[i] < TXS_FOLDS;
        for (size_t j = span.begin; apart && j < span.end; j++)
            apart = marks->labels[j] != marks->labels[i] || marks->folds[j] == marks->folds[i] ||
                    fabs((double)marks->places[i].y - (double)marks->places[j].y) >=
                        GAP * grid->step[TXS_Y] ||
                    fabs((double)marks->places[i].x - (double)marks->places[j].x) >=
                        GAP * grid->step[TXS_X];
        samples->apart[i] = apart;
    }
}

static txs_position next_node(const txs_source *source, txs_position at) {
    size_t step = (size_t)ceil(fmin(source->extra->step[TXS_X], (double)source->width));
    size_t x = at.x + step < source->width ? at.x + step : at.x - txs_min(step, at.x);
    at.x = !source->valid || source->valid[at.y * source->width + x] ? x : at.x;
    return at;
}

static uint8_t nearest_fold(const txs_marks *marks, txs_span span, txs_position at) {
    double least = HUGE_VAL;
    uint8_t fold = TXS_NO_FOLD;
    for (size_t i = span.begin; i < span.end; i++) {
        double dy = (double)marks->places[i].y - (double)at.y,
               dx = (double)marks->places[i].x - (double)at.x;
        if (dy * dy + dx * dx < least)
            least = dy * dy + dx * dx, fold = marks->folds[i];
    }
    return fold;
}

/* Writes up to `wanted` of an image's guesses, and their places. Returns how many. */
static size_t take_guesses(const txs_marks *guesses, size_t image, size_t wanted,
                           txs_position *places, txs_extra_samples *s) {
    size_t first = guesses->starts[image], total = guesses->starts[image + 1] - first;
    txs_span marked = {s->marks.starts[image], s->marks.starts[image + 1]};
    wanted = txs_min(wanted, total);
    for (size_t j = 0; j < wanted; j++) {
        size_t at = first + j * total / wanted;
        places[j] = guesses->places[at];
        s->guesses[s->n_unmarked + j] = guesses->labels[at];
        s->nearest_folds[s->n_unmarked + j] = nearest_fold(&s->marks, marked, places[j]);
    }
    return wanted;
}

static bool sample_images(txs_call *call, const txs_extra_images *images, const txs_marks *guesses,
                          txs_extra_samples *s) {
    const txs_marks *marks = &s->marks;
    size_t marked = 0;
    for (size_t i = 0; i < images->count; i++)
        marked += marks->starts[i] < marks->starts[i + 1];
    size_t each = txs_ceil_div(UNMARKED, txs_max(marked, 1)), room = each * marked;
    txs_position *places = TXS_NEW(call, txs_position, each);
    s->guesses = TXS_NEW(call, uint8_t, room);
    s->nearest_folds = TXS_NEW(call, uint8_t, room);
    s->apart = TXS_NEW(call, bool, marks->count);
    for (size_t i = 0; i < images->count; i++) {
        txs_span span = {marks->starts[i], marks->starts[i + 1]};
        size_t mark = txs_mark(call);
        txs_source source;
        if (span.begin == span.end)
            continue;
        if (!txs_report(call, "extra features", (double)i / (double)images->count) ||
            !txs_open_extra_image(call, images, i, s->n_features, &source))
            return false;
        const txs_grid *grid = source.extra;
        s->columns = txs_round_up(s->n_features = grid->n_features, TXS_VECTOR);
        s->step = fmax(s->step, fmax(grid->step[TXS_Y], grid->step[TXS_X]));
        if (!s->rows)
            s->rows = txs_keep(TXS_ZEROS(call, float, (marks->count + 2 * room) * s->columns));
        if (!txs_ok(call))
            return false;
        /* One class serves novelty alone, which is judged at the nodes. */
        for (size_t j = span.begin; j < span.end; j++)
            sample_at(grid, marks->places[j], marks->classes > 1, s->rows + j * s->columns);
        find_apart(grid, span, s);
        size_t count = guesses->count ? take_guesses(guesses, i, each, places, s)
                                      : txs_spread_places(&source, each, places);
        for (size_t j = 0; j < count; j++) {
            float *row = s->rows + (marks->count + s->n_unmarked++) * s->columns;
            sample_at(grid, places[j], false, row);
            sample_at(grid, next_node(&source, places[j]), false, row + room * s->columns);
        }
        txs_release(call, mark);
    }
    float *unmarked = s->rows + marks->count * s->columns;
    memmove(unmarked + s->n_unmarked * s->columns, unmarked + room * s->columns,
            s->n_unmarked * s->columns * sizeof *unmarked);
    return true;
}

static bool choose_gains(txs_call *call, const float *rows, size_t count, size_t n_features,
                         size_t columns, float **centres, float **gains) {
    *centres = TXS_NEW(call, float, n_features);
    *gains = TXS_NEW(call, float, n_features);
    double *means = TXS_ZEROS(call, double, 3 * n_features);
    if (!txs_ok(call))
        return false;
    double *spreads = means + n_features, *varying = spreads + n_features, total = 0.0;
    for (const float *row = rows; row < rows + count * columns; row += columns)
        for (size_t f = 0; f < n_features; f++)
            means[f] += row[f] / (double)count;
    for (const float *row = rows; row < rows + count * columns; row += columns)
        for (size_t f = 0; f < n_features; f++)
            spreads[f] += (row[f] - means[f]) * (row[f] - means[f]);
    size_t n_varying = 0;
    for (size_t f = 0; f < n_features; f++) {
        spreads[f] = sqrt(spreads[f] / (double)count);
        if (spreads[f] > MIN_SPREAD * fabs(means[f]))
            varying[n_varying++] = spreads[f];
        else
            spreads[f] = 0.0;
    }
    double median = n_varying ? txs_median(varying, n_varying) : 1.0;
    for (size_t f = 0; f < n_features; f++) {
        double ratio = fmin(fmax(spreads[f] / median, 1.0 / MAX_SPREAD_RATIO), MAX_SPREAD_RATIO);
        varying[f] = spreads[f] > 0.0 ? ratio / spreads[f] : 1.0 / fmax(median, fabs(means[f]));
        total += spreads[f] > 0.0 ? ratio * ratio : 0.0;
    }
    for (size_t f = 0; f < n_features; f++) {
        (*centres)[f] = txs_clamp((float)means[f], FLT_MAX);
        (*gains)[f] = (float)fmin(varying[f] / sqrt(n_varying ? total : 1.0), MAX_GAIN);
    }
    txs_free(call, means);
    return true;
}

void txs_standardise_row(const float *centres, const float *gains, size_t n_features, float *row) {
    for (size_t f = 0; f < n_features; f++)
        row[f] = txs_clamp((row[f] - centres[f]) * gains[f], MAX_VALUE);
}

bool txs_sample_extra(txs_call *call, const txs_extra_images *images, const uint16_t *const *seeds,
                      const txs_seed_ids *ids, const txs_marks *guesses, size_t budget,
                      txs_extra_samples *s) {
    *s = (txs_extra_samples){0};
    if (!(seeds
              ? txs_draw_marks(call, images->sources, seeds, images->count, ids, budget, &s->marks)
              : spread_marks(call, images, budget, &s->marks)) ||
        !sample_images(call, images, guesses, s))
        return false;
    /* With the marks too, since a feature may vary in a rare class alone. */
    size_t count = s->marks.count + s->n_unmarked;
    if (!choose_gains(call, s->rows, count, s->n_features, s->columns, &s->centres, &s->gains))
        return false;
    for (size_t i = 0; i < count + s->n_unmarked; i++)
        txs_standardise_row(s->centres, s->gains, s->n_features, s->rows + i * s->columns);
    return true;
}
