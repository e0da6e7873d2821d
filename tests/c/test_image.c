#include <math.h>

#include "labels/labels.h"
#include "support.h"

static void rows_are_mirrored(texseg_context *context, size_t width) {
    const int16_t pixels[] = {3, -7, 12, 40, 5};
    texseg_image image = texseg_packed_image(pixels, TEXSEG_INT16, 1, width, 1);
    txs_call call;
    txs_source source;
    CHECK(txs_begin(&call, context) && txs_open_source(&call, &image, &source));
    for (ptrdiff_t x = -13; x < 13; x++) {
        float row[20];
        txs_read_row(&source, 0, x, x, 20, row);
        for (ptrdiff_t i = 0; i < 20; i++)
            CHECK(fabs(txs_original_value(&source, 0, row[i]) - pixels[txs_mirror(x + i, width)]) <
                  1e-4);
    }
    CHECK(txs_end(&call) == TEXSEG_OK);
}

static void gaps_mirror_their_rim(texseg_context *context) {
    const double pixels[] = {1, 2, 3, 4, NAN, INFINITY, NAN}, filled[] = {1, 2, 3, 4, 4, 3, 2};
    for (int upright = 0; upright < 2; upright++) {
        texseg_image image =
            texseg_packed_image(pixels, TEXSEG_FLOAT64, upright ? 7 : 1, upright ? 1 : 7, 1);
        txs_call call;
        txs_source source;
        CHECK(txs_begin(&call, context) && txs_open_source(&call, &image, &source));
        CHECK(source.valid_count == 4 && !source.constant);
        for (ptrdiff_t i = 0; i < 7; i++) {
            float value;
            txs_read_row(&source, 0, i, i, 1, &value);
            CHECK(fabs(txs_original_value(&source, 0, value) - filled[i]) < 1e-6);
        }
        CHECK(txs_end(&call) == TEXSEG_OK);
    }
}

static void huge_offsets_lose_nothing(texseg_context *context) {
    const int64_t pixels[] = {INT64_MAX - 2, INT64_MAX - 1, INT64_MAX};
    texseg_image image = texseg_packed_image(pixels, TEXSEG_INT64, 1, 3, 1);
    txs_call call;
    txs_source source;
    float row[3];
    CHECK(txs_begin(&call, context) && txs_open_source(&call, &image, &source));
    txs_read_row(&source, 0, 0, 0, 3, row);
    CHECK(row[0] == -1.0f && row[1] == 0.0f && row[2] == 1.0f);
    CHECK(txs_end(&call) == TEXSEG_OK);
}

static void classes_are_numbered_by_area(texseg_context *context) {
    uint16_t labels[] = {0, 0, 0, 0, 2, 5, 5, 5, 1}, expected[] = {0, 0, 0, 0, 3, 1, 1, 1, 2};
    txs_call call;
    size_t count;
    CHECK(txs_begin(&call, context) && txs_number_by_area(&call, labels, 9, 6, NULL, &count));
    CHECK(count == 3 && memcmp(labels, expected, sizeof labels) == 0);
    CHECK(txs_end(&call) == TEXSEG_OK);
}

enum { SIDE = 300 };

typedef struct description {
    uint64_t areas[3];
    double means[3];
    uint32_t regions[SIDE * SIDE];
    size_t count;
} description;

static texseg_status describe(texseg_context *context, const void *labels, void *out) {
    description *found = out;
    texseg_image image = texseg_packed_image(labels, TEXSEG_UINT16, SIDE, SIDE, 1);
    texseg_status status =
        texseg_class_means(context, &image, labels, 3, found->areas, found->means);
    if (status != TEXSEG_OK)
        return status;
    CHECK(found->means[1] == 1.0 && found->means[2] == 2.0);
    return texseg_connected_regions(context, labels, SIDE, SIDE, found->regions, &found->count);
}

/* The labels serve as the pixels of a column-major image, and as its mask. */
static texseg_status smooth_columns(texseg_context *context, const void *labels, void *out) {
    texseg_image image = {labels, TEXSEG_UINT16, 0, SIDE,   SIDE, 1,
                          2,      2 * SIDE,      0, labels, 2,    2 * SIDE};
    return texseg_quadtree_build(context, &image, 1, out);
}

int main(void) {
    texseg_context *context = texseg_context_create(NULL);
    for (size_t width = 1; width <= 5; width++)
        rows_are_mirrored(context, width);
    gaps_mirror_their_rim(context);
    huge_offsets_lose_nothing(context);
    classes_are_numbered_by_area(context);
    CHECK(texseg_valid_pixels(context, NULL, NULL) == TEXSEG_INVALID_ARGUMENT);
    CHECK(texseg_valid_pixels(NULL, NULL, NULL) == TEXSEG_INVALID_ARGUMENT);
    texseg_context_destroy(context);

    static uint16_t labels[SIDE * SIDE];
    uint64_t state = 1;
    for (size_t i = 0; i < SIDE * SIDE; i++)
        labels[i] = (uint16_t)(3 * random_unit(&state));
    check_robustness(describe, labels, sizeof(description));
    check_robustness(smooth_columns, labels, SIDE * SIDE / 4 * sizeof(double));
    return 0;
}
