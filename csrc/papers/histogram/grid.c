/* The nodes' histograms, and their distances from the regions. Cost: nodes x bins a region. */
#include <math.h>

#include "papers/histogram/regions.h"

enum { TASK_NODES = 256 }; /* whose histograms stay in the cache for every region */

bool txs_make_grid(txs_call *call, const texseg_codes *codes, size_t window, size_t stride,
                   txs_node_grid *grid) {
    *grid = (txs_node_grid){.kernels = TXS_KERNELS(call, histogram),
                            .window = window,
                            .stride = stride,
                            .rows = txs_ceil_div(codes->height, stride),
                            .columns = txs_ceil_div(codes->width, stride),
                            .n_filters = codes->n_filters,
                            .length = txs_round_up(codes->n_filters * codes->bins, TXS_LANES)};
    grid->count = grid->rows * grid->columns;
    grid->histograms = TXS_ZEROS(call, float, txs_product(grid->count, grid->length));
    grid->coverage = TXS_NEW(call, float, grid->count);
    if (!txs_slide(call, codes,
                   &(txs_sliding){window, stride, stride / 2, grid->rows, grid->columns,
                                  codes->bins, grid->length, grid->histograms, grid->coverage}))
        return false;
    float max_pixels = 1.0f;
    for (size_t i = 0; i < grid->count; i++)
        max_pixels = grid->coverage[i] > max_pixels ? grid->coverage[i] : max_pixels;
    for (size_t i = 0; i < grid->count; i++)
        grid->coverage[i] /= max_pixels;
    return true;
}

txs_region *txs_add_region(txs_call *call, txs_region_map *map, texseg_region about) {
    const txs_node_grid *grid = map->grid;
    txs_region *region = &map->regions[map->count++];
    *region = (txs_region){.about = about,
                           .feature = txs_keep(TXS_ZEROS(call, float, grid->length)),
                           .distances = txs_keep(TXS_NEW(call, float, grid->count)),
                           .stale = true,
                           .scatter = 1.0f,
                           .limit = INFINITY};
    return txs_ok(call) ? region : NULL;
}

static void measure_nodes(void *argument, size_t index, size_t worker) {
    (void)worker;
    const txs_region_map *map = argument;
    const txs_node_grid *grid = map->grid;
    txs_span nodes = txs_task_span(index, TASK_NODES, grid->count);
    for (const txs_region *region = map->regions; region < map->regions + map->count; region++)
        if (region->stale)
            grid->kernels->chi_squared(
                txs_node(grid, nodes.begin), grid->length, nodes.end - nodes.begin, region->feature,
                1.0f / (float)grid->n_filters, region->distances + nodes.begin);
}

bool txs_measure_distances(txs_call *call, txs_region_map *map) {
    txs_parallel(call, "distances", txs_ceil_div(map->grid->count, TASK_NODES), measure_nodes, map);
    for (size_t k = 0; k < map->count; k++)
        map->regions[k].stale = false;
    return txs_ok(call);
}
