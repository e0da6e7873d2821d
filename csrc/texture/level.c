/* Chooses the working size. An image that was enlarged, or taken at an empty magnification, has
 * much less curvature from pixel to pixel than its half-size copy, and is halved until it has not.
 * A very small image is doubled, to give it enough cells.
 *
 * Cost: constant, being that of a few windows at each level.
 */
#include "texture/view.h"

enum { PROBES = 3, SIDE = 48, RIM = 8, CELLS = (SIDE + 2 * RIM) / TXS_CELL };
enum { LEAST_HALVED = 224, MOST_DOUBLED = 100, MOST_IMAGES = 8 };

/* Sharp images measure 0.65 to 2, and their double-size copies 0.4 to 0.6. */
#define BLURRED 0.6f

/* Adds the mean size of the curvature across and down, at octaves 0 and 1. */
static void probe(const txs_window *window, const txs_source *source, const txs_view *view,
                  size_t y, size_t x, float curvatures[2]) {
    if (source->valid && !source->valid[y * source->width + x])
        return;
    ptrdiff_t reach = SIDE / 2 + RIM;
    txs_load_window(window, source, view, (ptrdiff_t)(y >> view->level) - reach,
                    (ptrdiff_t)(x >> view->level) - reach, txs_all_cells(CELLS, CELLS), 2);
    for (size_t octave = 0; octave < 2; octave++) {
        txs_sums sums[TXS_ENERGIES] = {{0}};
        size_t side = SIDE >> octave, rim = RIM >> octave;
        for (size_t row = 0; row < side; row++)
            window->kernels->energies(txs_window_at(window, 0, octave, rim + row, rim),
                                      txs_window_stride(octave), side, sums);
        for (size_t i = 0; i < side; i++)
            curvatures[octave] += (sums[4][i] + sums[5][i]) / (float)(side * side);
    }
}

static bool blurred(const txs_window *window, const txs_source *sources, size_t count,
                    const txs_view *view) {
    float curvatures[2] = {0.0f, 0.0f};
    for (size_t i = 0; i < count; i += txs_ceil_div(count, MOST_IMAGES))
        for (size_t k = 0; k < PROBES * PROBES; k++)
            probe(window, &sources[i], view,
                  sources[i].height / (2 * PROBES) * (2 * (k / PROBES) + 1),
                  sources[i].width / (2 * PROBES) * (2 * (k % PROBES) + 1), curvatures);
    return curvatures[0] < BLURRED * curvatures[1];
}

bool txs_choose_level(txs_call *call, const txs_source *sources, size_t count, double scale,
                      txs_view *view) {
    if (scale > 0.0) {
        view->level = TXS_LOWEST_LEVEL;
        while (view->level < TXS_HIGHEST_LEVEL &&
               scale > 1.42 * (double)txs_from_working(view, TXS_CELL))
            view->level++;
        return txs_ok(call);
    }
    size_t pixels = 0, shortest = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        pixels = txs_max(pixels, sources[i].valid_count);
        shortest = txs_min(shortest, txs_min(sources[i].height, sources[i].width));
    }
    view->level = pixels < MOST_DOUBLED * MOST_DOUBLED ? -1 : 0;
    txs_window window = txs_new_window(call);
    window.memory = TXS_NEW(call, float, txs_window_size(view));
    while (txs_report(call, "scale", 0.0) && view->level >= 0 && view->level < TXS_HIGHEST_LEVEL &&
           shortest >> (view->level + 1) >= LEAST_HALVED && blurred(&window, sources, count, view))
        view->level++;
    txs_free(call, window.memory);
    return txs_ok(call);
}
