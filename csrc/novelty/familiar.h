/* What is familiar to a model: how the cells of its classes looked when it was fitted. */
#ifndef TXS_NOVELTY_FAMILIAR_H
#define TXS_NOVELTY_FAMILIAR_H

#include "novelty/mixture.h"
#include "novelty/patches.h"

/* Novelty is judged of each cell, which finds small things, and of the 3 x 3 cells about it, which
 * finds faint ones. */
enum { TXS_ONE_CELL, TXS_NINE_CELLS, TXS_EXTENTS };

enum { TXS_MAX_REACH = 3 }; /* cells that the sharpest border disturbs */
#define TXS_MIN_LIMIT 0.5f  /* for a sample so even that it has no spread */

typedef struct txs_familiar {
    /* Of all the classes' near context. It has no components in a model of format 1. */
    txs_mixture brief;
    size_t n_full;                  /* the number of classes, or 0 in a quick model */
    txs_mixture full[TXS_MAX_FULL]; /* of each class, with the cells' own features too */
    size_t reach;                   /* cells from a border at which a class looks like itself */
    float *limits;                  /* [classes][TXS_EXTENTS]: the distances of a novelty of 1 */
} txs_familiar;

/* Allocates the mixtures and the limits, and frees the patches. It does nothing with patches that
 * are all zeros. */
bool txs_learn_familiar(txs_call *call, txs_patches *patches, txs_familiar *familiar);

#endif
