/* Coarse-to-fine discovery. Each image's cells are halved until all fit one atlas of bounded size.
 * Classes are found there, so that the images share them. They are then copied down the quadtree,
 * and at each level ICM (regions.c) moves their borders.
 *
 * Reference: Spann's thesis (1985), section 3.5.
 * Cost: linear in the cells, with a small constant.
 */
#include "discover/atlas.h"

enum {
    /* Cells that count in the atlas. They bound the time that merging takes. */
    MAX_CELLS = 96 * 96,
    MAX_CELLS_OF_SEVERAL = 4 * MAX_CELLS,
    MAX_SIDE = MAX_CELLS / 4, /* cells; a thin image has more than its pixels suggest */
    MASKED_FACTOR = 8,        /* times as many cells in all, since masked ones cost little */
    MAX_LEVELS = 32,          /* enough for any image's side */
    SWEEPS = 4                /* of ICM at each level */
};

static size_t halved(size_t size, size_t halvings) {
    return txs_ceil_div(size, (size_t)1 << halvings);
}

bool txs_new_atlas(txs_call *call, const txs_source *sources, size_t count,
                   const txs_preprocessing *preprocessing, bool seeded, size_t levels,
                   txs_atlas *atlas) {
    size_t height = 0, width = 0, n_valid = 0, side = txs_cell_side(preprocessing), gap = count > 1;
    for (size_t i = 0; i < count; i++) {
        height = txs_max(height, txs_cells_along(preprocessing, sources[i].height));
        width = txs_max(width, txs_cells_along(preprocessing, sources[i].width));
        n_valid += sources[i].valid_count / (side * side);
    }
    *atlas = (txs_atlas){.across = 1};
    while (atlas->across * atlas->across < count)
        atlas->across++;
    size_t max_cells = count > 1 ? MAX_CELLS_OF_SEVERAL : MAX_CELLS;
    while (n_valid >> 2 * atlas->halvings > max_cells ||
           halved(txs_max(height, width), atlas->halvings) > MAX_SIDE ||
           count * halved(height, atlas->halvings) * halved(width, atlas->halvings) >
               MASKED_FACTOR * max_cells)
        atlas->halvings++;
    if (levels)
        atlas->halvings = levels - 1;
    atlas->tile_height = halved(height, atlas->halvings) + gap;
    atlas->tile_width = halved(width, atlas->halvings) + gap;
    height = txs_ceil_div(count, atlas->across) * atlas->tile_height - gap;
    width = atlas->across * atlas->tile_width - gap;
    size_t columns = txs_feature_count(preprocessing->channels);
    atlas->cells = (txs_cells){height, width, columns, NULL, NULL};
    /* One image that is small enough is its own atlas. */
    if (count > 1 || atlas->halvings) {
        atlas->cells.features = TXS_ZEROS(call, float, height * width * columns);
        atlas->cells.weights = TXS_ZEROS(call, float, height *width);
    }
    atlas->seed_labels = seeded ? TXS_ZEROS(call, uint16_t, height *width) : NULL;
    atlas->classes =
        (txs_label_map){height, width, .labels = TXS_NEW(call, uint32_t, height *width),
                        .seed_labels = atlas->seed_labels,
                        .ids = seeded ? TXS_ZEROS(call, uint16_t, TXS_MAX_REGIONS + 1) : NULL};
    return txs_ok(call);
}

static size_t tile_start(const txs_atlas *atlas, size_t tile) {
    return tile / atlas->across * atlas->tile_height * atlas->cells.width +
           tile % atlas->across * atlas->tile_width;
}

/* Writes levels[0..halvings]. */
static bool build_quadtree(txs_call *call, const txs_cells *cells, size_t halvings,
                           txs_cells *levels) {
    levels[0] = *cells;
    for (size_t level = 0; level < halvings && txs_ok(call); level++)
        txs_halve_cells(call, &levels[level], &levels[level + 1]);
    return txs_ok(call);
}

bool txs_paste_cells(txs_call *call, const txs_cells *cells, const uint16_t *seed_labels,
                     size_t tile, txs_atlas *atlas) {
    size_t mark = txs_mark(call), start = tile_start(atlas, tile), stride = atlas->cells.width;
    txs_cells levels[MAX_LEVELS];
    if (!build_quadtree(call, cells, atlas->halvings, levels))
        return false;
    const txs_cells *top = &levels[atlas->halvings];
    if (!atlas->cells.features)
        atlas->cells = *top;
    for (size_t y = 0; atlas->cells.features != top->features && y < top->height; y++) {
        memcpy(atlas->cells.weights + start + y * stride, top->weights + y * top->width,
               top->width * sizeof(float));
        memcpy(atlas->cells.features + (start + y * stride) * top->columns,
               top->features + y * top->width * top->columns,
               top->width * top->columns * sizeof(float));
    }
    for (size_t y = 0; seed_labels && y < cells->height; y++)
        for (size_t x = 0; x < cells->width; x++)
            if (seed_labels[y * cells->width + x])
                atlas->seed_labels[start + (y >> atlas->halvings) * stride +
                                   (x >> atlas->halvings)] = seed_labels[y * cells->width + x];
    txs_release(call, mark);
    return true;
}

bool txs_classify_atlas(txs_call *call, size_t channels, const txs_merge_settings *merge_settings,
                        txs_atlas *atlas) {
    size_t mark = txs_mark(call), n_valid = txs_count_valid_cells(&atlas->cells);
    txs_descriptors descriptors;
    if (TXS_REQUIRE(call, n_valid >= merge_settings->min_classes,
                    "n_classes is %zu, but the pixels that count fill only %zu cells at this scale",
                    merge_settings->min_classes, n_valid) &&
        txs_find_descriptors(call, merge_settings->embedding_network, &atlas->cells, channels,
                             &descriptors))
        txs_merge_regions(call, &descriptors, merge_settings, &atlas->classes);
    txs_release(call, mark);
    return txs_ok(call);
}

bool txs_copy_classes_down(txs_call *call, const txs_atlas *atlas, size_t tile,
                           const txs_cells *cells, float smoothness, txs_label_map *classes) {
    uint32_t *finest = TXS_NEW(call, uint32_t, txs_cell_count(cells));
    size_t mark = txs_mark(call), stride = atlas->cells.width;
    const uint32_t *above = atlas->classes.labels + tile_start(atlas, tile);
    txs_cells levels[MAX_LEVELS];
    size_t top = atlas->halvings - (atlas->halvings > 0), shift = atlas->halvings > 0;
    txs_regions regions;
    build_quadtree(call, cells, top, levels);
    for (size_t level = top + 1; txs_ok(call) && level-- > 0;) {
        const txs_cells *grid = &levels[level];
        uint32_t *labels = level ? TXS_NEW(call, uint32_t, txs_cell_count(grid)) : finest;
        *classes =
            (txs_label_map){grid->height, grid->width, atlas->classes.count, labels, NULL, NULL};
        for (size_t y = 0, cell = 0; labels && y < grid->height; y++)
            for (size_t x = 0; x < grid->width; x++, cell++)
                labels[cell] =
                    grid->weights[cell] > 0.0f ? above[(y >> shift) * stride + (x >> shift)] : 0;
        /* The finest level is the costliest to measure, so it uses the regions of the one above. */
        if (shift && labels &&
            ((level == 0 && top > 0) ||
             txs_fit_regions(call, grid, grid->features, classes, &regions)))
            txs_run_icm(call, grid, &regions, smoothness, SWEEPS, classes->count, classes);
        above = labels;
        stride = grid->width;
    }
    txs_release(call, mark);
    return txs_ok(call);
}
