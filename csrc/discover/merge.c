/* Merges small regions until no pair is likely to be one class, which also finds the class count.
 * Each round fits a discriminant to the regions, lets their borders settle, judges the pairs, and
 * makes the surest merges. Doubtful ones wait until the regions are larger and the evidence better.
 *
 * Cost: about a dozen rounds, each linear in the cells.
 */
#include "discover/merge.h"

#include <stdlib.h>

#include "runtime/elementary.h"

enum { CELLS_PER_REGION = 28, MIN_REGIONS = 32, MAX_FIRST_REGIONS = 320, SWEEPS = 2 };

#define MIN_CLASS 2.5f   /* cells; a smaller region always merges */
#define SMALL_FIRST 0.3f /* how much sooner small regions are merged */
#define SMALL_FIRST_IF_FORCED 1.0f
#define SURE 2.0f  /* log odds that need not wait */
#define SLACK 1.5f /* how far behind the best pair of a round another may be */
#define PACE 0.5f  /* the share of the regions that a round may merge */

static int surest_first(const void *left, const void *right) {
    const txs_edge *a = left, *b = right;
    if (a->logit != b->logit)
        return a->logit < b->logit ? 1 : -1;
    return a->small != b->small ? (a->small > b->small) - (a->small < b->small)
                                : (a->large > b->large) - (a->large < b->large);
}

/* Only the pairs of the best kind present are merged in a round. */
typedef enum kind {
    LIKELY_EDGE,
    /* A small marked region would pass its id to a larger one. It may be a thin structure, which
     * looks like a sliver of that region, so the larger one first gets its chance to join others.
     */
    SPREADING_ID,
    FORCED_EDGE /* unlikely, so merged only to reach a count */
} kind;

static kind kind_of(const txs_label_map *map, const txs_regions *regions, txs_edge edge) {
    if (!(edge.logit > 0.0f) && regions->sizes[edge.small] >= MIN_CLASS)
        return FORCED_EDGE;
    const uint16_t *ids = map->ids;
    return ids && ids[edge.small] && !ids[edge.large] ? SPREADING_ID : LIKELY_EDGE;
}

/* Keeps the pairs of the best kind, and returns it. Small regions rank higher, since a mistake with
 * one costs less. */
static kind rank_edges(const txs_label_map *map, const txs_regions *regions, txs_edges *edges) {
    kind best = FORCED_EDGE;
    for (size_t i = 0; i < edges->count; i++)
        if (kind_of(map, regions, edges->list[i]) < best)
            best = kind_of(map, regions, edges->list[i]);
    size_t kept = 0;
    for (size_t i = 0; i < edges->count; i++) {
        txs_edge edge = edges->list[i];
        if (kind_of(map, regions, edge) != best)
            continue;
        edge.logit -= (best == FORCED_EDGE ? SMALL_FIRST_IF_FORCED : SMALL_FIRST) *
                      txs_fast_log(regions->sizes[edge.small] + 1.0f);
        edges->list[kept++] = edge;
    }
    edges->count = kept;
    qsort(edges->list, kept, sizeof *edges->list, surest_first);
    return best;
}

/* A region may take in several smaller ones in a round, but then joins no other. */
static size_t choose_merges(txs_label_map *map, const txs_edges *edges, size_t most,
                            uint32_t *parents) {
    bool seen[TXS_MAX_REGIONS + 1] = {false};
    uint16_t *ids = map->ids;
    for (uint32_t k = 0; k <= map->count; k++)
        parents[k] = k;
    size_t made = 0;
    for (size_t i = 0; i < edges->count && made < most; i++) {
        txs_edge edge = edges->list[i];
        if (edge.logit < SURE && edge.logit < edges->list[0].logit - SLACK)
            break;
        bool free = !seen[edge.small] && parents[edge.large] == edge.large;
        seen[edge.small] = true;
        if (!free || txs_ids_clash(ids, edge.small, edge.large))
            continue;
        if (ids)
            ids[edge.large] |= ids[edge.small];
        parents[edge.small] = edge.large;
        seen[edge.large] = true;
        made++;
    }
    return made;
}

/* Returns whether it merged any. */
static bool merge_round(txs_call *call, const txs_descriptors *descriptors,
                        const txs_merge_settings *settings, txs_label_map *map) {
    txs_regions regions;
    txs_edges edges;
    if (!txs_fit_regions(call, &descriptors->cells, descriptors->blurred, map, &regions) ||
        !txs_run_icm(call, &descriptors->cells, &regions, settings->smoothness, SWEEPS,
                     settings->min_classes, map) ||
        map->count <= settings->min_classes ||
        !txs_fit_regions(call, &descriptors->cells, NULL, map, &regions) ||
        !txs_score_edges(call, settings->merge_network, descriptors, map, &regions, &edges))
        return false;
    for (size_t i = 0; i < edges.count; i++)
        edges.list[i].logit += settings->merge_bias;
    if (settings->callback)
        settings->callback(settings->user, map, &edges);
    size_t count = map->count;
    size_t most = txs_min(count - settings->min_classes, 1 + (size_t)((float)count * PACE));
    if (rank_edges(map, &regions, &edges) == FORCED_EDGE)
        most = txs_ceil_div(count - txs_min(count, settings->max_classes), 3);
    uint32_t parents[TXS_MAX_REGIONS + 1];
    return choose_merges(map, &edges, most, parents) && txs_renumber(call, map, parents);
}

bool txs_merge_regions(txs_call *call, const txs_descriptors *descriptors,
                       const txs_merge_settings *settings, txs_label_map *map) {
    size_t n_valid = txs_count_valid_cells(&descriptors->cells);
    size_t target = txs_min(txs_max(n_valid / CELLS_PER_REGION, MIN_REGIONS), MAX_FIRST_REGIONS);
    bool merged = txs_oversegment(
        call, descriptors,
        txs_max(target, 2 * txs_max(settings->min_classes, settings->seed_classes)), map);
    while (merged) {
        size_t mark = txs_mark(call);
        merged = merge_round(call, descriptors, settings, map);
        txs_release(call, mark);
    }
    return txs_ok(call);
}
