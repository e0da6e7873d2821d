/* The sizes that the default method's networks share with the stages that run them. */
#ifndef TXS_NN_SHAPES_H
#define TXS_NN_SHAPES_H

enum {
    /* In: a cell's features for three channels (features/names.c lists them).
     * Out: its embedding, and then the logit that it lies on a border. */
    TXS_EMBEDDING_INPUTS = 96,
    TXS_EMBEDDING_OUTPUTS = 16,

    /* In: an edge of the region graph (discover/merge_inputs.h).
     * Out: the logit that its two regions are one class. */
    TXS_MERGE_INPUTS = 76,

    /* In: a clustering of pixels, beside the regions (discover/phase_scores.c).
     * Out: by how much its intersection over union is likely to exceed theirs. */
    TXS_PHASE_INPUTS = 62,

    /* In: a node of 2 x 2 pixels in the narrow band between two classes (kernels/narrow_band.h).
     * Out: its four pixels' logits of the first class, and then of the second. */
    TXS_BORDER_INPUTS = 20,
    TXS_BORDER_OUTPUTS = 8,
    /* The most that a model file may give its border network. They bound the working memory. */
    TXS_MAX_BORDER_WIDTH = 64,
    TXS_MAX_DILATION = 4,

    /* In: one class's pooled votes and its distances from the seeds, at a node (refine/fusion.c).
     * Out: its four gates, padded to 8. The network has no biases of its own. */
    TXS_GATE_INPUTS = 12,
    TXS_GATE_HIDDEN = 16,
    TXS_GATE_WEIGHTS = (TXS_GATE_INPUTS + 8) * TXS_GATE_HIDDEN,
    TXS_GATE_BIASES = TXS_GATE_HIDDEN + 8,

    /* In: the cues of one class, and their means over all classes (refine/reliability.c).
     * Out: the class's biases in the gate network. */
    TXS_CLASS_CUES = 36,
    TXS_RELIABILITY_INPUTS = 2 * TXS_CLASS_CUES,
    TXS_RELIABILITY_HIDDEN = 32
};

/* The two networks of fusion. */
typedef struct txs_fusion_weights {
    const float *gates, *reliability;
} txs_fusion_weights;

#endif
