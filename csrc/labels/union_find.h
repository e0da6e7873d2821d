/* Disjoint sets as a forest: parents[i] is i at a root.
 *
 * Reference: path halving, from Tarjan and van Leeuwen, Worst-case analysis of set union
 * algorithms, 1984. Cost: logarithmic, amortised. */
#ifndef TXS_LABELS_UNION_FIND_H
#define TXS_LABELS_UNION_FIND_H

#include <stdint.h>

static inline uint32_t txs_find_root(uint32_t *parents, uint32_t i) {
    for (; parents[i] != i; i = parents[i])
        parents[i] = parents[parents[i]];
    return i;
}

/* The lower root wins, so a parent never comes after its child. */
static inline void txs_unite(uint32_t *parents, uint32_t a, uint32_t b) {
    a = txs_find_root(parents, a);
    b = txs_find_root(parents, b);
    parents[a > b ? a : b] = a > b ? b : a;
}

#endif
