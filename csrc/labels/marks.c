/* Each class gets an equal part of the budget, and shares it equally among the images that mark it.
 * Within an image, marks are a stratified sample: one from each of so many equal runs of the seeded
 * pixels, at a random place, since a fixed step could fall in with the rows.
 *
 * Neighbouring marks are nearly copies of each other, so a fair test must hold out marks that lie
 * far from the rest. A class that several images mark is split by image. Any other is cut into
 * clusters about its mutually farthest marks, which are whole strokes where there are a few, and
 * the clusters take turns between the folds.
 *
 * Reference: Gonzalez, Clustering to minimize the maximum intercluster distance, 1985.
 * Cost: two passes over the seeds, by runs of equal ids.
 */
#include "labels/marks.h"

#include <math.h>

#include "runtime/elementary.h"

enum {
    CLUSTERS = 6,
    MIN_PER_CLASS = 32, /* marks, however many classes share the budget */
    SITE_SIDE = 16,     /* pixels: marks further apart than this tell different things */
    SITE_BITS = 18      /* of the hash that tells sites apart */
};

/* Picks `wanted` of `total` items that go by in order. */
typedef struct picker {
    size_t total, wanted, passed, picked, next;
    uint32_t random;
} picker;

static void plan_next(picker *p) {
    double stratum = (double)p->total / (double)txs_max(p->wanted, 1);
    size_t begin = (size_t)((double)p->picked * stratum),
           end = (size_t)((double)(p->picked + 1) * stratum);
    p->next = p->picked < p->wanted
                  ? begin + (size_t)((double)txs_random_unit(&p->random) * (double)(end - begin))
                  : SIZE_MAX;
}

static picker new_picker(size_t total, size_t wanted) {
    picker p = {total, txs_min(wanted, total), .random = 1};
    plan_next(&p);
    return p;
}

/* Lets the pixels that count in a run go by, and writes those that are picked. Returns how many. */
static size_t pick_from_run(picker *p, const txs_source *source, size_t y, txs_span run,
                            txs_position *out) {
    const uint8_t *valid = source->valid ? source->valid + y * source->width : NULL;
    size_t count = 0, rank = p->passed, x = run.begin;
    for (p->passed += txs_count_valid_in(source, y, run); p->next < p->passed;
         p->picked++, plan_next(p)) {
        for (; valid && (!valid[x] || rank < p->next); x++)
            rank += valid[x];
        out[count++] = (txs_position){y, valid ? x : x + p->next - rank};
    }
    return count;
}

size_t txs_spread_places(const txs_source *source, size_t count, txs_position *places) {
    picker p = new_picker(source->valid_count, count);
    for (size_t y = 0; y < source->height; y++)
        pick_from_run(&p, source, y, (txs_span){0, source->width}, places + p.picked);
    return p.picked;
}

typedef struct drawing {
    const txs_labels_kernels *kernels;
    const txs_seed_ids *ids;
    txs_marks *marks;
} drawing;

static void count_seeds(const drawing *d, const txs_source *source, const uint16_t *seeds,
                        size_t *counts) {
    for (size_t y = 0; seeds && y < source->height; y++) {
        const uint16_t *row = seeds + y * source->width;
        for (txs_span run = {0, 0}; txs_next_seed_run(d->kernels, row, source->width, &run);)
            counts[d->ids->labels[row[run.begin]] - 1] += txs_count_valid_in(source, y, run);
    }
}

static void pick_seeds(const drawing *d, const txs_source *source, const uint16_t *seeds,
                       picker *pickers) {
    txs_marks *marks = d->marks;
    for (size_t y = 0; seeds && y < source->height; y++) {
        const uint16_t *row = seeds + y * source->width;
        for (txs_span run = {0, 0}; txs_next_seed_run(d->kernels, row, source->width, &run);) {
            int label = d->ids->labels[row[run.begin]] - 1;
            size_t count =
                pick_from_run(&pickers[label], source, y, run, marks->places + marks->count);
            memset(marks->labels + marks->count, label, count);
            marks->count += count;
        }
    }
}

