/* How far to trust a probe on extra features, beside the model's own classifiers. */
#ifndef TXS_EXTRA_TRUST_H
#define TXS_EXTRA_TRUST_H

#include "classify/validation.h"
#include "extra/probe.h"

typedef struct txs_trust {
    float weight;    /* of the probe's scores; 0 for features that are useless */
    float agreement; /* 0 if the pixel classifier's labels have nothing in common with it, to 1 */
} txs_trust;

/* Trains the probe once for each fold. `rival` is how the model's own classifiers did. */
bool txs_judge_probe(txs_call *call, const txs_probe *probe, const txs_validation *rival,
                     txs_trust *trust);

#endif
