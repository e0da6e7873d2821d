/* Fits mixtures to the patches of each class, and finds how far from them familiar cells lie.
 *
 * A mixture lies closer to its own sample than to the next image. So each quarter of a class is
 * measured by a mixture of the other three. Patches come in the order of the images and their rows,
 * so a quarter is whole images, or a strip of one. A limit then extends the tail of the distances:
 *
 *     limit = median + margin (a high quantile - median)
 *
 * Cost: bounded, as the patches are.
 */
#include "novelty/familiar.h"

#include "runtime/select.h"

enum {
    FOLDS = 4,
    MAX_FITTED = 3072,          /* rows, of all the classes together */
    COMPONENTS = 16,            /* of all the classes together, but at least one for each */
    PATCHES_PER_COMPONENT = 16, /* at the least */
    MIN_BORDERS = 4             /* patches, for the fit to have seen how its classes meet */
};

#define RARE_LIMIT 2.0f /* for a class of too few patches to tell its spread */

typedef struct tail {
    double quantile, margins[TXS_EXTENTS];
} tail;

/* With one class, no cell of a good image may pass its limit. With several, a few may. A quick
 * model is measured on its own sample, and so needs more margin. */
static const tail one_class = {0.999, {1.9, 1.65}};
static const tail several_classes = {0.99, {2.5, 1.5}};
static const tail in_sample = {0.9, {5.5, 3.5}};

static bool is_rare(const txs_patches *patches, size_t label) {
    return patches->counts[label] < TXS_MIN_PATCHES;
}

/* Borders would widen a class's mixture, and hide what is new. So only a class that is nearly all
 * borders keeps its mixed patches. */
static void drop_mixed(txs_patches *patches, size_t label) {
    size_t first = txs_first_patch(patches, label), count = patches->counts[label], pure = 0;
    for (size_t i = 0; i < count; i++)
        pure += !patches->mixed[first + i];
    if (pure < txs_max(TXS_MIN_PATCHES, count / 4))
        return;
    patches->counts[label] = 0;
    for (size_t i = first; i < first + count; i++)
        if (!patches->mixed[i])
            memmove(txs_patch_rows(patches, first + patches->counts[label]++),
                    txs_patch_rows(patches, i),
                    patches->cells * patches->columns * sizeof *patches->rows);
}

/* The patches of a class that a fold holds out. Fold number FOLDS holds out none. */
static txs_span held_out(const txs_patches *patches, size_t label, size_t fold) {
    size_t count = fold < FOLDS ? patches->counts[label] : 0;
    return (txs_span){fold * count / FOLDS, (fold + 1) * count / FOLDS};
}

/* Fits the patches of some classes that a fold leaves in: whole, or their centres' near context. */
static bool fit_patches(txs_call *call, const txs_patches *patches, txs_span labels, size_t fold,
                        bool whole, txs_mixture *mixture) {
    size_t cells = whole ? patches->cells : 1,
           columns = whole ? patches->columns : TXS_CONTEXT_FEATURES;
    size_t share =
        txs_min(txs_max(MAX_FITTED / patches->classes, TXS_MIN_PATCHES), patches->quota * cells);
    size_t starts[TXS_MAX_COMPONENTS], count = 0, components = 0;
    float *rows = TXS_NEW(call, float, (labels.end - labels.begin) * share * columns);
    uint32_t random = 1;
    for (size_t label = labels.begin; rows && label < labels.end; label++) {
        txs_span out = held_out(patches, label, fold);
        size_t kept = patches->counts[label] - (out.end - out.begin),
               taken = txs_min(kept * cells, share);
        size_t own = txs_min(txs_max(COMPONENTS / patches->classes, 1),
                             txs_ceil_div(kept, PATCHES_PER_COMPONENT));
        for (size_t k = 0; k < own; k++)
            starts[components++] = count + (2 * k + 1) * taken / (2 * own);
        for (size_t i = 0; i < taken; i++) {
            size_t row = txs_pick_in_part(i, taken, kept * cells, &random), patch = row / cells;
            patch +=
                txs_first_patch(patches, label) + (patch < out.begin ? 0 : out.end - out.begin);
            memcpy(rows + count++ * columns,
                   txs_patch_rows(patches, patch) + row % cells * patches->columns,
                   columns * sizeof *rows);
        }
    }
    if (txs_ok(call))
        txs_fit_mixture(call, rows, count, columns, starts, components, mixture);
    txs_free(call, rows);
    return txs_ok(call);
}

