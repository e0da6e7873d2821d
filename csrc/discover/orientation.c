/* A canonical orientation. A flip moves the grid of cells and changes what the embedding makes of
 * them, which is enough to tip a doubtful class. So such an image is first turned until the centre
 * of its brightness lies in one octant, and its flips and turns all get the same cells.
 *
 * Reference: Kaba and others, Equivariance with learned canonicalization functions, 2023, though
 * here the function is fixed.
 * Cost: linear in the pixels.
 */
#include "discover/orientation.h"

#include <math.h>

bool txs_can_turn(const txs_source *source) {
    return !source->valid && source->bands == source->image.bands;
}

/* The moments are of pixels, since those of cells would change with the grid. */
txs_orientation txs_canonical_orientation(const txs_source *source) {
    enum { RUN = 256, MAX_BANDS = 3 };
    double down = 0.0, across = 0.0;
    float values[RUN];
    for (size_t y = 0; y < source->height; y++)
        for (size_t band = 0; band < txs_min(source->bands, MAX_BANDS); band++)
            for (size_t first = 0; first < source->width; first += RUN) {
                size_t count = txs_min(RUN, source->width - first);
                txs_read_row(source, band, (ptrdiff_t)y, (ptrdiff_t)first, count, values);
                double sum = 0.0, moment = 0.0;
                for (size_t x = 0; x < count; x++)
                    sum += values[x], moment += (double)x * values[x];
                down += sum * ((double)y - 0.5 * (double)(source->height - 1));
                across += moment + sum * ((double)first - 0.5 * (double)(source->width - 1));
            }
    bool steep = fabs(down) / (double)source->height > fabs(across) / (double)source->width;
    return (txs_orientation){.flip_y = down < 0.0, .flip_x = across < 0.0, .transpose = steep};
}

static void flip(texseg_image *image, size_t length, ptrdiff_t *stride) {
    image->data = (const char *)image->data + (ptrdiff_t)(length - 1) * *stride;
    *stride = -*stride;
}

texseg_image txs_turn_image(const txs_source *source, txs_orientation orientation) {
    texseg_image turned = source->image, *image = &turned;
    image->mask = NULL;
    if (orientation.flip_y)
        flip(image, image->height, &image->row_stride);
    if (orientation.flip_x)
        flip(image, image->width, &image->column_stride);
    if (orientation.transpose) {
        ptrdiff_t row_stride = image->row_stride;
        image->row_stride = image->column_stride, image->column_stride = row_stride;
        image->height = source->width, image->width = source->height;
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
