/* The hierarchy of classes. Merging runs to its own end, and each round is kept. If its last rounds
 * were in doubt, runs from other oversegmentations can vote instead. For fewer classes,
 * merging goes on from there. For more, it goes back a few rounds and merges slivers first, so that
 * what stays apart is of some size.
 *
 * Cost: that of one merging, or of up to nine in a vote.
 */
#include "discover/hierarchy.h"

#include <math.h>

#include "discover/consensus.h"

/* The cells in a first region of each voter. Much larger ones would miss small spots. The first
 * few voters may make the rest needless. */
static const size_t voters_cells[] = {28, 40, 21, 33, 18, 46, 25, 37, 30};
enum { VOTERS = sizeof voters_cells / sizeof *voters_cells, FIRST_VOTERS = 3 };

enum { LAST_ROUNDS = 3 }; /* whose doubt counts; ICM mends the mistakes of earlier ones */
#define MAX_DOUBT 0.025f  /* below it, a vote seldom changes 2% of the cells */
#define UNANIMOUS 0.99f   /* of the cells, for the first voters to be enough */

/* With labels of its own, which are a copy unless the original has none. */
static txs_label_map copy_map(txs_call *call, const txs_label_map *map) {
    txs_label_map copy = *map;
    copy.labels = TXS_NEW(call, uint32_t, map->height * map->width);
    if (copy.labels && map->labels)
        memcpy(copy.labels, map->labels, map->height * map->width * sizeof *map->labels);
    return copy;
}

/* Returns the greatest doubt of the last rounds. */
static float merge_and_keep(txs_call *call, const txs_descriptors *descriptors,
                            const txs_merge_settings *settings, txs_hierarchy *hierarchy) {
    txs_label_map *map = &hierarchy->found;
    float doubts[LAST_ROUNDS] = {0}, greatest = 0.0f;
    txs_round round = {.merged = true};
    for (size_t i = 0; round.merged; i++) {
        if (hierarchy->rounds < TXS_MAX_ROUNDS && map->count > TXS_REGIONS_PER_CLASS)
            hierarchy->before[hierarchy->rounds++] = copy_map(call, map);
        round = txs_merge_round(call, descriptors, settings, map);
        *(round.merged ? &hierarchy->last_logit : &hierarchy->next_logit) = round.logit;
        doubts[i % LAST_ROUNDS] = round.doubt;
    }
    for (size_t i = 0; i < LAST_ROUNDS; i++)
        greatest = fmaxf(greatest, doubts[i]);
    return greatest;
}

static bool run_voter(txs_call *call, const txs_descriptors *descriptors,
                      const txs_merge_settings *settings, size_t index, txs_label_map *voter) {
    *voter = copy_map(call, &(txs_label_map){.height = descriptors->cells.height,
                                             .width = descriptors->cells.width});
    return txs_start_merging(call, descriptors, settings, voters_cells[index], voter) &&
           txs_finish_merging(call, descriptors, settings, voter);
}

bool txs_needs_vote(txs_call *call, const txs_descriptors *descriptors,
                    const txs_merge_settings *settings, const txs_hierarchy *hierarchy) {
    size_t mark = txs_mark(call);
    txs_label_map voters[2] = {hierarchy->found};
    float unanimous = 1.0f;
    if (hierarchy->doubt > MAX_DOUBT && run_voter(call, descriptors, settings, 1, &voters[1])) {
        txs_label_map both = copy_map(call, voters);
        if (txs_ok(call))
            txs_find_consensus(call, voters, 2, &both, &unanimous);
    }
    txs_release(call, mark);
    return txs_ok(call) && unanimous < UNANIMOUS;
}

bool txs_vote(txs_call *call, const txs_descriptors *descriptors,
              const txs_merge_settings *settings, txs_label_map *map) {
    size_t mark = txs_mark(call);
    txs_label_map voters[VOTERS];
    float unanimous = 0.0f;
    for (size_t count = 1; count <= VOTERS && unanimous < UNANIMOUS; count++)
        if (!run_voter(call, descriptors, settings, count - 1, &voters[count - 1]) ||
            ((count == FIRST_VOTERS || count == VOTERS) &&
             !txs_find_consensus(call, voters, count, map, &unanimous)))
            return false;
    txs_release(call, mark);
    return txs_finish_merging(call, descriptors, settings, map);
}

bool txs_build_hierarchy(txs_call *call, const txs_descriptors *descriptors,
                         const txs_merge_settings *settings, txs_hierarchy *hierarchy) {
    txs_label_map blank = {.height = descriptors->cells.height, .width = descriptors->cells.width};
    *hierarchy = (txs_hierarchy){.found = copy_map(call, &blank)};
    if (!txs_start_merging(call, descriptors, settings, TXS_CELLS_PER_REGION, &hierarchy->found))
        return false;
    hierarchy->doubt = merge_and_keep(call, descriptors, settings, hierarchy);
    return txs_ok(call);
}

/* Whether a map has room to choose `wanted` classes, of some size, from its regions. */
static bool offers(const txs_label_map *map, size_t wanted) {
    size_t sizes[TXS_MAX_REGIONS + 1] = {0}, cells = map->height * map->width, sizeable = 0;
    for (size_t cell = 0; cell < cells; cell++)
        sizes[map->labels[cell]]++;
    for (size_t label = 1; label <= map->count; label++)
        sizeable += (float)sizes[label] >= 2.0f * txs_sliver_size(cells - sizes[0]);
    return map->count >= TXS_REGIONS_PER_CLASS * wanted && sizeable > wanted;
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
    return (start || txs_start_merging(call, descriptors, &cut, TXS_CELLS_PER_REGION, map)) &&
           txs_finish_merging(call, descriptors, &cut, map);
}
