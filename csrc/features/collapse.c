/* With U for doubling by linear interpolation, and T_l for the terms of level l:
 *
 *     S_top = T_top        S_l = T_l + U S_(l+1)
 *
 * A linear map of all the levels' features at a pixel is such a sum, so each level is mapped at its
 * own size. Every level keeps just the two rows that the one below is reading, already doubled
 * across. No value depends on where a strip begins.
 *
 * Reference: Burt and Adelson, The Laplacian pyramid as a compact image code, 1983.
 * Cost: about 5 operations for each plane of each node at the bottom, beside the terms.
 */
#include "features/collapse.h"

void txs_start_collapse(txs_collapse *c, txs_span xs) {
    for (size_t level = c->bottom; level <= c->top; level++) {
        c->xs[level] = xs;
        c->held[level][0] = c->held[level][1] = SIZE_MAX;
        xs = (txs_span){(xs.begin - (xs.begin > 0)) / 2,
                        txs_min(xs.end / 2 + 1, TEXSEG_LEVEL_SIDE(c->width, level + 1))};
    }
}

/* Slots 0 and 1 hold a level's doubled rows, and slot 2 its sums. */
static float *slot(const txs_collapse *c, size_t level, size_t index) {
    return c->memory + TXS_VECTOR +
           (3 * (level - c->bottom - 1) + index) * c->planes * TXS_ROW_STRIDE;
}

static txs_block_shape shape_of(const txs_collapse *c, size_t level) {
    size_t count = txs_round_up(c->xs[level].end - c->xs[level].begin, TXS_VECTOR);
    return (txs_block_shape){c->planes, count, TXS_ROW_STRIDE, TXS_ROW_STRIDE};
}

static txs_blend row_from_above(txs_collapse *c, size_t level, size_t y);

static const float *doubled_row(txs_collapse *c, size_t level, size_t y) {
    float *doubled = slot(c, level, y % 2);
    if (c->held[level][y % 2] != y) {
        float *sums = slot(c, level, 2);
        c->sum_level(c->user, level, y, c->xs[level], row_from_above(c, level, y), sums);
        size_t count = c->xs[level].end - c->xs[level].begin;
        /* The ends repeat. That is right at the image's edges, and elsewhere is never read. */
        for (float *row = sums; row < sums + c->planes * TXS_ROW_STRIDE; row += TXS_ROW_STRIDE)
            row[-1] = row[0], row[count] = row[count - 1];
        c->kernels->upsample(sums, shape_of(c, level), doubled);
        c->held[level][y % 2] = y;
    }
    return doubled + (c->xs[level - 1].begin - 2 * c->xs[level].begin);
}

static txs_blend row_from_above(txs_collapse *c, size_t level, size_t y) {
    if (level == c->top)
        return (txs_blend){NULL, NULL, 0.0f};
    txs_bracket at = txs_bracket_of((ptrdiff_t)y, 1, TEXSEG_LEVEL_SIDE(c->height, level + 1));
    const float *before = doubled_row(c, level + 1, at.before);
    return (txs_blend){before, doubled_row(c, level + 1, at.after), at.share};
}

txs_blend txs_collapse_row(txs_collapse *c, size_t y) {
    return row_from_above(c, c->bottom, y);
}
