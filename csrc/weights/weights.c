#include "weights/weights.h"

static const float embedding[] = {
#include "weights/embedding.inc"
};
static const float merges[] = {
#include "weights/merges.inc"
};
static const float borders[] = {
#include "weights/borders.inc"
};

const txs_network txs_embedding_network = {TXS_EMBEDDING_INPUTS, 48,       TXS_EMBEDDING_OUTPUTS, 5,
                                           {1, 2, 4, 8, 1},      embedding};
const txs_network txs_merge_network = {TXS_MERGE_INPUTS, 48, TXS_VECTOR, 2, {0, 0}, merges};
const txs_network txs_border_network = {TXS_BORDER_INPUTS,  16,     TXS_VECTOR, 6,
                                        {1, 2, 4, 1, 2, 1}, borders};
