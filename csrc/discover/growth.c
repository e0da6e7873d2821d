/* Coarse-to-fine growth of seeds. The cells are halved until they are few. Regions are merged
 * there, but never two of different ids. They are then copied down the quadtree, and at each level
 * ICM (regions.c) moves their borders.
 *
 * Reference: Spann's thesis (1985), section 3.5.
 * Cost: linear in the cells, with a small constant.
 */
#include "discover/growth.h"

enum {
    MAX_CELLS = 96 * 96,      /* that count, at the top. They bound the time that merging takes */
    MAX_SIDE = MAX_CELLS / 4, /* cells; a thin image has more than its pixels suggest */
    MASKED_FACTOR = 8,        /* times as many cells in all, since masked ones cost little */
    MAX_LEVELS = 32,          /* enough for any image's side */
    SWEEPS = 4                /* of ICM at each level */
};

static bool is_small(const txs_cells *cells) {
    return txs_count_valid_cells(cells) <= MAX_CELLS &&
           txs_max(cells->height, cells->width) <= MAX_SIDE &&
           txs_cell_count(cells) <= MASKED_FACTOR * MAX_CELLS;
}

static bool merge_top(txs_call *call, const txs_cells *levels, size_t top, size_t channels,
                      const uint16_t *seed_labels, const txs_merge_settings *settings,
                      txs_label_map *map) {
    const txs_cells *cells = &levels[top];
    uint16_t *halved = TXS_ZEROS(call, uint16_t, txs_cell_count(cells));
    *map = (txs_label_map){
        cells->height, cells->width, .labels = TXS_NEW(call, uint32_t, txs_cell_count(cells)),
        .seed_labels = halved, .ids = TXS_ZEROS(call, uint16_t, TXS_MAX_REGIONS + 1)};
    if (!txs_ok(call))
        return false;
    for (size_t y = 0; y < levels->height; y++)
        for (size_t x = 0; x < levels->width; x++, seed_labels++)
            if (*seed_labels)
                halved[(y >> top) * cells->width + (x >> top)] = *seed_labels;
    size_t mark = txs_mark(call);
    txs_descriptors descriptors;
    if (txs_find_descriptors(call, settings->embedding_network, cells, channels, &descriptors) &&
        txs_start_merging(call, &descriptors, settings, TXS_CELLS_PER_REGION, map))
        txs_finish_merging(call, &descriptors, settings, map);
    txs_release(call, mark);
    return txs_ok(call);
}

static bool copy_down(txs_call *call, const txs_cells *levels, size_t top, float smoothness,
                      txs_label_map *map) {
    txs_regions regions;
    for (size_t level = top; level-- > 0;) {
        const txs_cells *grid = &levels[level];
        txs_label_map above = *map;
        *map = (txs_label_map){grid->height, grid->width, above.count,
                               .labels = TXS_NEW(call, uint32_t, txs_cell_count(grid))};
        if (!txs_ok(call))
            return false;
        for (size_t y = 0, cell = 0; y < grid->height; y++)
            for (size_t x = 0; x < grid->width; x++, cell++)
                map->labels[cell] =
                    grid->weights[cell] > 0.0f ? above.labels[y / 2 * above.width + x / 2] : 0;
        /* The finest level is the costliest to measure, so it uses the regions of the one above. */
        if ((level == 0 && top > 1) || txs_fit_regions(call, grid, grid->features, map, &regions))
            txs_run_icm(call, grid, &regions, smoothness, SWEEPS, map->count, map);
    }
    return txs_ok(call);
}

bool txs_grow_seeds(txs_call *call, const txs_cells *cells, size_t channels,
                    const uint16_t *seed_labels, const txs_merge_settings *settings,
                    txs_label_map *classes) {
    *classes = (txs_label_map){cells->height, cells->width, settings->seed_classes,
                               .labels = TXS_NEW(call, uint32_t, txs_cell_count(cells))};
    size_t mark = txs_mark(call), top = 0;
    txs_cells levels[MAX_LEVELS] = {*cells};
    for (; txs_ok(call) && !is_small(&levels[top]); top++)
        txs_halve_cells(call, &levels[top], &levels[top + 1]);
    txs_label_map map;
    if (!txs_ok(call) || !merge_top(call, levels, top, channels, seed_labels, settings, &map))
        return false;
    const uint16_t *ids = map.ids;
    if (!copy_down(call, levels, top, settings->smoothness, &map))
        return false;
    for (size_t cell = 0; cell < txs_cell_count(cells); cell++)
        classes->labels[cell] = ids[map.labels[cell]];
    txs_release(call, mark);
    return true;
}
