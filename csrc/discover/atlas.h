/* Discovery of classes on the cells of one image or several, of any size. */
#ifndef TXS_DISCOVER_ATLAS_H
#define TXS_DISCOVER_ATLAS_H

#include "discover/merge.h"

/* The grids of one or more images, reduced alike and laid side by side, and their classes. */
typedef struct txs_atlas {
    size_t halvings, across;        /* `across` tiles, one for each image, make a row */
    size_t tile_height, tile_width; /* with the gap between tiles */
    txs_cells cells;
    uint16_t *seed_labels; /* NULL without seeds */
    txs_label_map classes;
} txs_atlas;

/* Makes room for the images. `levels` is 0 to choose how often their grids are halved, or else 1
 * more than that number. */
bool txs_new_atlas(txs_call *call, const txs_source *sources, size_t count,
                   const txs_preprocessing *preprocessing, bool seeded, size_t levels,
                   txs_atlas *atlas);

/* Puts an image's cells, and any seed labels, in its tile. An atlas of one image may borrow the
 * cells. */
bool txs_paste_cells(txs_call *call, const txs_cells *cells, const uint16_t *seed_labels,
                     size_t tile, txs_atlas *atlas);

/* Fills the atlas's classes, once every image is pasted. */
bool txs_classify_atlas(txs_call *call, size_t channels, const txs_merge_settings *merge_settings,
                        txs_atlas *atlas);

/* Brings the classes of a tile back down to the image's own cells. Allocates their labels. */
bool txs_copy_classes_down(txs_call *call, const txs_atlas *atlas, size_t tile,
                           const txs_cells *cells, float smoothness, txs_label_map *classes);

#endif
