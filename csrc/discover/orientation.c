/* A canonical orientation. A flip moves the grid of cells and changes what the embedding makes of
 * them, which is enough to tip a doubtful class. So such an image is first turned until the centre
 * of its luminance lies in one octant, and its flips and turns all get the same cells.
 *
 * Reference: Kaba and others, Equivariance with learned canonicalization functions, 2023, though
 * here the function is fixed.
 * Cost: linear in the cells.
 */
#include "discover/orientation.h"

#include <math.h>

bool txs_can_turn(const txs_source *source) {
    return !source->valid && source->bands == source->image.bands;
}

txs_orientation txs_canonical_orientation(const txs_descriptors *descriptors) {
    const txs_cells *cells = &descriptors->cells;
    double total = 0.0, sums[2] = {0}, tone = 0.0, moments[2] = {0};
    for (size_t cell = 0; cell < txs_cell_count(cells); cell++) {
        double weight = cells->weights[cell],
               value = weight * cells->features[cell * cells->columns + TXS_AT_COLOUR];
        double place[2] = {(double)(cell / cells->width) / (double)cells->height,
                           (double)(cell % cells->width) / (double)cells->width};
        total += weight, tone += value;
        for (size_t axis = 0; axis < 2; axis++)
            sums[axis] += weight * place[axis], moments[axis] += value * place[axis];
    }
    double y = moments[0] - tone * sums[0] / total, x = moments[1] - tone * sums[1] / total;
    return (txs_orientation){y < 0.0, x<0.0, fabs(y)> fabs(x)};
}

static void flip(texseg_image *image, size_t length, ptrdiff_t *stride) {
    image->data = (const char *)image->data + (ptrdiff_t)(length - 1) * *stride;
    *stride = -*stride;
}

txs_source txs_turn_source(const txs_source *source, txs_orientation orientation) {
    txs_source turned = *source;
    texseg_image *image = &turned.image;
    image->mask = NULL;
    if (orientation.flip_y)
        flip(image, image->height, &image->row_stride);
    if (orientation.flip_x)
        flip(image, image->width, &image->column_stride);
    if (orientation.transpose) {
        ptrdiff_t row_stride = image->row_stride;
        image->row_stride = image->column_stride, image->column_stride = row_stride;
        turned.height = image->height = source->width, turned.width = image->width = source->height;
    }
    return turned;
}

static size_t cell_holding_middle(size_t cell, size_t side, size_t length, bool flipped) {
    txs_span span = txs_task_span(cell, side, length);
    size_t middle = (span.begin + span.end) / 2;
    return (flipped ? length - 1 - middle : middle) / side;
}

void txs_turn_labels_back(const txs_source *source, size_t cell_side, txs_orientation orientation,
                          const txs_label_map *turned, txs_label_map *map) {
    map->count = turned->count;
    for (size_t y = 0; y < map->height; y++)
        for (size_t x = 0; x < map->width; x++) {
            size_t row = cell_holding_middle(y, cell_side, source->height, orientation.flip_y),
                   column = cell_holding_middle(x, cell_side, source->width, orientation.flip_x);
            map->labels[y * map->width + x] =
                turned->labels[orientation.transpose ? column * turned->width + row
                                                     : row * turned->width + column];
        }
}
