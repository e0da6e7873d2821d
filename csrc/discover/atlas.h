/* The cells on which classes are found: those of one image or several, or a sample of them. */
#ifndef TXS_DISCOVER_ATLAS_H
#define TXS_DISCOVER_ATLAS_H

#include "features/cells.h"
#include "features/label_map.h"

/* A rectangle of one image's cells, and where it lies in the atlas. */
typedef struct txs_atlas_window {
    size_t image;
    txs_span ys, xs;
    size_t top, left;
} txs_atlas_window;

/* Windows side by side, with gaps of cells that do not count. They are in the order of their
 * images. */
typedef struct txs_atlas {
    size_t count;
    txs_atlas_window *windows;
    txs_cells cells;
} txs_atlas;

/* Chooses the windows. Some pixel must count. */
bool txs_plan_atlas(txs_call *call, const txs_source *sources, size_t count,
                    const txs_preprocessing *preprocessing, txs_atlas *atlas);

/* The windows of an image, as indices. */
txs_span txs_windows_of(const txs_atlas *atlas, size_t image);

/* Copies an image's cells into its windows. If `lasting` cells are the whole atlas, it borrows
 * them. The first paste allocates the atlas's cells, which no txs_release frees. */
bool txs_paste_cells(txs_call *call, const txs_cells *cells, bool lasting, size_t image,
                     txs_atlas *atlas);

/* The image and the cell of it that an atlas's cell comes from. The cell must count. */
texseg_place txs_origin_of_cell(const txs_atlas *atlas, size_t y, size_t x);

/* Allocates the classes of an image's cells: those of the atlas in its windows, and else 0. */
bool txs_copy_classes(txs_call *call, const txs_atlas *atlas, const txs_label_map *found,
                      size_t image, const txs_cells *cells, txs_label_map *classes);

#endif
