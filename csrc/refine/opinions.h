/* The two classifiers' opinions of an image, at its pixels and pooled over wider and wider areas.
 */
#ifndef TXS_REFINE_OPINIONS_H
#define TXS_REFINE_OPINIONS_H

#include "features/features.h"
#include "kernels/fusion.h"
#include "nn/mlp.h"

enum {
    TXS_GATE_LEVEL =
        2, /* the finest level of pooled opinions, and that at which they are weighed */
    TXS_POOLED_LEVELS = 4, /* so the widest nodes are 32 pixels */
    TXS_FUSION_ROWS = 64   /* of the strip that one task takes */
};

/* The planes of one class in a pooled level. */
enum { TXS_PIXEL_VOTE, TXS_REGION_VOTE, TXS_VOTES };

typedef struct txs_opinions {
    const txs_source *source;
    size_t classes;
    const uint16_t *ids;           /* [classes] */
    const uint16_t *region_labels; /* [height][width] of ids, and 0 where pixels do not count */
    uint8_t *surprisals;           /* [height][classes][width] of the pixel classifier */
    txs_planes pooled[TXS_POOLED_LEVELS];
    txs_planes
        distances; /* from the seeds (refine/distances.h); without values on an unmarked image */
} txs_opinions;

static inline uint8_t *txs_surprisal_row(const txs_opinions *opinions, size_t k, size_t y) {
    return opinions->surprisals + (y * opinions->classes + k) * opinions->source->width;
}

/* The strips that tasks take. */
size_t txs_strip_count(const txs_source *source);
void txs_place_strip(const txs_source *source, size_t index, txs_span *ys, txs_span *xs);

/* Runs the pixel classifier, and pools its probabilities and the region classifier's labels. */
bool txs_gather_opinions(txs_call *call, const txs_features *features, const txs_mlp *classifier,
                         const uint16_t *ids, const uint16_t *region_labels,
                         txs_opinions *opinions);

/* Allocates the share of each class among some labels, at TXS_GATE_LEVEL. */
bool txs_pool_labels(txs_call *call, const txs_opinions *opinions, const uint16_t *labels,
                     txs_planes *shares);

#endif
