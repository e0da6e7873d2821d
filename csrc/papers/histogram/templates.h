/* The evidence of template matching, at every other pixel of every other row: the sites. */
#ifndef TXS_HISTOGRAM_TEMPLATES_H
#define TXS_HISTOGRAM_TEMPLATES_H

#include "papers/histogram/regions.h"

enum {
    TXS_CANDIDATES = 3,     /* labels that a node's sites may take: enough for a junction */
    TXS_PATCH_CHANNELS = 3, /* enough for colour */
    TXS_CHANNEL_MARGIN = 2, /* pixels that a patch reaches from its centre */
    TXS_EVIDENCE_UNIT = 32  /* steps of a byte for an evidence of 1 */
};

/* The commonest labels round a node, its own first. 0 is the background. */
typedef struct txs_candidates {
    uint8_t count, labels[TXS_CANDIDATES];
} txs_candidates;

typedef struct txs_evidence {
    /* The first channels as bytes: [height + 2 * margin][pitch], pointing at pixel (0, 0). */
    const uint8_t *channels[TXS_PATCH_CHANNELS];
    size_t n_channels, pitch;
    uint8_t *interior;          /* per node */
    txs_candidates *candidates; /* per node */
    size_t rows, columns;
    /* Per site and candidate of its node: about +TXS_EVIDENCE_UNIT in that candidate's texture, and
     * minus as much in another's. */
    int8_t (*margins)[TXS_CANDIDATES];
} txs_evidence;

bool txs_match_templates(txs_call *call, const txs_source *source, const txs_region_map *map,
                         txs_evidence *evidence);

#endif
