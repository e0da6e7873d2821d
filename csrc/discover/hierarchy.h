/* The merging of some cells with no count given, from which any count can be reached again. */
#ifndef TXS_DISCOVER_HIERARCHY_H
#define TXS_DISCOVER_HIERARCHY_H

#include "discover/merge.h"

enum { TXS_MAX_ROUNDS = 32 }; /* that a hierarchy keeps */

typedef struct txs_hierarchy {
    size_t rounds;
    txs_label_map before[TXS_MAX_ROUNDS]; /* the regions before each round */
    txs_label_map found;
    /* The highest logit in the last round that merged any, and in the one after; 0 for none. */
    float last_logit, next_logit;
    float doubt; /* the greatest of the last rounds */
} txs_hierarchy;

/* Both allocate the labels of their maps. */
bool txs_build_hierarchy(txs_call *call, const txs_descriptors *descriptors,
                         const txs_merge_settings *settings, txs_hierarchy *hierarchy);
bool txs_cut_hierarchy(txs_call *call, const txs_descriptors *descriptors,
                       const txs_hierarchy *hierarchy, const txs_merge_settings *settings,
                       txs_label_map *map);

/* Whether a vote might find other classes: the merging was in doubt, and a second one differs. */
bool txs_needs_vote(txs_call *call, const txs_descriptors *descriptors,
                    const txs_merge_settings *settings, const txs_hierarchy *hierarchy);

/* Fills the map's labels and count with what several mergings agree on. */
bool txs_vote(txs_call *call, const txs_descriptors *descriptors,
              const txs_merge_settings *settings, txs_label_map *map);

#endif
