/* A label for each cell: what `discover` finds, and what a classifier learns from and gives. */
#ifndef TXS_FEATURES_LABEL_MAP_H
#define TXS_FEATURES_LABEL_MAP_H

#include "runtime/call.h"

typedef struct txs_label_map {
    size_t height, width, count;
    uint32_t *labels; /* [height][width], from 1 to `count`; 0 for a cell without a label */
    /* While regions grow from seeds, the seed label of each cell and of each region, or 0 for none.
     * Otherwise both are NULL. */
    const uint16_t *seed_labels;
    uint16_t *ids;
} txs_label_map;

/* The labels of the eight cells about one: beside it, then at its corners. Outside the grid, and
 * where no cell counts, they are its own. */
static inline void txs_labels_about(const txs_label_map *map, size_t y, size_t x,
                                    uint32_t about[8]) {
    const uint32_t *own = map->labels + y * map->width + x;
    ptrdiff_t width = (ptrdiff_t)map->width;
    bool left = x > 0, right = x + 1 < map->width, up = y > 0, down = y + 1 < map->height;
    const ptrdiff_t steps[8] = {-left,
                                right,
                                -width * up,
                                width * down,
                                (-width - 1) * (up & left),
                                (-width + 1) * (up & right),
                                (width - 1) * (down & left),
                                (width + 1) * (down & right)};
    for (size_t k = 0; k < 8; k++)
        about[k] = own[steps[k]];
    for (size_t k = 0; k < 8; k++)
        about[k] = about[k] ? about[k] : *own;
}

static inline bool txs_at_border(const uint32_t about[8], uint32_t own) {
    return (about[0] != own) | (about[1] != own) | (about[2] != own) | (about[3] != own);
}

/* The sample weight of a cell at a border, which mixes two textures. Any other weighs 1. */
#define TXS_BORDER_WEIGHT 0.125f

static inline float txs_sample_weight(const txs_label_map *map, size_t y, size_t x) {
    uint32_t about[8];
    txs_labels_about(map, y, x, about);
    return txs_at_border(about, map->labels[y * map->width + x]) ? TXS_BORDER_WEIGHT : 1.0f;
}

#endif
