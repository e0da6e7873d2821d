/* A few windows that hold marks of every class are copied under each of a fixed list of changes,
 * one change at a time. Both classifiers' features are extracted from each copy, and sampled where
 * the marks now lie. Every row notes its change, so that those which would mix up the classes can
 * be left out of training (pixel_classifier.c).
 *
 * Cost: that of extracting features, for about 12 times MAX_AREA pixels at the most.
 */
#include "classify/augment.h"

#include "image/perturb.h"

static const txs_perturbation perturbations[] = {
    {TEXSEG_CHANGE_EXPOSURE, .gain = 0.62f, .about_black = true},
    {TEXSEG_CHANGE_EXPOSURE, .gain = 1.45f, .about_black = true},
    {TEXSEG_CHANGE_EXPOSURE, .gain = 0.62f},
    {TEXSEG_CHANGE_EXPOSURE, .gain = 1.5f},
    {TEXSEG_CHANGE_FOCUS, .blur = 1.0f},
    {TEXSEG_CHANGE_FOCUS, .blur = -0.7f},
    {TEXSEG_CHANGE_NOISE, .noise = 0.35f},
    {TEXSEG_CHANGE_ROTATION, .degrees = 30.0f},
    {TEXSEG_CHANGE_ROTATION, .degrees = 60.0f},
    {TEXSEG_CHANGE_ROTATION, .degrees = 90.0f},
    {TEXSEG_CHANGE_ROTATION, .degrees = 120.0f},
    {TEXSEG_CHANGE_ROTATION, .degrees = 150.0f},
};

enum {
    COPIES = sizeof perturbations / sizeof *perturbations,
    MAX_SIDE = 512, /* pixels of a window: room for several strokes and their context */
    MIN_SIDE = 192,
    MAX_AREA = 3 * MAX_SIDE *
        MAX_SIDE, /* pixels of all windows, but for those that a class needs */
    MAX_SAMPLES = 16 * MAX_SIDE * MAX_SIDE, /* of one window, over all its bands */
    MIN_SITES = 3,        /* of every class: with fewer, the folds are too alike to test anything */
    COPIED_MARKS = 16384, /* rows, for the pixel classifier */
    COPIED_CELLS = 6144   /* and for the region classifier */
};

#define COPY_WEIGHT 1.5f /* of all the copied cells of a class, against its own cells */

/* And in the class Gaussians, where more would blunt the discriminants that place the borders. */
#define COPY_GAUSSIAN_WEIGHT 0.1f

static txs_span span_about(size_t centre, size_t side, size_t size) {
    side = txs_min(side, size);
    size_t begin = txs_min(centre - txs_min(centre, side / 2), size - side);
    return (txs_span){begin, begin + side};
}

static bool holds(const txs_window *window, txs_position at) {
    return at.y >= window->ys.begin && at.y < window->ys.end && at.x >= window->xs.begin &&
           at.x < window->xs.end;
}

/* Adds windows until one holds each class that the image marks and that is not yet `covered`. */
static void cover_classes(const txs_marks *marks, const txs_source *source, size_t image,
                          size_t side, bool *covered, txs_augmentation *a) {
    size_t first = marks->starts[image], count = marks->starts[image + 1] - first;
    /* Marks are in the order of the rows, so this starts from the middle of the image. */
    for (size_t turn = 0; turn < count; turn++) {
        size_t i = first + (turn + count / 2) % count;
        if (covered[marks->labels[i]])
            continue;
        txs_window *window = &a->windows[a->n_windows++];
        *window = (txs_window){image, span_about(marks->places[i].y, side, source->height),
                               span_about(marks->places[i].x, side, source->width)};
        for (size_t j = first; j < first + count; j++)
            covered[marks->labels[j]] |= holds(window, marks->places[j]);
    }
}

static size_t choose_side(const txs_preprocessing *preprocessing, size_t windows) {
    size_t side = MAX_SIDE;
    while (side > MIN_SIDE &&
           (windows * side * side > MAX_AREA || preprocessing->bands * side * side > MAX_SAMPLES))
        side -= TXS_CELL;
    /* Coarse textures need as many cells, but a copy must stay small beside its image. */
    return preprocessing->working_level > 0 && preprocessing->bands <= 4 ? 2 * side : side;
}

