/* Chooses the working resolution. An image that was enlarged, or taken at an empty magnification,
 * has much smaller second differences than its half-size copy. It is halved while
 *
 *     mean |second difference| at octave 0  <  BLURRED x the same at octave 1
 *
 * A very small image is doubled, to give it enough cells.
 *
 * Cost: constant, being that of a few patches at each level.
 */
#include "features/tile_buffer.h"

enum {
    PROBES = 3, /* patches along each side of an image */
    SIDE = 48,  /* working pixels along a patch */
    HALO = 8,   /* working pixels about it, for the filters */
    CELLS = (SIDE + 2 * HALO) / TXS_CELL,
    MAX_IMAGES = 8,    /* that are probed */
    MIN_HALVED = 224,  /* working pixels that a halving must leave along the shortest side */
    MAX_DOUBLED = 100, /* an image of fewer pixels than this squared is doubled */
};

/* A little over √2, so that `scale` rounds to the nearest power of two. */
#define ROUNDING 1.42

/* Sharp images measure 0.65 to 2, and their double-size copies 0.4 to 0.6. */
#define BLURRED 0.6f

/* Adds the mean magnitude of the second differences across and down, at octaves 0 and 1. */
static void probe(const txs_tile_buffer *tile, const txs_source *source,
                  const txs_preprocessing *preprocessing, size_t y, size_t x, float curvatures[2]) {
    if (source->valid && !source->valid[y * source->width + x])
        return;
    ptrdiff_t reach = SIDE / 2 + HALO;
    txs_load_tile(
        tile, source, preprocessing, (ptrdiff_t)(y >> preprocessing->working_level) - reach,
        (ptrdiff_t)(x >> preprocessing->working_level) - reach, txs_all_cells(CELLS, CELLS), 2);
    for (size_t octave = 0; octave < 2; octave++) {
        txs_sums sums[TXS_MAGNITUDES] = {{0}};
        size_t side = SIDE >> octave, halo = HALO >> octave;
        for (size_t row = 0; row < side; row++)
            tile->kernels->magnitudes(txs_tile_at(tile, 0, octave, halo + row, halo),
                                      txs_tile_stride(octave), side, sums);
        for (size_t i = 0; i < side; i++)
            curvatures[octave] +=
                (sums[TXS_DIRECTIONS][i] + sums[TXS_DIRECTIONS + 1][i]) / (float)(side * side);
    }
}

static bool blurred(const txs_tile_buffer *tile, const txs_source *sources, size_t count,
                    const txs_preprocessing *preprocessing) {
    float curvatures[2] = {0.0f, 0.0f};
    for (size_t i = 0; i < count; i += txs_ceil_div(count, MAX_IMAGES))
        for (size_t k = 0; k < PROBES * PROBES; k++)
            probe(tile, &sources[i], preprocessing,
                  sources[i].height / (2 * PROBES) * (2 * (k / PROBES) + 1),
                  sources[i].width / (2 * PROBES) * (2 * (k % PROBES) + 1), curvatures);
    return curvatures[0] < BLURRED * curvatures[1];
}

bool txs_choose_working_level(txs_call *call, const txs_source *sources, size_t count, double scale,
                              txs_preprocessing *preprocessing) {
    if (scale > 0.0) {
        preprocessing->working_level = TXS_MIN_WORKING_LEVEL;
        while (preprocessing->working_level < TXS_MAX_WORKING_LEVEL &&
               scale > ROUNDING * (double)txs_cell_side(preprocessing))
            preprocessing->working_level++;
        return txs_ok(call);
    }
    size_t pixels = 0, shortest = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        pixels = txs_max(pixels, sources[i].valid_count);
        shortest = txs_min(shortest, txs_min(sources[i].height, sources[i].width));
    }
    preprocessing->working_level = pixels < MAX_DOUBLED * MAX_DOUBLED ? -1 : 0;
    txs_tile_buffer tile = txs_new_tile_buffer(call);
    tile.memory = TXS_NEW(call, float, txs_tile_floats(preprocessing));
    while (txs_report(call, "scale", 0.0) && preprocessing->working_level >= 0 &&
           preprocessing->working_level < TXS_MAX_WORKING_LEVEL &&
           shortest >> (preprocessing->working_level + 1) >= MIN_HALVED &&
           blurred(&tile, sources, count, preprocessing))
        preprocessing->working_level++;
    txs_free(call, tile.memory);
    return txs_ok(call);
}
