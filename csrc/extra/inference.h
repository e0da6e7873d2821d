/* What the expert on extra features says of an image: of its classes, and of its novelty. */
#ifndef TXS_EXTRA_INFERENCE_H
#define TXS_EXTRA_INFERENCE_H

#include "extra/expert.h"
#include "refine/fusion.h"

static inline bool txs_uses_expert(const txs_expert *expert, const txs_source *source) {
    return source->extra && expert->weight > 0.0f;
}

/* Revises the fused outputs, which must hold probabilities. Their columns have ids[classes]. */
bool txs_fuse_expert(txs_call *call, const txs_expert *expert, const txs_source *source,
                     const uint16_t *ids, size_t classes, bool marked, txs_fused out);

/* Allocates the novelty of each node, on the scale of novelty/map.h. It gives a grid without values
 * if the expert cannot tell. */
bool txs_map_extra_novelty(txs_call *call, const txs_expert *expert, const txs_source *source,
                           txs_grid *map);

#endif
