/* Seeds, as marks on cells. A mark is the rank of a seed's id among all the ids, from 1. */
#ifndef TXS_LABELS_SEEDS_H
#define TXS_LABELS_SEEDS_H

#include "features/cells.h"

typedef struct txs_seed_ids {
    size_t count;
    uint16_t ids[TEXSEG_MAX_CLASSES + 1]; /* by mark; 0 has id 0 */
    uint16_t *labels;                     /* by id */
} txs_seed_ids;

/* Lists the ids of some images' seeds, of which any may be NULL. Every id must mark a pixel that
 * counts. */
bool txs_list_seed_ids(txs_call *call, const txs_source *sources, const uint16_t *const *seeds,
                       size_t count, txs_seed_ids *ids);

typedef struct txs_seed_labels {
    uint16_t *cells; /* the commonest mark in each cell, or 0 */
    size_t marked;   /* how many cells have one */
    /* By mark: for one that is outnumbered wherever it occurs, 1 + a cell that holds it; else 0. */
    size_t outnumbered[TEXSEG_MAX_CLASSES + 1];
} txs_seed_labels;

bool txs_label_seeded_cells(txs_call *call, const txs_source *source,
                            const txs_preprocessing *preprocessing, const uint16_t *seeds,
                            const txs_seed_ids *ids, txs_seed_labels *seed_labels);

/* Gives each seeded pixel that counts its seed's id and, unless it is NULL, a confidence of 1. */
void txs_impose_seeds(const txs_source *source, const uint16_t *seeds, uint16_t *labels,
                      float *confidence);

#endif
