/* Agglomerative clustering of regions, which also finds the number of classes. It starts from an
 * oversegmentation. Each round fits a discriminant to the regions, moves their borders by ICM,
 * scores the edges of the region graph, and merges those of the highest
 *
 *     priority = logit - SMALL_FIRST log(1 + cells of the smaller region)
 *
 * Doubtful merges wait until the regions are larger and the evidence better. It ends when no logit
 * is positive, or at a given count.
 *
 * Reference: Nunez-Iglesias and others, Machine learning of hierarchical clustering, 2013.
 * Cost: about a dozen rounds, each linear in the cells.
 */
#include "discover/merge.h"

#include <stdlib.h>

#include "runtime/elementary.h"

enum {
    MIN_REGIONS = 32, /* of the usual oversegmentation */
    MAX_FIRST_REGIONS = 1024,
    SWEEPS = 2,       /* of ICM in a round */
    FORCED_ROUNDS = 3 /* a round forces 1 in so many of the merges still needed, and rescores */
};

#define MIN_CLASS_CELLS 2.5f /* a smaller region always merges */
/* A sliver has less sample weight than this share of the cells, and than so many cells. */
#define SLIVER_SHARE 0.01f
#define SLIVER_CELLS 40.0f
#define MERGED_SHARE 0.5f /* of the regions, at most, in one round */
/* These six are logits. */
#define SURE_LOGIT 20.0f
#define SMALL_FIRST 0.3f /* favours small regions, since a mistake with one costs less */
#define SMALL_FIRST_IF_FORCED 1.0f
#define MIN_SLIVER_LOGIT -2.0f /* a small region that is surer than this to differ is no sliver */
#define SURE_PRIORITY 2.0f     /* from which a merge need not wait */
#define MAX_BEHIND 1.5f        /* how far behind the round's best edge any other merge may be */

static int surest_first(const void *left, const void *right) {
    const txs_edge *a = left, *b = right;
    if (a->logit != b->logit)
        return a->logit < b->logit ? 1 : -1;
    return a->small != b->small ? (a->small > b->small) - (a->small < b->small)
                                : (a->large > b->large) - (a->large < b->large);
}

/* Only the edges of the best kind present are merged in a round. */
typedef enum kind {
    SLIVER_EDGE, /* only where classes are split */
    LIKELY_EDGE,
    /* A small seeded region would pass its id to a larger one. It may be a thin structure, which
     * looks like a sliver of that region, so the larger one may first join others. */
    SPREADING_ID,
    FORCED_EDGE /* unlikely, so merged only to reach a count */
} kind;

static kind kind_of(const txs_label_map *map, const txs_regions *regions, float sliver,
                    txs_edge edge) {
    if (regions->totals[edge.small] < sliver && edge.logit > MIN_SLIVER_LOGIT)
        return SLIVER_EDGE;
    if (!(edge.logit > 0.0f) && regions->sizes[edge.small] >= MIN_CLASS_CELLS)
        return FORCED_EDGE;
    const uint16_t *ids = map->ids;
    return ids && ids[edge.small] && !ids[edge.large] ? SPREADING_ID : LIKELY_EDGE;
}

