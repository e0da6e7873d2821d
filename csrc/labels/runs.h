/* A label image or volume as runs of one nonzero label along rows, each with its region. */
#ifndef TXS_LABELS_RUNS_H
#define TXS_LABELS_RUNS_H

#include "runtime/call.h"

typedef struct txs_label_run {
    uint32_t begin, end; /* along x */
    uint16_t label;
} txs_label_run;

/* Row y of slice z is row z * height + y. */
typedef struct txs_runs {
    const uint16_t *labels;
    size_t depth, height, width;
    bool sides_only;    /* pixels that share just a corner or an edge are not joined */
    size_t *row_starts; /* [depth * height + 1]: the index of each row's first run */
    txs_label_run *runs;
    uint32_t *regions; /* of each run: from 0, in the order of their first pixels */
    size_t n_regions;
} txs_runs;

/* Fills in the fields from `row_starts` on. */
bool txs_find_runs(txs_call *call, txs_runs *runs);

/* Writes numbers[depth][height][width]: each pixel's region, from 1, or 0. */
bool txs_number_regions(txs_call *call, const txs_runs *runs, uint32_t *numbers);

#endif
