/* Work on packed label images, in which 0 is masked or unassigned. */
#ifndef TXS_LABELS_LABELS_H
#define TXS_LABELS_LABELS_H

#include "image/source.h"
#include "kernels/labels.h"

/* Whether so many runs in so many pixels, as under a speckled mask, make it quicker to take the
 * pixels one at a time. */
static inline bool txs_runs_are_short(size_t runs, size_t pixels) {
    return runs > 8 + pixels / 8;
}

/* Writes areas[id_limit]. Every label must be below `id_limit`. */
bool txs_count_areas(txs_call *call, const uint16_t *labels, size_t count, size_t id_limit,
                     size_t *areas);

/* Replaces each label by new_ids[label]. */
bool txs_relabel(txs_call *call, uint16_t *labels, size_t count, const uint16_t *new_ids);

/* Renumbers the labels, all below `id_limit`, from 1 by falling area; ties keep their order. Writes
 * how many classes occur and, unless it is NULL, new_ids[id_limit], which is 0 for absent ids. */
bool txs_number_by_area(txs_call *call, uint16_t *labels, size_t count, size_t id_limit,
                        uint16_t *new_ids, size_t *n_classes);

/* Sets the labels of pixels that do not count to 0. */
bool txs_clear_invalid(txs_call *call, const txs_source *source, uint16_t *labels);

/* Gives each label that no neighbour shares the commonest nonzero one of its eight neighbours. */
bool txs_remove_isolated(txs_call *call, uint16_t *labels, size_t height, size_t width);

enum { TXS_MAX_SMALL_COMPONENT = 15 }; /* pixels: less than a quarter of a cell */

/* Gives each small component within a square of labels the label above it, and sets its `logits` to
 * 0. */
void txs_remove_small_components(const txs_labels_kernels *kernels, uint16_t *labels, size_t side,
                                 float *logits);

/* As texseg_connected_regions. With `diagonal` false, regions are 4-connected. */
bool txs_connected_components(txs_call *call, const uint16_t *labels, size_t height, size_t width,
                              bool diagonal, uint32_t *regions, size_t *count);

#endif
