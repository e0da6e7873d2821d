/* Fusion: from the two classifiers' opinions to the probabilities and labels of pixels. */
#ifndef TXS_REFINE_FUSION_H
#define TXS_REFINE_FUSION_H

#include "nn/shapes.h"
#include "refine/opinions.h"

typedef struct txs_fusion {
    const float *gates;  /* [TXS_GATE_WEIGHTS] */
    const float *biases; /* [classes][TXS_GATE_BIASES] */
} txs_fusion;

enum { TXS_GATE_GRIDS = TXS_POOLED_LEVELS + 1 };

/* Writes the grids that the gate network reads for class k, from 0. Returns how many there are. */
size_t txs_list_gate_inputs(const txs_opinions *opinions, size_t k, txs_grid grids[TXS_GATE_GRIDS]);

/* Only `labels` is required, and it may be the opinions' own region labels. */
typedef struct txs_fused {
    uint16_t *labels;     /* [height][width] */
    float *confidence;    /* [height][width]: the probability of the label */
    float *probabilities; /* [height][width][classes] */
} txs_fused;

bool txs_fuse(txs_call *call, const txs_opinions *opinions, const txs_fusion *fusion,
              float smoothness, txs_fused out);

#endif