/* `distances` is room for a number for each mark. */
static void split_by_place(txs_marks *marks, size_t label, double *distances) {
    size_t farthest = 0, count = 0;
    for (size_t i = marks->count; i-- > 0;)
        if (marks->labels[i] == label)
            farthest = i, distances[i] = HUGE_VAL, count++;
    for (size_t cluster = 0; cluster < CLUSTERS; cluster++) {
        txs_position centre = marks->places[farthest];
        double longest = 0.0;
        for (size_t i = 0; i < marks->count; i++) {
            if (marks->labels[i] != label)
                continue;
            double dy = (double)marks->places[i].y - (double)centre.y,
                   dx = (double)marks->places[i].x - (double)centre.x;
            if (dy * dy + dx * dx < distances[i]) {
                distances[i] = dy * dy + dx * dx;
                marks->folds[i] = count > 1 ? cluster % TXS_FOLDS : TXS_NEVER_HELD_OUT;
            }
            if (distances[i] > longest)
                longest = distances[i], farthest = i;
        }
    }
}

static bool count_sites(txs_call *call, size_t images, txs_marks *marks) {
    uint8_t *seen = TXS_ZEROS(call, uint8_t, (1 << SITE_BITS) / 8);
    for (size_t image = 0; seen && image < images; image++)
        for (size_t i = marks->starts[image]; i < marks->starts[image + 1]; i++) {
            uint64_t site = (uint64_t)(marks->places[i].y / SITE_SIDE) << 44 ^
                            (uint64_t)(marks->places[i].x / SITE_SIDE) << 22 ^
                            (uint64_t)image << 8 ^ marks->labels[i];
            uint64_t hash = site * 0x9e3779b97f4a7c15u >> (64 - SITE_BITS);
            marks->sites[marks->labels[i]] += !(seen[hash / 8] >> hash % 8 & 1);
            seen[hash / 8] |= (uint8_t)(1 << hash % 8);
        }
    return txs_ok(call);
}

bool txs_draw_marks(txs_call *call, const txs_source *sources, const uint16_t *const *seeds,
                    size_t count, const txs_seed_ids *ids, size_t budget, txs_marks *marks) {
    size_t classes = ids->count, per_class = txs_max(budget / classes, MIN_PER_CLASS);
    *marks = (txs_marks){.classes = classes, .starts = TXS_ZEROS(call, size_t, count + 1)};
    drawing d = {TXS_KERNELS(call, labels), ids, marks};
    size_t *counts = TXS_ZEROS(call, size_t, count *classes), images[TEXSEG_MAX_CLASSES] = {0},
           room = 0;
    for (size_t i = 0; i < count && txs_report(call, "seeds", 0.0); i++) {
        count_seeds(&d, &sources[i], seeds[i], counts + i * classes);
        for (size_t k = 0; k < classes; k++) {
            images[k] += counts[i * classes + k] > 0;
            marks->seeded[k] += counts[i * classes + k];
        }
    }
    for (size_t k = 0; k < classes; k++) {
        room += txs_min(marks->seeded[k], per_class + images[k]);
        marks->by_image[k] = images[k] > 1;
    }
    marks->places = TXS_NEW(call, txs_position, room);
    marks->labels = TXS_NEW(call, uint8_t, room);
    marks->folds = TXS_NEW(call, uint8_t, room);

    size_t mark = txs_mark(call), turns[TEXSEG_MAX_CLASSES] = {0};
    double *distances = TXS_NEW(call, double, room);
    picker *pickers = TXS_NEW(call, picker, classes);
    for (size_t i = 0; i < count && txs_report(call, "seeds", 0.0); i++) {
        for (size_t k = 0; k < classes; k++) {
            pickers[k] = new_picker(counts[i * classes + k], txs_ceil_div(per_class, images[k]));
            turns[k] += counts[i * classes + k] > 0;
        }
        pick_seeds(&d, &sources[i], seeds[i], pickers);
        marks->starts[i + 1] = marks->count;
        for (size_t j = marks->starts[i]; j < marks->count; j++)
            marks->folds[j] = (uint8_t)(turns[marks->labels[j]] % TXS_FOLDS);
    }
    for (size_t k = 0; k < classes && txs_ok(call); k++)
        if (!marks->by_image[k])
            split_by_place(marks, k, distances);
    count_sites(call, count, marks);
    txs_release(call, mark);
    txs_free(call, counts);
    return txs_ok(call);
}
