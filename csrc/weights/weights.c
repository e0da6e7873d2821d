/* The trained arrays, and the layers that they fill. Training writes the .inc files, and must use
 * the same widths and dilations. */
#include "weights/weights.h"

#include "nn/mlp.h"

/* COUNT_ABOVE counts the dilations of a list that exceed x. NONE pads the list to eight. */
enum { NONE = -1 };
#define ABOVE(x, a, b, c, d, e, f, g, h, ...)                                                      \
    ((a > x) + (b > x) + (c > x) + (d > x) + (e > x) + (f > x) + (g > x) + (h > x))
#define EXPAND(call) call /* MSVC splits __VA_ARGS__ only on a second scan */
#define COUNT_ABOVE(x, ...)                                                                        \
    EXPAND(ABOVE(x, __VA_ARGS__, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE))

/* Defines a network whose blocks have the dilations listed last, and checks its array's length. */
#define NETWORK(name, array, inputs, width, outputs, ...)                                          \
    _Static_assert(sizeof array / sizeof *array ==                                                 \
                       TXS_WEIGHT_COUNT(inputs, width, outputs, COUNT_ABOVE(NONE, __VA_ARGS__),    \
                                        COUNT_ABOVE(0, __VA_ARGS__)),                              \
                   #array ".inc does not fit its network");                                        \
    const txs_network name = {inputs,        width, outputs, COUNT_ABOVE(NONE, __VA_ARGS__),       \
                              {__VA_ARGS__}, array}

static const float embedding[] = {
#include "weights/embedding.inc"
};
NETWORK(txs_embedding_network, embedding, TXS_EMBEDDING_INPUTS, 48, TXS_EMBEDDING_OUTPUTS, 1, 2, 4,
        8, 1);

static const float merges[] = {
#include "weights/merges.inc"
};
NETWORK(txs_merge_network, merges, TXS_MERGE_INPUTS, 48, TXS_VECTOR, 0, 0);

static const float phases[] = {
#include "weights/phases.inc"
};
NETWORK(txs_phase_network, phases, TXS_PHASE_INPUTS, 32, TXS_VECTOR, 0);

static const float borders[] = {
#include "weights/borders.inc"
};
NETWORK(txs_border_network, borders, TXS_BORDER_INPUTS, 16, TXS_BORDER_OUTPUTS, 1, 2, 4, 1, 2, 1);

#define FUSION(name, array)                                                                        \
    _Static_assert(sizeof array / sizeof *array ==                                                 \
                       TXS_GATE_WEIGHTS + TXS_MLP_WEIGHTS(TXS_RELIABILITY_INPUTS,                  \
                                                          TXS_RELIABILITY_HIDDEN,                  \
                                                          TXS_GATE_BIASES),                        \
                   #array ".inc does not fit its networks");                                       \
    const txs_fusion_weights name = {array, array + TXS_GATE_WEIGHTS}

static const float marked_fusion[] = {
#include "weights/marked_fusion.inc"
};
FUSION(txs_marked_fusion, marked_fusion);

static const float unmarked_fusion[] = {
#include "weights/unmarked_fusion.inc"
};
FUSION(txs_unmarked_fusion, unmarked_fusion);
