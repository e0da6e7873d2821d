/* Of an image's eight flips and turns, the one that all eight choose. */
#ifndef TXS_DISCOVER_ORIENTATION_H
#define TXS_DISCOVER_ORIENTATION_H

#include "features/label_map.h"
#include "image/source.h"

typedef struct txs_orientation {
    bool flip_y, flip_x, transpose; /* in this order */
} txs_orientation;

/* Whether a source can be turned: it is one whole plane of pixels. */
bool txs_can_turn(const txs_source *source);

txs_orientation txs_canonical_orientation(const txs_source *source);

/* A view of the same pixels. */
texseg_image txs_turn_image(const txs_source *source, txs_orientation orientation);

/* Gives each cell of the source the label of the turned source's cell that holds its middle. */
void txs_turn_labels_back(const txs_source *source, size_t cell_side, txs_orientation orientation,
                          const txs_label_map *turned, txs_label_map *map);

#endif
