/* Chooses the working resolution. An image that was enlarged, or taken at an empty magnification,
 * has much smaller second differences than its half-size copy. With c0 and c1 their mean magnitudes
 * at octaves 0 and 1, it is halved while
 *
 *     c0 < BLURRED c1
 *
 * or the same holds more clearly once white noise is taken out of both, or its pixels are repeated.
 * A very small image is doubled, to give it enough cells.
 *
 * Reference: Immerkær, Fast noise variance estimation, 1996.
 * Cost: constant, being that of a few patches at each level.
 */
#include "features/tile_buffer.h"

enum {
    PROBES = 9, /* patches of an image */
    SIDE = 48,  /* working pixels along a patch */
    HALO = 8,   /* working pixels about it, for the filters */
    CELLS = (SIDE + 2 * HALO) / TXS_CELL,
    NOISE_STEP = 4,    /* every so many rows of a patch are enough to measure its noise */
    MAX_IMAGES = 8,    /* that are probed */
    MIN_HALVED = 224,  /* working pixels that a halving must leave along the shortest side */
    MAX_DOUBLED = 100, /* an image of fewer pixels than this squared is doubled */
};

/* A little over √2, so that `scale` rounds to the nearest power of two. */
#define ROUNDING 1.42

/* Sharp images measure 0.65 to 2, their double-size copies 0.4 to 0.6, and coarse textures in soft
 * focus down to 0.5. Halving those would lose their small regions. */
#define BLURRED 0.53f

/* Without their noise, triple-size copies measure about 0.43. */
#define BLURRED_BUT_FOR_NOISE 0.48f
#define MAX_NOISE_SHARE 0.45f /* of c1: in a noisier image, the noise may be the texture */
/* What noise of unit size gives to a second difference, at each octave. */
static const float noise_gains[2] = {2.45f, 0.59f};
#define MIN_REPEATED 0.45f /* of the rows, and of the columns; a doubling repeats half */

/* Sums over the patches. */
typedef struct detail {
    float curvatures[2], noise;
    size_t lines, repeated[2]; /* rows or columns of patches that are not flat */
} detail;

static float second_difference(const float *at, ptrdiff_t step) {
    return at[-step] - 2.0f * at[0] + at[step];
}

static bool repeats(const float *line, ptrdiff_t along, ptrdiff_t across) {
    ptrdiff_t i = 0;
    while (i < SIDE && line[i * along] == line[i * along + across])
        i++;
    return i == SIDE;
}

static void count_repeats(const float *patch, detail *sums) {
    size_t repeated[2] = {0, 0};
    for (ptrdiff_t i = 0; i < SIDE; i++) {
        repeated[0] += repeats(patch + i * TXS_TILE_SIDE, 1, TXS_TILE_SIDE);
        repeated[1] += repeats(patch + i, TXS_TILE_SIDE, 1);
    }
    /* A drawn shape repeats nearly all of them. */
    if (txs_max(repeated[0], repeated[1]) < SIDE - SIDE / 16)
        sums->lines += SIDE, sums->repeated[0] += repeated[0], sums->repeated[1] += repeated[1];
}

static void probe(const txs_tile_buffer *tile, const txs_source *source,
                  const txs_preprocessing *preprocessing, txs_position at, detail *sums) {
    ptrdiff_t reach = SIDE / 2 + HALO;
    txs_load_tile(
        tile, source, preprocessing, (ptrdiff_t)(at.y >> preprocessing->working_level) - reach,
        (ptrdiff_t)(at.x >> preprocessing->working_level) - reach, txs_all_cells(CELLS, CELLS), 2);
    for (size_t octave = 0; octave < 2; octave++) {
        size_t side = SIDE >> octave, halo = HALO >> octave;
        ptrdiff_t down = (ptrdiff_t)txs_tile_stride(octave);
        float columns[SIDE] = {0};
        for (size_t y = 0; y < side; y++) {
            const float *row = txs_tile_at(tile, 0, octave, halo + y, halo);
            for (size_t x = 0; x < side; x++)
                columns[x] +=
                    fabsf(second_difference(row + x, 1)) + fabsf(second_difference(row + x, down));
        }
        for (size_t x = 0; x < side; x++)
            sums->curvatures[octave] += columns[x] / (float)(2 * side * side);
    }
    const float *patch = txs_tile_at(tile, 0, 0, HALO, HALO);
    for (size_t y = 0; y < SIDE; y += NOISE_STEP)
        for (const float *p = patch + y * TXS_TILE_SIDE, *end = p + SIDE; p < end; p++)
            sums->noise +=
                fabsf(second_difference(p - TXS_TILE_SIDE, 1) - 2.0f * second_difference(p, 1) +
                      second_difference(p + TXS_TILE_SIDE, 1)) *
                (NOISE_STEP / (6.0f * SIDE * SIDE));
    count_repeats(patch, sums);
}

static bool blurred(const txs_tile_buffer *tile, const txs_source *sources, size_t count,
                    const txs_preprocessing *preprocessing) {
    detail sums = {0};
    for (size_t i = 0; i < count; i += txs_ceil_div(count, MAX_IMAGES))
        for (size_t k = 0; sources[i].n_positions && k < PROBES; k++)
            probe(tile, &sources[i], preprocessing,
                  sources[i].positions[sources[i].n_positions * (2 * k + 1) / (2 * PROBES)], &sums);
    float noises[2], signals[2], *curvatures = sums.curvatures;
    for (size_t octave = 0; octave < 2; octave++) {
        noises[octave] = noise_gains[octave] * sums.noise;
        signals[octave] = sqrtf(
            fmaxf(curvatures[octave] * curvatures[octave] - noises[octave] * noises[octave], 0.0f));
    }
    return curvatures[0] < BLURRED * curvatures[1] ||
           (signals[0] < BLURRED_BUT_FOR_NOISE * signals[1] &&
            noises[1] < MAX_NOISE_SHARE * curvatures[1]) ||
           (float)txs_min(sums.repeated[0], sums.repeated[1]) > MIN_REPEATED * (float)sums.lines;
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
