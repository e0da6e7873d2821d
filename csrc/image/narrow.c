/* Transposing narrow images. The image is only viewed so; labels are copied. Cost: linear. */
#include "image/narrow.h"

#include <string.h>

/* In pixels. A row so short fills few vectors, and an image so tall repays the transposing. */
enum { NARROW_WIDTH = 32, TALL_HEIGHT = 1024 };

bool txs_is_narrow(const texseg_image *image) {
    return image->width <= NARROW_WIDTH && image->height >= TALL_HEIGHT;
}

bool txs_open_wide_source(txs_call *call, const texseg_image *image, txs_source *source) {
    if (!txs_check_image(call, image) || !txs_is_narrow(image))
        return txs_open_source(call, image, source);
    texseg_image transposed = *image;
    transposed.height = image->width, transposed.width = image->height;
    transposed.row_stride = image->column_stride, transposed.column_stride = image->row_stride;
    transposed.mask_row_stride = image->mask_column_stride;
    transposed.mask_column_stride = image->mask_row_stride;
    return source->transposed = txs_open_source(call, &transposed, source);
}

bool txs_transpose_labels(txs_call *call, const uint16_t *labels, size_t rows, size_t columns,
                          uint16_t *out) {
    uint16_t *transposed = TXS_NEW(call, uint16_t, txs_product(rows, columns));
    if (!transposed)
        return false;
    for (size_t y = 0; y < rows; y++)
        for (size_t x = 0; x < columns; x++)
            transposed[x * rows + y] = labels[y * columns + x];
    memcpy(out, transposed, rows * columns * sizeof *out);
    txs_free(call, transposed);
    return true;
}