/* Writes distances[patches][cells] for a class, each by a mixture that did not see its patch. */
static bool measure_held_out(txs_call *call, const txs_patches *patches, size_t label,
                             float *distances) {
    for (size_t fold = 0, mark = txs_mark(call); fold < FOLDS; fold++, txs_release(call, mark)) {
        txs_mixture others;
        if (!fit_patches(call, patches, (txs_span){label, label + 1}, fold, true, &others))
            return false;
        txs_metric metric = txs_new_metric(call, &others);
        float *work = TXS_NEW(call, float, txs_metric_floats(&metric));
        if (!txs_ok(call))
            return false;
        txs_span out = held_out(patches, label, fold);
        txs_measure_rows(
            &metric, txs_patch_rows(patches, txs_first_patch(patches, label) + out.begin),
            (out.end - out.begin) * patches->cells, work, distances + out.begin * patches->cells);
    }
    return true;
}

/* The limit of the means of each `group` of distances. `list` is room for them. */
static float limit_of(const float *distances, size_t count, size_t group, double quantile,
                      double margin, double *list) {
    size_t size = count / group;
    memset(list, 0, size * sizeof *list);
    for (size_t i = 0; i < size; i++)
        for (size_t k = 0; k < group; k++)
            list[i] += distances[i * group + k] / (double)group;
    double median = txs_median(list, size);
    double high = txs_select(list, size, (size_t)(quantile * (double)size));
    return fmaxf((float)(median + margin * (high - median)), TXS_MIN_LIMIT);
}

static bool set_limits(txs_call *call, const txs_patches *patches, txs_familiar *familiar) {
    bool quick = txs_is_quick(patches);
    tail t = quick ? in_sample : patches->classes > 1 ? several_classes : one_class;
    familiar->limits = TXS_NEW(call, float, patches->classes *TXS_EXTENTS);
    size_t mark = txs_mark(call), room = patches->quota * patches->cells;
    txs_metric brief = txs_new_metric(call, &familiar->brief);
    float *distances = TXS_NEW(call, float, room),
          *work = TXS_NEW(call, float, txs_metric_floats(&brief));
    double *list = TXS_NEW(call, double, room);
    for (size_t label = 1; txs_ok(call) && label <= patches->classes; label++) {
        float *limits = familiar->limits + (label - 1) * TXS_EXTENTS;
        size_t count = patches->counts[label] * patches->cells;
        limits[TXS_ONE_CELL] = limits[TXS_NINE_CELLS] = RARE_LIMIT;
        if (is_rare(patches, label))
            continue;
        if (quick)
            txs_measure_rows(&brief, txs_patch_rows(patches, txs_first_patch(patches, label)),
                             count, work, distances);
        else if (!measure_held_out(call, patches, label, distances))
            return false;
        for (size_t extent = 0; extent < TXS_EXTENTS; extent++)
            limits[extent] = limit_of(distances, count, extent == TXS_ONE_CELL ? 1 : patches->cells,
                                      t.quantile, t.margins[extent], list);
    }
    txs_release(call, mark);
    return txs_ok(call);
}

bool txs_learn_familiar(txs_call *call, txs_patches *patches, txs_familiar *familiar) {
    txs_span all = {1, patches->classes + 1};
    if (!patches->rows || !fit_patches(call, patches, all, FOLDS, false, &familiar->brief))
        return txs_ok(call);
    bool saw_borders = patches->classes == 1 || patches->at_borders >= MIN_BORDERS;
    familiar->reach = saw_borders ? txs_mixed_reach(patches) : TXS_MAX_REACH;
    familiar->n_full = txs_is_quick(patches) ? 0 : patches->classes;
    for (size_t label = 1; label <= patches->classes; label++)
        drop_mixed(patches, label);
    /* A rare class is as wide as all of them together. */
    for (size_t label = 1; label <= familiar->n_full; label++)
        fit_patches(call, patches, is_rare(patches, label) ? all : (txs_span){label, label + 1},
                    FOLDS, true, &familiar->full[label - 1]);
    set_limits(call, patches, familiar);
    txs_free(call, patches->rows);
    txs_free(call, patches->mixed);
    *patches = (txs_patches){0};
    return txs_ok(call);
}
