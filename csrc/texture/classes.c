/* Spann's quadtree, on cells: classes are found at a level with a bounded number of nodes, and
 * their borders are then settled level by level on the way down (thesis, section 3.5). Several
 * images share one top level, so that they get the same classes.
 *
 * Cost: linear in the cells, with a small constant.
 */
#include "texture/classes.h"

enum { MOST_CELLS = 96 * 96, MOST_CELLS_OF_SEVERAL = 4 * MOST_CELLS, SWEEPS = 4 };
enum { LONGEST_SIDE = MOST_CELLS / 4 }; /* a thin image has more cells than its pixels suggest */

static size_t halved(size_t size, size_t halvings) {
    return txs_ceil_div(size, (size_t)1 << halvings);
}

bool txs_new_canvas(txs_call *call, const txs_source *sources, size_t count, const txs_view *view,
                    bool marked, txs_canvas *canvas) {
    size_t height = 0, width = 0, counting = 0, side = txs_from_working(view, TXS_CELL),
           gap = count > 1;
    for (size_t i = 0; i < count; i++) {
        height = txs_max(height, txs_cells_along(view, sources[i].height));
        width = txs_max(width, txs_cells_along(view, sources[i].width));
        counting += sources[i].valid_count / (side * side);
    }
    *canvas = (txs_canvas){.across = 1};
    while (canvas->across * canvas->across < count)
        canvas->across++;
    /* Masked cells cost little, so a grid that is mostly masked may be larger. */
    size_t most = count > 1 ? MOST_CELLS_OF_SEVERAL : MOST_CELLS;
    while (counting >> 2 * canvas->halvings > most ||
           halved(txs_max(height, width), canvas->halvings) > LONGEST_SIDE ||
           count * halved(height, canvas->halvings) * halved(width, canvas->halvings) > 8 * most)
        canvas->halvings++;
    canvas->slot_height = halved(height, canvas->halvings) + gap;
    canvas->slot_width = halved(width, canvas->halvings) + gap;
    height = txs_ceil_div(count, canvas->across) * canvas->slot_height - gap;
    width = canvas->across * canvas->slot_width - gap;
    size_t columns = txs_feature_count(view->channels);
    canvas->cells = (txs_cells){height, width, columns, NULL, NULL};
    /* One image that is small enough is its own canvas. */
    if (count > 1 || canvas->halvings) {
        canvas->cells.features = TXS_ZEROS(call, float, height * width * columns);
        canvas->cells.weights = TXS_ZEROS(call, float, height *width);
    }
    canvas->marks = marked ? TXS_ZEROS(call, uint16_t, height *width) : NULL;
    canvas->classes = (txs_partition){
        height, width, .labels = TXS_NEW(call, uint32_t, height *width), .marks = canvas->marks,
        .ids = marked ? TXS_ZEROS(call, uint16_t, TXS_MOST_REGIONS + 1) : NULL};
    return txs_ok(call);
}

static size_t slot_start(const txs_canvas *canvas, size_t slot) {
    return slot / canvas->across * canvas->slot_height * canvas->cells.width +
           slot % canvas->across * canvas->slot_width;
}

/* Writes levels[0..halvings]. */
static bool build_quadtree(txs_call *call, const txs_cells *cells, size_t halvings,
                           txs_cells *levels) {
    levels[0] = *cells;
    for (size_t level = 0; level < halvings && txs_ok(call); level++)
        txs_halve_cells(call, &levels[level], &levels[level + 1]);
    return txs_ok(call);
}

enum { MOST_LEVELS = 32 };

bool txs_paste_cells(txs_call *call, const txs_cells *cells, const uint16_t *marks, size_t slot,
                     txs_canvas *canvas) {
    size_t mark = txs_mark(call), start = slot_start(canvas, slot), stride = canvas->cells.width;
    txs_cells levels[MOST_LEVELS];
    if (!build_quadtree(call, cells, canvas->halvings, levels))
        return false;
    const txs_cells *top = &levels[canvas->halvings];
    if (!canvas->cells.features)
        canvas->cells = *top;
    for (size_t y = 0; canvas->cells.features != top->features && y < top->height; y++) {
        memcpy(canvas->cells.weights + start + y * stride, top->weights + y * top->width,
               top->width * sizeof(float));
        memcpy(canvas->cells.features + (start + y * stride) * top->columns,
               top->features + y * top->width * top->columns,
               top->width * top->columns * sizeof(float));
    }
    for (size_t y = 0; marks && y < cells->height; y++)
        for (size_t x = 0; x < cells->width; x++)
            if (marks[y * cells->width + x])
                canvas->marks[start + (y >> canvas->halvings) * stride + (x >> canvas->halvings)] =
                    marks[y * cells->width + x];
    txs_release(call, mark);
    return true;
}

bool txs_classify_canvas(txs_call *call, size_t channels, const txs_merging *merging,
                         txs_canvas *canvas) {
    size_t mark = txs_mark(call), counting = txs_count_cells(&canvas->cells);
    txs_cell_points points;
    if (TXS_REQUIRE(call, counting >= merging->fewest,
                    "n_classes is %zu, but the pixels that count fill only %zu cells at this scale",
                    merging->fewest, counting) &&
        txs_find_points(call, &canvas->cells, channels, &points))
        txs_merge_regions(call, &points, merging, &canvas->classes);
    txs_release(call, mark);
    return txs_ok(call);
}

bool txs_copy_classes_down(txs_call *call, const txs_canvas *canvas, size_t slot,
                           const txs_cells *cells, float smoothness, txs_partition *classes) {
    uint32_t *finest = TXS_NEW(call, uint32_t, txs_cell_count(cells));
    size_t mark = txs_mark(call), stride = canvas->cells.width;
    const uint32_t *above = canvas->classes.labels + slot_start(canvas, slot);
    txs_cells levels[MOST_LEVELS];
    size_t top = canvas->halvings - (canvas->halvings > 0), shift = canvas->halvings > 0;
    txs_regions regions;
    build_quadtree(call, cells, top, levels);
    for (size_t level = top + 1; txs_ok(call) && level-- > 0;) {
        const txs_cells *grid = &levels[level];
        uint32_t *labels = level ? TXS_NEW(call, uint32_t, txs_cell_count(grid)) : finest;
        *classes =
            (txs_partition){grid->height, grid->width, canvas->classes.count, labels, NULL, NULL};
        for (size_t y = 0, cell = 0; labels && y < grid->height; y++)
            for (size_t x = 0; x < grid->width; x++, cell++)
                labels[cell] =
                    grid->weights[cell] > 0.0f ? above[(y >> shift) * stride + (x >> shift)] : 0;
        /* The finest level is the costliest to measure, so it makes do with the one above. */
        if (shift && labels &&
            ((level == 0 && top > 0) ||
             txs_fit_regions(call, grid, grid->features, classes, &regions)))
            txs_settle_borders(call, grid, &regions, smoothness, SWEEPS, classes->count, classes);
        above = labels;
        stride = grid->width;
    }
    txs_release(call, mark);
    return txs_ok(call);
}
