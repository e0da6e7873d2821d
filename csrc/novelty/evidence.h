/* Evidence that an image's labels are wrong. texseg.h defines its struct, and the verdict on it. */
#ifndef TXS_NOVELTY_EVIDENCE_H
#define TXS_NOVELTY_EVIDENCE_H

#include "novelty/familiar.h"

/* The pixels whose evidence counts. */
typedef struct txs_rectangle {
    txs_span ys, xs;
} txs_rectangle;

static inline txs_rectangle txs_whole(const txs_source *source) {
    return (txs_rectangle){{0, source->height}, {0, source->width}};
}

/* Adds the places, and how unfamiliar they are. `withstands` are the changes that do not count. */
bool txs_add_unfamiliarity(txs_call *call, const txs_familiar *familiar, unsigned withstands,
                           const txs_features *features, txs_rectangle inner,
                           texseg_evidence *evidence);

/* Adds the doubt at those places, from confidence[height][width]. It needs none of the features'
 * values. */
void txs_add_doubt(const txs_features *features, const float *confidence, txs_rectangle inner,
                   texseg_evidence *evidence);

/* Raises the score to the highest of novelty[height][width]. */
void txs_add_score(const txs_source *source, const float *novelty, txs_rectangle inner,
                   texseg_evidence *evidence);

#endif