/* Keeps the edges of the best kind, which it returns, and sorts them by priority. */
static kind rank_edges(const txs_label_map *map, const txs_regions *regions, float sliver,
                       txs_edges *edges) {
    kind best = FORCED_EDGE;
    for (size_t i = 0; i < edges->count; i++)
        if (kind_of(map, regions, sliver, edges->list[i]) < best)
            best = kind_of(map, regions, sliver, edges->list[i]);
    size_t kept = 0;
    for (size_t i = 0; i < edges->count; i++) {
        txs_edge edge = edges->list[i];
        if (kind_of(map, regions, sliver, edge) != best)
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
static size_t choose_merges(txs_label_map *map, const txs_edges *edges, size_t max_merges,
                            uint32_t *parents) {
    bool seen[TXS_MAX_REGIONS + 1] = {false};
    uint16_t *ids = map->ids;
    for (uint32_t k = 0; k <= map->count; k++)
        parents[k] = k;
    size_t made = 0;
    for (size_t i = 0; i < edges->count && made < max_merges; i++) {
        txs_edge edge = edges->list[i];
        if (edge.logit < SURE_PRIORITY && edge.logit < edges->list[0].logit - MAX_BEHIND)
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

float txs_sliver_size(size_t cells) {
    return fminf(SLIVER_SHARE * (float)cells, SLIVER_CELLS);
}

/* The share of the cells that this round's choices are expected to put in the wrong class. */
static float measure_doubt(const txs_label_map *map, const txs_regions *regions,
                           const txs_edges *edges) {
    float best[TXS_MAX_REGIONS + 1], wrong = 0.0f, total = 0.0f;
    for (size_t k = 0; k <= map->count; k++)
        best[k] = -SURE_LOGIT;
    for (const txs_edge *edge = edges->list; edge < edges->list + edges->count; edge++)
        best[edge->small] = fmaxf(best[edge->small], edge->logit);
    for (size_t k = 1; k <= map->count; k++) {
        wrong += regions->sizes[k] * txs_sigmoid(-fabsf(best[k]));
        total += regions->sizes[k];
    }
    return wrong / total;
}

static bool merge_round(txs_call *call, const txs_descriptors *descriptors,
                        const txs_merge_settings *settings, txs_label_map *map, txs_round *round) {
    txs_regions regions;
    txs_edges edges;
    /* ICM would dissolve the parts of an even class before they could be kept apart. */
    size_t sweeps = settings->splitting && map->count > settings->min_classes ? 0 : SWEEPS;
    if (!txs_fit_regions(call, &descriptors->cells, descriptors->blurred, map, &regions) ||
        !txs_run_icm(call, &descriptors->cells, &regions, settings->smoothness, sweeps,
                     settings->min_classes, map) ||
        map->count <= settings->min_classes ||
        !txs_fit_regions(call, &descriptors->cells, NULL, map, &regions) ||
        !txs_score_edges(call, settings->merge_network, descriptors, map, &regions, &edges))
        return false;
    for (size_t i = 0; i < edges.count; i++) {
        float logit = edges.list[i].logit += settings->merge_bias;
        round->logit = i && round->logit > logit ? round->logit : logit;
    }
    round->doubt = measure_doubt(map, &regions, &edges);
    if (settings->callback)
        settings->callback(settings->user, map, &edges);
    size_t count = map->count;
    size_t max_merges =
        txs_min(count - settings->min_classes, 1 + (size_t)((float)count * MERGED_SHARE));
    if (settings->splitting)
        max_merges = txs_min(max_merges, (count - settings->min_classes + 1) / 2);
    float sliver = txs_sliver_size(txs_count_valid_cells(&descriptors->cells));
    if (rank_edges(map, &regions, settings->splitting ? sliver : 0.0f, &edges) == FORCED_EDGE)
        max_merges = txs_ceil_div(count - txs_min(count, settings->max_classes), FORCED_ROUNDS);
    uint32_t parents[TXS_MAX_REGIONS + 1];
    return choose_merges(map, &edges, max_merges, parents) && txs_renumber(call, map, parents);
}

txs_round txs_merge_round(txs_call *call, const txs_descriptors *descriptors,
                          const txs_merge_settings *settings, txs_label_map *map) {
    size_t mark = txs_mark(call);
    txs_round round = {0};
    round.merged = txs_ok(call) && merge_round(call, descriptors, settings, map, &round);
    txs_release(call, mark);
    return round;
}

bool txs_merges_in_detail(size_t cells) {
    return cells <= (TXS_CELLS_PER_REGION + TXS_CELLS_PER_REGION / 4) * MAX_FIRST_REGIONS;
}

bool txs_start_merging(txs_call *call, const txs_descriptors *descriptors,
                       const txs_merge_settings *settings, size_t cells_per_region,
                       txs_label_map *map) {
    size_t cells = txs_count_valid_cells(&descriptors->cells);
    size_t usual = txs_max(cells / TXS_CELLS_PER_REGION, MIN_REGIONS);
    size_t target = txs_min(usual * TXS_CELLS_PER_REGION / cells_per_region, MAX_FIRST_REGIONS);
    size_t least = TXS_REGIONS_PER_CLASS * txs_max(settings->min_classes, settings->seed_classes);
    return txs_ok(call) && txs_oversegment(call, descriptors, txs_max(target, least), map);
}

bool txs_finish_merging(txs_call *call, const txs_descriptors *descriptors,
                        const txs_merge_settings *settings, txs_label_map *map) {
    while (txs_merge_round(call, descriptors, settings, map).merged)
        ;
    return txs_ok(call);
}