static bool choose_windows(txs_call *call, const txs_source *sources, size_t count,
                           const txs_preprocessing *preprocessing, const txs_marks *marks,
                           txs_augmentation *a) {
    size_t marked = 0;
    for (size_t i = 0; i < count; i++)
        marked += marks->starts[i] < marks->starts[i + 1];
    size_t side = choose_side(preprocessing, marked),
           wanted = txs_min(marked, MAX_AREA / (MIN_SIDE * MIN_SIDE));
    a->windows = TXS_NEW(call, txs_window, (wanted + 1) * marks->classes);
    bool covered[TEXSEG_MAX_CLASSES] = {0};
    /* `wanted` images, evenly spread, show all their classes. The others add only those still
     * missing. */
    for (size_t i = 0, seen = 0; txs_ok(call) && i < count; i++) {
        if (marks->starts[i] == marks->starts[i + 1])
            continue;
        bool anew[TEXSEG_MAX_CLASSES] = {0}, due = seen++ * wanted % marked < wanted;
        cover_classes(marks, &sources[i], i, side, due ? anew : covered, a);
        for (size_t k = 0; k < marks->classes; k++)
            covered[k] |= anew[k];
    }
    return txs_ok(call);
}

bool txs_plan_augmentation(txs_call *call, const txs_source *sources, size_t count,
                           const txs_preprocessing *preprocessing, txs_pixel_samples *pixels,
                           txs_augmentation *a) {
    const txs_marks *marks = pixels->marks;
    *a = (txs_augmentation){0};
    for (size_t k = 0; k < marks->classes; k++)
        if (marks->sites[k] < MIN_SITES)
            return txs_ok(call);
    if (!choose_windows(call, sources, count, preprocessing, marks, a))
        return false;
    size_t inside = 0, draws = 2 * COPIES * a->n_windows;
    for (const txs_window *window = a->windows; window < a->windows + a->n_windows; window++)
        for (size_t i = marks->starts[window->image]; i < marks->starts[window->image + 1]; i++)
            inside += holds(window, marks->places[i]);
    a->every = txs_ceil_div(COPIES * inside, COPIED_MARKS);
    /* A copy's turn among the marks goes on from window to window, so each takes at most one more.
     */
    txs_reserve_rows(call, pixels->columns, COPIES * (inside / a->every + a->n_windows),
                     &pixels->marked_copies);
    txs_reserve_rows(call, pixels->columns,
                     COPIES * a->n_windows *
                         (pixels->unmarked_per_image / TXS_UNMARKED_PER_COPY + 1),
                     &pixels->unmarked_copies);
    txs_new_training_set(call, preprocessing->channels, marks->classes, draws, COPIED_CELLS,
                         &a->cells);
    a->changes = TXS_NEW(call, uint8_t, draws * marks->classes * (a->cells.quota + 1));
    return txs_ok(call);
}

/* Samples every so many of places[count], from the `turn`-th, that the copy shows. */
static bool sample_copied_places(txs_call *call, const txs_features *features, const txs_copy *copy,
                                 texseg_change change, const txs_position *places, size_t first,
                                 size_t count, size_t every, size_t turn, size_t columns,
                                 txs_pixel_rows *rows) {
    txs_position *found = TXS_NEW(call, txs_position, count);
    size_t taken = 0;
    for (size_t i = 0; found && i < count; i++)
        if (txs_find_in_copy(copy, places[i], &found[taken]) && turn++ % every == 0) {
            rows->origins[rows->count + taken] = (uint32_t)(first + i);
            rows->changes[rows->count + taken++] = (uint8_t)change;
        }
    return txs_append_rows(call, features, found, taken, columns, rows);
}

/* Gives each cell of a copy the labels of the original cell that holds its centre, and draws from
 * them. */
