/* Clusters of extra features, for finding classes without seeds. */
#ifndef TXS_EXTRA_CLUSTERS_H
#define TXS_EXTRA_CLUSTERS_H

#include "extra/samples.h"

enum { TXS_MAX_EXTRA_CLUSTERS = 8 };

typedef struct txs_extra_clusters {
    size_t count;  /* 0 if the features are noise, or have no such clusters */
    bool distinct; /* whether a wide gap parts every two, or else they merely divide one cloud */
    txs_marks marks;
    uint16_t *ids; /* by mark, from 1 by falling share; 0 for those nearest to another cluster */
} txs_extra_clusters;

/* Allocates `wanted` clusters or, if that is 0, as many distinct ones as there are, up to `most`.
 */
bool txs_cluster_extra(txs_call *call, const txs_extra_images *images, size_t wanted, size_t most,
                       txs_extra_clusters *clusters);

#endif
