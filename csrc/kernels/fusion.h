/* Kernels on rows of class scores. A row holds up to TXS_STRIP_WIDTH pixels, in one plane for
 * each class or gate, TXS_ROW_STRIDE floats apart. */
#ifndef TXS_KERNELS_FUSION_H
#define TXS_KERNELS_FUSION_H

#include <stdbool.h>

#include "kernels/planes.h"

/* A probability p is stored in a byte as its surprisal, -ln p, in these units. */
#define TXS_SURPRISAL_UNIT 0.03125f

/* The planes of a row of gates. A class's logit is the bias, plus each other gate times its term.
 */
enum {
    TXS_GATE_BIAS,
    TXS_GATE_LOG_PIXEL, /* ln p of the pixel classifier */
    TXS_GATE_PIXEL,     /* p */
    TXS_GATE_REGION,    /* 1 where the region classifier chose the class, else 0 */
    TXS_GATES
};

/* The best class of each pixel so far. */
typedef struct txs_contest {
    float *best, *total; /* its logit; Σ exp(logit - best), or NULL if not wanted */
    float *ids;          /* as floats, since a loop of one width is quicker */
} txs_contest;

typedef struct txs_fusion_kernels {
    /* Writes the probabilities of two classes or more, and their surprisals to out[k * out_stride +
     * x]. */
    void (*softmax)(const float *logits, size_t classes, size_t count, float *chances,
                    size_t out_stride, uint8_t *out);
    /* sums[0] += p, and sums[stride] += whether the label is `id`. Where the label is 0, p stands
     * in. */
    void (*add_votes)(const float *p, const uint16_t *labels, uint16_t id, size_t count,
                      size_t stride, float *sums);
    /* Writes a class's logits from its gates. */
    void (*apply_gates)(txs_blend gates, const uint8_t *surprisals, const uint16_t *labels,
                        uint16_t id, size_t count, float *logits);
    /* Lets a class compete. The `first` one opens the contest, and an earlier one keeps a tie. */
    void (*compete)(const float *logits, uint16_t id, bool first, size_t count,
                    txs_contest contest);
    void (*write_ids)(const float *ids, size_t count, uint16_t *labels);
    /* Turns values[classes][count] of logits into values[count][classes] of probabilities, once all
     * the classes have competed. `work` is room for as many. */
    void (*normalise)(txs_contest contest, size_t classes, size_t count, float *work,
                      float *values);
    /* One row of a distance transform: lowers each distance to that of a node in the row before,
     * plus the step's length times `per_node`, plus the step in the guide times `per_level`. The
     * row before has a spare value at either end. */
    void (*relax)(const float *before, const float *guide_before, const float *guide,
                  float per_node, float per_level, size_t count, float *distances);
} txs_fusion_kernels;

TXS_DECLARE_KERNELS(fusion);

#endif
