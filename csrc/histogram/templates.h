/* The evidence of template matching, at every other pixel of every other row: the sites. */
#ifndef TXS_TEMPLATES_H
#define TXS_TEMPLATES_H

#include "histogram/regions.h"

enum { TXS_RIVALS = 3, TXS_TONES = 3, TXS_TONE_MARGIN = 2, TXS_EVIDENCE_UNIT = 32 };

/* The commonest labels round a node, its own first. 0 is the background. */
typedef struct txs_rivals {
    uint8_t count, labels[TXS_RIVALS];
} txs_rivals;

typedef struct txs_evidence {
    /* The first tones as bytes: [height + 2 * margin][pitch], pointing at pixel (0, 0). */
    const uint8_t *tones[TXS_TONES];
    size_t n_tones, pitch;
    uint8_t *interior;  /* per node */
    txs_rivals *rivals; /* per node */
    size_t rows, columns;
    /* Per site and rival of its node: about +TXS_EVIDENCE_UNIT in that rival's texture, and minus
     * as much in another's. */
    int8_t (*margins)[TXS_RIVALS];
} txs_evidence;

bool txs_match_templates(txs_call *call, const txs_source *source, const txs_region_map *partition,
                         txs_evidence *evidence);

#endif
