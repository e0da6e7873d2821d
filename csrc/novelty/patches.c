/* Stratified sampling: each image gives each class an equal share of its quota, spread over the
 * class's cells in scan order.
 *
 * Cost: two passes over the labels of each image.
 */
#include "novelty/patches.h"

/* Patches of all the classes together. */
enum { QUICK_PATCHES = 256, PATCHES_OF_ONE = 768, PATCHES_OF_SEVERAL = 2048 };

#define MIN_WEIGHT 0.75f /* of a cell that is not at a mask */

void txs_describe_cell(const txs_features *features, size_t cell, size_t columns, float *out) {
    const float *near = features->grids[1].values;
    const txs_cells *cells = &features->normalised;
    memcpy(out, near + cell * TXS_CONTEXT_FEATURES, TXS_CONTEXT_FEATURES * sizeof *out);
    if (columns > TXS_CONTEXT_FEATURES)
        memcpy(out + TXS_CONTEXT_FEATURES, cells->features + cell * cells->columns,
               cells->columns * sizeof *out);
}

bool txs_is_mixed(const txs_cells *cells, const txs_label_map *classes, size_t y, size_t x,
                  size_t reach) {
    txs_span ys = txs_span_around(y, reach, cells->height),
             xs = txs_span_around(x, reach, cells->width);
    uint32_t own = classes->labels[y * cells->width + x];
    bool mixed = false;
    for (size_t i = ys.begin; i < ys.end; i++)
        for (size_t j = xs.begin, cell = i * cells->width + j; j < xs.end; j++, cell++) {
            /* The image's own edge cuts the last cells short, and is no mask. */
            bool last = i + 1 == cells->height || j + 1 == cells->width;
            mixed |= last ? !(cells->weights[cell] > 0.0f) : cells->weights[cell] < MIN_WEIGHT;
            mixed |= classes->labels[cell] != own;
        }
    return mixed;
}

static bool allocate_patches(txs_call *call, size_t channels, size_t classes,
                             txs_patches *patches) {
    bool quick = txs_is_quick(patches) || classes > TXS_MAX_FULL;
    patches->cells = quick ? 1 : patches->cells;
    size_t budget = quick                 ? QUICK_PATCHES
                    : patches->images > 1 ? PATCHES_OF_SEVERAL
                                          : PATCHES_OF_ONE;
    patches->classes = classes;
    patches->quota = txs_max(budget / classes, TXS_MIN_PATCHES);
    patches->columns = quick ? TXS_CONTEXT_FEATURES : txs_full_columns(channels);
    size_t room = classes * patches->quota;
    patches->rows = txs_keep(TXS_NEW(call, float, room * patches->cells * patches->columns));
    patches->mixed = txs_keep(TXS_NEW(call, bool, room));
    return txs_ok(call);
}

/* As in txs_blur_cells, the centre stands in for any cell about it that does not count. */
static void take_patch(const txs_features *features, const txs_label_map *classes, size_t cell,
                       txs_patches *patches) {
    const txs_cells *cells = &features->cells;
    size_t label = classes->labels[cell], y = cell / cells->width, x = cell % cells->width;
    size_t patch = txs_first_patch(patches, label) + patches->counts[label]++;
    patches->mixed[patch] = txs_is_mixed(cells, classes, y, x, txs_mixed_reach(patches));
    uint32_t about[8];
    txs_labels_about(classes, y, x, about);
    patches->at_borders += txs_at_border(about, (uint32_t)label);
    for (size_t k = 0; k < patches->cells; k++) {
        size_t place = (k + 4) % 9, i = y + place / 3 - 1, j = x + place % 3 - 1;
        bool counts =
            i < cells->height && j < cells->width && cells->weights[i * cells->width + j] > 0.0f;
        txs_describe_cell(features, counts ? i * cells->width + j : cell, patches->columns,
                          txs_patch_rows(patches, patch) + k * patches->columns);
    }
}

bool txs_draw_patches(txs_call *call, const txs_features *features, const txs_label_map *classes,
                      txs_patches *patches) {
    if (!patches->images || !txs_ok(call) ||
        (!patches->rows &&
         !allocate_patches(call, features->preprocessing->channels, classes->count, patches)))
        return txs_ok(call);
    struct {
        size_t size, wanted, taken, passed, next;
    } draws[TEXSEG_MAX_CLASSES + 1] = {{0}};
    size_t count = txs_cell_count(&features->cells);
    for (size_t cell = 0; cell < count; cell++)
        draws[classes->labels[cell]].size++;
    /* A class may catch up on what earlier images lacked. */
    size_t due = txs_max(patches->quota * ++patches->drawn / patches->images, TXS_MIN_PATCHES);
    uint32_t random = (uint32_t)patches->drawn;
    draws[0].next = SIZE_MAX;
    for (size_t label = 1; label <= patches->classes; label++) {
        size_t wanted = draws[label].wanted =
            txs_min(draws[label].size, due - patches->counts[label]);
        draws[label].next =
            wanted ? txs_pick_in_part(0, wanted, draws[label].size, &random) : SIZE_MAX;
    }
    for (size_t cell = 0; cell < count; cell++) {
        size_t label = classes->labels[cell];
        if (draws[label].passed++ != draws[label].next)
            continue;
        take_patch(features, classes, cell, patches);
        if (++draws[label].taken < draws[label].wanted)
            draws[label].next = txs_pick_in_part(draws[label].taken, draws[label].wanted,
                                                 draws[label].size, &random);
    }
    return true;
}
