#include "image/narrow.h"

#include <string.h>

enum { NARROW_WIDTH = 32, TALL_HEIGHT = 1024 };

bool txs_is_narrow(const texseg_image *image) {
    return image->width <= NARROW_WIDTH && image->height >= TALL_HEIGHT;
}

bool txs_open_wide_source(txs_call *call, const texseg_image *image, txs_source *source) {
    if (!txs_check_image(call, image) || !txs_is_narrow(image))
        return txs_open_source(call, image, source);
    texseg_image turned = *image;
    turned.height = image->width, turned.width = image->height;
    turned.row_stride = image->column_stride, turned.column_stride = image->row_stride;
    turned.mask_row_stride = image->mask_column_stride;
    turned.mask_column_stride = image->mask_row_stride;
    return source->turned = txs_open_source(call, &turned, source);
}

bool txs_transpose_labels(txs_call *call, const uint16_t *labels, size_t rows, size_t columns,
                          uint16_t *out) {
    uint16_t *turned = TXS_NEW(call, uint16_t, txs_product(rows, columns));
    if (!turned)
        return false;
    for (size_t y = 0; y < rows; y++)
        for (size_t x = 0; x < columns; x++)
            turned[x * rows + y] = labels[y * columns + x];
    memcpy(out, turned, rows * columns * sizeof *out);
    txs_free(call, turned);
    return true;
}
