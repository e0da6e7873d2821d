/* Merges small regions until no pair is likely to be one class, which also finds the class count.
 * Each round fits a discriminant to the regions, lets their borders settle, judges the pairs, and
 * makes the surest merges. Doubtful ones wait until the regions are larger and the evidence better.
 *
 * Cost: about a dozen rounds, each linear in the cells.
 */
#include "texture/merge.h"

#include <stdlib.h>

#include "runtime/elementary.h"

enum { CELLS_PER_REGION = 28, FEWEST_REGIONS = 32, MOST_FIRST_REGIONS = 320, SWEEPS = 2 };

#define LEAST_CLASS 2.5f /* cells; a smaller region always merges */
#define SMALL_FIRST 0.3f /* how much sooner small regions are merged */
#define SMALL_FIRST_IF_FORCED 1.0f
#define SURE 2.0f  /* log odds that need not wait */
#define SLACK 1.5f /* how far behind the best pair of a round another may be */
#define PACE 0.5f  /* the share of the regions that a round may merge */

static int surest_first(const void *left, const void *right) {
    const txs_pair *a = left, *b = right;
    if (a->odds != b->odds)
        return a->odds < b->odds ? 1 : -1;
    return a->small != b->small ? (a->small > b->small) - (a->small < b->small)
                                : (a->large > b->large) - (a->large < b->large);
}

/* Only the pairs of the best kind present are merged in a round. */
typedef enum kind {
    LIKELY_PAIR,
    /* A small marked region would pass its id to a larger one. It may be a thin structure, which
     * looks like a sliver of that region, so the larger one first gets its chance to join others.
     */
    SPREADING_ID,
    FORCED_PAIR /* unlikely, so merged only to reach a count */
} kind;

static kind kind_of(const txs_partition *partition, const txs_regions *regions, txs_pair pair) {
    if (!(pair.odds > 0.0f) && regions->sizes[pair.small] >= LEAST_CLASS)
        return FORCED_PAIR;
    const uint16_t *ids = partition->ids;
    return ids && ids[pair.small] && !ids[pair.large] ? SPREADING_ID : LIKELY_PAIR;
}

/* Keeps the pairs of the best kind, and returns it. Small regions rank higher, since a mistake with
 * one costs less. */
static kind rank_pairs(const txs_partition *partition, const txs_regions *regions,
                       txs_pairs *pairs) {
    kind best = FORCED_PAIR;
    for (size_t i = 0; i < pairs->count; i++)
        if (kind_of(partition, regions, pairs->list[i]) < best)
            best = kind_of(partition, regions, pairs->list[i]);
    size_t kept = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        txs_pair pair = pairs->list[i];
        if (kind_of(partition, regions, pair) != best)
            continue;
        pair.odds -= (best == FORCED_PAIR ? SMALL_FIRST_IF_FORCED : SMALL_FIRST) *
                     txs_fast_log(regions->sizes[pair.small] + 1.0f);
        pairs->list[kept++] = pair;
    }
    pairs->count = kept;
    qsort(pairs->list, kept, sizeof *pairs->list, surest_first);
    return best;
}

/* A region may take in several smaller ones in a round, but then joins no other. */
static size_t choose_merges(txs_partition *partition, const txs_pairs *pairs, size_t most,
                            uint32_t *parents) {
    bool seen[TXS_MOST_REGIONS + 1] = {false};
    uint16_t *ids = partition->ids;
    for (uint32_t k = 0; k <= partition->count; k++)
        parents[k] = k;
    size_t made = 0;
    for (size_t i = 0; i < pairs->count && made < most; i++) {
        txs_pair pair = pairs->list[i];
        if (pair.odds < SURE && pair.odds < pairs->list[0].odds - SLACK)
            break;
        bool free = !seen[pair.small] && parents[pair.large] == pair.large;
        seen[pair.small] = true;
        if (!free || txs_ids_clash(ids, pair.small, pair.large))
            continue;
        if (ids)
            ids[pair.large] |= ids[pair.small];
        parents[pair.small] = pair.large;
        seen[pair.large] = true;
        made++;
    }
    return made;
}

/* Returns whether it merged any. */
static bool merge_round(txs_call *call, const txs_cell_points *points, const txs_merging *merging,
                        txs_partition *partition) {
    txs_regions regions;
    txs_pairs pairs;
    if (!txs_fit_regions(call, &points->cells, points->blurred, partition, &regions) ||
        !txs_settle_borders(call, &points->cells, &regions, merging->smoothness, SWEEPS,
                            merging->fewest, partition) ||
        partition->count <= merging->fewest ||
        !txs_fit_regions(call, &points->cells, NULL, partition, &regions) ||
        !txs_judge_pairs(call, points, partition, &regions, &pairs))
        return false;
    for (size_t i = 0; i < pairs.count; i++)
        pairs.list[i].odds += merging->leniency;
    if (merging->watch)
        merging->watch(merging->user, partition, &pairs);
    size_t count = partition->count;
    size_t most = txs_min(count - merging->fewest, 1 + (size_t)((float)count * PACE));
    if (rank_pairs(partition, &regions, &pairs) == FORCED_PAIR)
        most = txs_ceil_div(count - txs_min(count, merging->most), 3);
    uint32_t parents[TXS_MOST_REGIONS + 1];
    return choose_merges(partition, &pairs, most, parents) &&
           txs_renumber(call, partition, parents);
}

bool txs_merge_regions(txs_call *call, const txs_cell_points *points, const txs_merging *merging,
                       txs_partition *partition) {
    size_t counting = txs_count_cells(&points->cells);
    size_t target =
        txs_min(txs_max(counting / CELLS_PER_REGION, FEWEST_REGIONS), MOST_FIRST_REGIONS);
    bool merged = txs_oversegment(
        call, points, txs_max(target, 2 * txs_max(merging->fewest, merging->ids)), partition);
    while (merged) {
        size_t mark = txs_mark(call);
        merged = merge_round(call, points, merging, partition);
        txs_release(call, mark);
    }
    return txs_ok(call);
}
