/* Agglomerative clustering of regions, which also finds the number of classes. It starts from an
 * oversegmentation. Each round fits a discriminant to the regions, moves their borders by ICM,
 * scores the edges of the region graph, and merges those of the highest
 *
 *     priority = logit - SMALL_FIRST log(1 + cells of the smaller region)
 *
 * Doubtful merges wait until the regions are larger and the evidence better. It ends when no logit
 * is positive. For fewer classes it goes on from there. For more, it goes back a few rounds and
 * merges slivers first, so that what stays apart is of some size.
 *
 * Reference: Nunez-Iglesias and others, Machine learning of hierarchical clustering, 2013.
 * Cost: about a dozen rounds, each linear in the cells.
 */
#include "discover/merge.h"

#include <stdlib.h>

#include "runtime/elementary.h"

enum {
    /* The oversegmentation: regions large enough for a steady mean, but a bounded number. */
    CELLS_PER_REGION = 28,
    MIN_REGIONS = 32,
    MAX_FIRST_REGIONS = 1024,
    REGIONS_PER_CLASS = 2, /* at least, so that some choice is left to the merging */
    SWEEPS = 2,            /* of ICM in a round */
    FORCED_ROUNDS = 3 /* a round forces 1 in so many of the merges still needed, and rescores */
};

#define MIN_CLASS_CELLS 2.5f /* a smaller region always merges */
/* A sliver has less sample weight than this share of the cells, and than so many cells. */
#define SLIVER_SHARE 0.01f
#define SLIVER_CELLS 40.0f
#define MERGED_SHARE 0.5f /* of the regions, at most, in one round */
/* These five are logits. */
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

static float sliver_size(size_t cells) {
    return fminf(SLIVER_SHARE * (float)cells, SLIVER_CELLS);
}

/* Returns whether it merged any. If it scores any edges, it writes the highest logit. */
static bool merge_round(txs_call *call, const txs_descriptors *descriptors,
                        const txs_merge_settings *settings, txs_label_map *map, float *best_logit) {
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
        *best_logit = i && *best_logit > logit ? *best_logit : logit;
    }
    if (settings->callback)
        settings->callback(settings->user, map, &edges);
    size_t count = map->count;
    size_t max_merges =
        txs_min(count - settings->min_classes, 1 + (size_t)((float)count * MERGED_SHARE));
    if (settings->splitting)
        max_merges = txs_min(max_merges, (count - settings->min_classes + 1) / 2);
    float sliver = sliver_size(txs_count_valid_cells(&descriptors->cells));
    if (rank_edges(map, &regions, settings->splitting ? sliver : 0.0f, &edges) == FORCED_EDGE)
        max_merges = txs_ceil_div(count - txs_min(count, settings->max_classes), FORCED_ROUNDS);
    uint32_t parents[TXS_MAX_REGIONS + 1];
    return choose_merges(map, &edges, max_merges, parents) && txs_renumber(call, map, parents);
}

bool txs_merges_in_detail(size_t cells) {
    return cells <= (CELLS_PER_REGION + CELLS_PER_REGION / 4) * MAX_FIRST_REGIONS;
}

static bool oversegment(txs_call *call, const txs_descriptors *descriptors,
                        const txs_merge_settings *settings, txs_label_map *map) {
    size_t n_valid = txs_count_valid_cells(&descriptors->cells);
    size_t target = txs_min(txs_max(n_valid / CELLS_PER_REGION, MIN_REGIONS), MAX_FIRST_REGIONS);
    return txs_oversegment(
        call, descriptors,
        txs_max(target, REGIONS_PER_CLASS * txs_max(settings->min_classes, settings->seed_classes)),
        map);
}

/* With labels of its own, which are a copy unless the original has none. */
static txs_label_map copy_map(txs_call *call, const txs_label_map *map) {
    txs_label_map copy = *map;
    copy.labels = TXS_NEW(call, uint32_t, map->height * map->width);
    if (copy.labels && map->labels)
        memcpy(copy.labels, map->labels, map->height * map->width * sizeof *map->labels);
    return copy;
}

/* Runs rounds until none merges. `hierarchy` may be NULL. */
static bool merge_on(txs_call *call, const txs_descriptors *descriptors,
                     const txs_merge_settings *settings, txs_label_map *map,
                     txs_hierarchy *hierarchy) {
    for (bool merged = txs_ok(call); merged;) {
        if (hierarchy && hierarchy->rounds < TXS_MAX_ROUNDS && map->count > REGIONS_PER_CLASS)
            hierarchy->before[hierarchy->rounds++] = copy_map(call, map);
        size_t mark = txs_mark(call);
        float logit = 0.0f;
        merged = merge_round(call, descriptors, settings, map, &logit);
        txs_release(call, mark);
        if (hierarchy)
            *(merged ? &hierarchy->last_logit : &hierarchy->next_logit) = logit;
    }
    return txs_ok(call);
}

bool txs_merge_regions(txs_call *call, const txs_descriptors *descriptors,
                       const txs_merge_settings *settings, txs_label_map *map) {
    return oversegment(call, descriptors, settings, map) &&
           merge_on(call, descriptors, settings, map, NULL);
}

bool txs_build_hierarchy(txs_call *call, const txs_descriptors *descriptors,
                         const txs_merge_settings *settings, txs_hierarchy *hierarchy) {
    txs_label_map blank = {.height = descriptors->cells.height, .width = descriptors->cells.width};
    *hierarchy = (txs_hierarchy){.found = copy_map(call, &blank)};
    return txs_ok(call) && oversegment(call, descriptors, settings, &hierarchy->found) &&
           merge_on(call, descriptors, settings, &hierarchy->found, hierarchy);
}

/* Whether a map has room to choose `wanted` classes, of some size, from its regions. */
static bool offers(const txs_label_map *map, size_t wanted) {
    size_t sizes[TXS_MAX_REGIONS + 1] = {0}, cells = map->height * map->width, sizeable = 0;
    for (size_t cell = 0; cell < cells; cell++)
        sizes[map->labels[cell]]++;
    for (size_t label = 1; label <= map->count; label++)
        sizeable += (float)sizes[label] >= 2.0f * sliver_size(cells - sizes[0]);
    return map->count >= REGIONS_PER_CLASS * wanted && sizeable > wanted;
}

bool txs_cut_hierarchy(txs_call *call, const txs_descriptors *descriptors,
                       const txs_hierarchy *hierarchy, const txs_merge_settings *settings,
                       txs_label_map *map) {
    txs_merge_settings cut = *settings;
    cut.splitting = hierarchy->found.count < cut.min_classes;
    const txs_label_map *start = cut.splitting ? NULL : &hierarchy->found;
    for (size_t round = hierarchy->rounds; !start && round-- > 0;)
        if (offers(&hierarchy->before[round], cut.min_classes))
            start = &hierarchy->before[round];
    *map = copy_map(call, start ? start : &hierarchy->found);
    if (!txs_ok(call) || (!cut.splitting && map->count <= cut.max_classes))
        return txs_ok(call);
    return (start || oversegment(call, descriptors, &cut, map)) &&
           merge_on(call, descriptors, &cut, map, NULL);
}
