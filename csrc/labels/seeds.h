/* Seeds. An id is the user's number for a class. A seed label is the rank of that id, from 1. */
#ifndef TXS_LABELS_SEEDS_H
#define TXS_LABELS_SEEDS_H

#include "image/source.h"
#include "kernels/labels.h"

/* Finds the next run of one nonzero id at or after the end of `run`. False if the row has no more.
 */
static inline bool txs_next_seed_run(const txs_labels_kernels *kernels, const uint16_t *row,
                                     size_t width, txs_span *run) {
    run->begin =
        run->end < width && !row[run->end] ? kernels->run_end(row, run->end, width) : run->end;
    run->end = run->begin < width ? kernels->run_end(row, run->begin, width) : width;
    return run->begin < width;
}

static inline size_t txs_count_valid_in(const txs_source *source, size_t y, txs_span xs) {
    return source->valid ? source->kernels->count_valid(
                               source->valid + y * source->width + xs.begin, xs.end - xs.begin)
                         : xs.end - xs.begin;
}

typedef struct txs_seed_ids {
    size_t count;
    uint16_t ids[TEXSEG_MAX_CLASSES + 1]; /* by label; 0 has id 0 */
    uint16_t *labels;                     /* by id */
} txs_seed_ids;

/* Lists the ids of some images' seeds, of which any may be NULL. Every id must mark a pixel that
 * counts. */
bool txs_list_seed_ids(txs_call *call, const txs_source *sources, const uint16_t *const *seeds,
                       size_t count, txs_seed_ids *ids);

/* The first id in the seeds that is not among known[count], or 0. */
uint16_t txs_find_unknown_seed(const txs_call *call, const txs_source *source,
                               const uint16_t *seeds, const uint16_t *known, size_t count);

/* Seeds at the resolution of cells. */
typedef struct txs_seed_labels {
    uint16_t *cells; /* the commonest label in each cell, or 0 */
    size_t marked;   /* how many cells have one */
    /* By label: for one that is the commonest nowhere, 1 + a cell that holds it; else 0. */
    size_t outnumbered[TEXSEG_MAX_CLASSES + 1];
} txs_seed_labels;

/* For cells that are `side` pixels wide. */
bool txs_label_seeded_cells(txs_call *call, const txs_source *source, size_t side,
                            const uint16_t *seeds, const txs_seed_ids *ids,
                            txs_seed_labels *seed_labels);

/* Gives each seeded pixel that counts its id or, unless `label_of_id` is NULL, the label of that.
 * Unless `confidence` is NULL, the pixel gets 1 there. */
void txs_impose_seeds(const txs_call *call, const txs_source *source, const uint16_t *seeds,
                      const uint16_t *label_of_id, uint16_t *labels, float *confidence);

#endif
