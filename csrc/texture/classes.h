/* Classes of cells, for grids of any size and number. */
#ifndef TXS_CLASSES_H
#define TXS_CLASSES_H

#include "texture/merge.h"

/* The grids of one or more images, reduced alike and laid side by side, and their classes. */
typedef struct txs_canvas {
    size_t halvings, across;        /* `across` slots make a row */
    size_t slot_height, slot_width; /* with the gap between slots */
    txs_cells cells;
    uint16_t *marks; /* NULL without seeds */
    txs_partition classes;
} txs_canvas;

/* Makes room for the images. `view` gives their grids. */
bool txs_new_canvas(txs_call *call, const txs_source *sources, size_t count, const txs_view *view,
                    bool marked, txs_canvas *canvas);

/* Puts an image's cells, and their marks unless the canvas has none, in its slot. A canvas of one
 * image may borrow them. */
bool txs_paste_cells(txs_call *call, const txs_cells *cells, const uint16_t *marks, size_t slot,
                     txs_canvas *canvas);

bool txs_classify_canvas(txs_call *call, size_t channels, const txs_merging *merging,
                         txs_canvas *canvas);

/* Brings the classes of a slot back down to the image's own cells. Allocates their labels. */
bool txs_copy_classes_down(txs_call *call, const txs_canvas *canvas, size_t slot,
                           const txs_cells *cells, float smoothness, txs_partition *classes);

#endif
