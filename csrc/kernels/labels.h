/* Kernels on rows of labels. */
#ifndef TXS_KERNELS_LABELS_H
#define TXS_KERNELS_LABELS_H

#include "kernels/dispatch.h"

typedef struct txs_labels_kernels {
    /* Where the run of equal labels that holds `x` ends. */
    size_t (*run_end)(const uint16_t *row, size_t x, size_t width);
    void (*fill)(uint16_t *row, size_t count, uint16_t label);
    /* out[x] = coarse[x / 2], for `count` values of x. */
    void (*double_up)(const uint16_t *coarse, size_t count, uint16_t *out);
    /* Sets labels to 0 where `valid` is 0. */
    void (*clear_invalid)(uint16_t *row, const uint8_t *valid, size_t count);
    /* on_border[x] = 1 if row[x] differs from one of its eight neighbours, else 0. At the image's
     * top or bottom, pass `row` for the missing one. */
    void (*mark_borders)(const uint16_t *above, const uint16_t *row, const uint16_t *below,
                         size_t width, uint8_t *on_border);
} txs_labels_kernels;

TXS_DECLARE_KERNELS(labels);

#endif
