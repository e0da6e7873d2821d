/* Removes small components from a square of labels, by flood fill. Unlike the sieve it allocates
 * nothing and looks only nearby, so a task can run it and tiles stay exact. A component's top row
 * has nothing of its label above it, so only such runs are flooded, and each flood stops as soon as
 * it is too large.
 *
 * Cost: one step per run of labels.
 */
#include "labels/labels.h"

/* Lists the 8-connected region of a pixel. Returns its area, or 0 if it is too large or may go on
 * beyond the square. */
static size_t flood(const uint16_t *labels, size_t side, size_t first,
                    size_t found[TXS_MAX_SMALL_COMPONENT]) {
    size_t count = 1;
    found[0] = first;
    for (size_t next = 0; next < count; next++) {
        size_t y = found[next] / side, x = found[next] % side;
        if (!y || !x || y + 1 == side || x + 1 == side)
            return 0;
        for (size_t k = 0; k < 9; k++) {
            size_t at = (y + k / 3 - 1) * side + x + k % 3 - 1, known = 0;
            if (labels[at] != labels[first])
                continue;
            while (known < count && found[known] != at)
                known++;
            if (known == TXS_MAX_SMALL_COMPONENT)
                return 0;
            found[known] = at;
            count += known == count;
        }
    }
    return count;
}

void txs_remove_small_components(const txs_labels_kernels *kernels, uint16_t *labels, size_t side,
                                 float *logits) {
    for (size_t y = 1; y + 1 < side; y++) {
        const uint16_t *row = labels + y * side, *above = row - side;
        for (size_t x = kernels->run_end(row, 0, side), end; x < side; x = end) {
            end = kernels->run_end(row, x, side);
            bool top = end < side && end - x <= TXS_MAX_SMALL_COMPONENT && row[x];
            for (size_t i = x - 1; top && i <= end; i++)
                top = above[i] != row[x];
            uint16_t around = above[x] ? above[x] : row[x - 1];
            size_t found[TXS_MAX_SMALL_COMPONENT],
                count = top && around ? flood(labels, side, y * side + x, found) : 0;
            for (size_t k = 0; k < count; k++) {
                labels[found[k]] = around;
                logits[found[k]] = 0.0f;
            }
        }
    }
}