static bool sample_copied_cells(txs_call *call, const txs_features *features, const txs_copy *copy,
                                const uint16_t *seeded, const txs_label_map *grown,
                                txs_training_set *cells) {
    size_t side = txs_cell_side(features->preprocessing), count = txs_cell_count(&features->cells);
    txs_label_map maps[2];
    for (size_t k = 0; k < 2; k++)
        maps[k] = (txs_label_map){features->cells.height, features->cells.width, grown->count,
                                  .labels = TXS_ZEROS(call, uint32_t, count)};
    if (!txs_ok(call))
        return false;
    for (size_t cell = 0; cell < count; cell++) {
        txs_position centre = {txs_min(cell / maps->width * side + side / 2,
                                       copy->source.height - 1),
                               txs_min(cell % maps->width * side + side / 2,
                                       copy->source.width - 1)},
                     from;
        if (txs_find_in_original(copy, centre, &from)) {
            size_t original = from.y / side * grown->width + from.x / side;
            maps[0].labels[cell] = seeded[original];
            maps[1].labels[cell] = grown->labels[original];
        }
    }
    txs_draw_cells(features, &maps[0], INFINITY, cells);
    txs_draw_cells(features, &maps[1], TXS_GROWN_WEIGHT, cells);
    return true;
}

bool txs_augment_image(txs_call *call, const txs_features *original, size_t image,
                       const uint16_t *seeded, const txs_label_map *grown,
                       txs_pixel_samples *pixels, txs_augmentation *a) {
    const txs_marks *marks = pixels->marks;
    const txs_preprocessing *preprocessing = original->preprocessing;
    size_t first = marks->starts[image], mark = txs_mark(call);
    txs_progress whole = call->progress;
    for (size_t w = 0; w < a->n_windows; w++)
        for (size_t i = 0; a->windows[w].image == image && i < COPIES;
             i++, txs_release(call, mark)) {
            const txs_window *window = &a->windows[w];
            texseg_change change = perturbations[i].change;
            txs_set_progress(call, whole, (double)i / COPIES, (double)(i + 1) / COPIES);
            txs_copy copy;
            txs_features features;
            size_t cells = a->cells.count;
            if (!txs_perturb(call, original->source, window->ys, window->xs,
                             preprocessing->band_scales, perturbations[i], &copy) ||
                !txs_extract_features(call, &copy.source, preprocessing, true, &features) ||
                !sample_copied_places(call, &features, &copy, change, marks->places + first, first,
                                      marks->starts[image + 1] - first, a->every, i,
                                      pixels->columns, &pixels->marked_copies) ||
                !sample_copied_places(call, &features, &copy, change, pixels->places,
                                      pixels->unmarked.count - pixels->n_places, pixels->n_places,
                                      TXS_UNMARKED_PER_COPY, i, pixels->columns,
                                      &pixels->unmarked_copies) ||
                !sample_copied_cells(call, &features, &copy, seeded, grown, &a->cells))
                return false;
            memset(a->changes + cells, change, a->cells.count - cells);
        }
    return txs_ok(call);
}

static void add_weights(const txs_training_set *set, size_t row, float totals[][2]) {
    totals[set->labels[row]][0] += set->weights[row];
    totals[set->labels[row]][1] += set->gaussian_weights[row];
}

bool txs_add_copied_cells(txs_call *call, const txs_augmentation *a, unsigned changes,
                          size_t channels, txs_training_set *training_set) {
    if (!changes)
        return txs_ok(call);
    const txs_training_set own = *training_set, *copies = &a->cells;
    if (!txs_new_training_set(call, channels, own.classes, 1, own.count + copies->count,
                              training_set))
        return false;
    float own_totals[TEXSEG_MAX_CLASSES + 1][2] = {{0}},
                                          copied_totals[TEXSEG_MAX_CLASSES + 1][2] = {{0}};
    for (size_t row = 0; row < own.count; row++) {
        add_weights(&own, row, own_totals);
        txs_copy_row(&own, row, training_set);
    }
    for (size_t row = 0; row < copies->count; row++)
        if (a->changes[row] & changes) {
            add_weights(copies, row, copied_totals);
            txs_copy_row(copies, row, training_set);
        }
    for (size_t row = own.count; row < training_set->count; row++) {
        const float *own_total = own_totals[training_set->labels[row]],
                    *copied = copied_totals[training_set->labels[row]];
        training_set->weights[row] *= COPY_WEIGHT * own_total[0] / copied[0];
        training_set->gaussian_weights[row] *=
            copied[1] > 0.0f ? COPY_GAUSSIAN_WEIGHT * own_total[1] / copied[1] : 0.0f;
    }
    return true;
}
