#include <math.h>

#include "support.h"

enum { HEIGHT = 141, WIDTH = 203, BANDS = 3, PIXELS = HEIGHT * WIDTH };

static uint8_t pixels[PIXELS * BANDS], mask[PIXELS], codes[2 * PIXELS];
static uint16_t seeds[PIXELS], labels[PIXELS];

static texseg_image masked(size_t height, size_t width, size_t bands) {
    texseg_image image = texseg_packed_image(pixels, TEXSEG_UINT8, height, width, bands);
    image.mask = mask;
    image.mask_row_stride = WIDTH;
    image.mask_column_stride = 1;
    return image;
}

typedef struct outcome {
    uint16_t labels[PIXELS];
    double misfit;
} outcome;

static texseg_status segment(texseg_context *context, const void *marks, void *out) {
    outcome *result = out;
    texseg_image image = masked(HEIGHT, WIDTH, BANDS);
    texseg_histogram_report report = {.size = sizeof report};
    texseg_status status =
        texseg_histogram_segment(context, &image, marks, NULL, result->labels, &report);
    if (status == TEXSEG_OK) {
        const uint16_t *row = result->labels + 70 * WIDTH;
        CHECK(report.n_regions == 2 && row[90] && row[110] && row[90] != row[110]);
        result->misfit = report.misfit;
    }
    return status;
}

/* Sliding windows equal counted ones, whatever the bins, window and stride. */
static void windows_are_exact(texseg_context *context) {
    static float out[2 * PIXELS * 40];
    const size_t shapes[][5] = {{1, 1, 2, 1, 1},      {9, 700, 17, 5, 1},  {141, 50, 3, 29, 7},
                                {33, 40, 40, 255, 1}, {300, 9, 16, 3, 40}, {7, 2100, 2, 9, 3}};
    uint64_t state = 5;
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        size_t height = shapes[i][0], width = shapes[i][1], bins = shapes[i][2];
        size_t reach = shapes[i][3] / 2, stride = shapes[i][4];
        for (size_t at = 0; at < 2 * height * width; at++)
            codes[at] = (uint8_t)((double)bins * random_unit(&state));
        texseg_codes view = {codes, 2, height, width, bins};
        CHECK(texseg_sliding_histograms(context, &view, 2 * reach + 1, stride, out) == TEXSEG_OK);
        const float *histogram = out;
        for (size_t y = 0; y<2 * height; y = (y + stride) / height> y / height
                               ? (y / height + 1) * height
                               : y + stride)
            for (size_t x = 0; x < width; x += stride, histogram += bins) {
                float counts[TEXSEG_MAX_BINS] = {0.0f}, total = 0.0f;
                for (size_t row = y - y % height; row < y - y % height + height; row++)
                    for (size_t column = x > reach ? x - reach : 0;
                         row + reach >= y && row <= y + reach && column < width &&
                         column <= x + reach;
                         column++, total++)
                        counts[codes[row * width + column]]++;
                for (size_t bin = 0; bin < bins; bin++)
                    CHECK(fabsf(histogram[bin] - counts[bin] / total) < 1e-6f);
            }
    }
}

/* Varied settings on awkward shapes, for the sanitizers to watch. */
static void survives_any_shape(texseg_context *context) {
    const size_t sides[] = {1, 2, 7, 17, 41, 101};
    uint64_t state = 7;
    for (size_t i = 0; i < 6 * 6 * 3; i++) {
        texseg_image image = masked(sides[i % 6], sides[i / 6 % 6], 1 + i / 36);
        image.mask = random_unit(&state) < 0.5 ? mask : NULL;
        texseg_histogram_settings settings;
        texseg_histogram_defaults(&settings, sizeof settings);
        settings.window = 9 + 2 * (size_t)(i % 7 ? 15 * random_unit(&state) : 123);
        settings.bins = 2 + (size_t)(40 * random_unit(&state));
        settings.n_classes = i % 5 ? 0 : 20;
        settings.smoothness = (double)(i % 4) / 3.0;
        settings.assign_all = 1;
        CHECK(texseg_histogram_segment(context, &image, NULL, &settings, labels, NULL) ==
              TEXSEG_OK);
        for (size_t at = 0; at < image.height * image.width; at++)
            CHECK(!labels[at] ==
                  (image.mask && !mask[at / image.width * WIDTH + at % image.width]));
    }
}

int main(void) {
    draw_two_textures(pixels, HEIGHT, WIDTH, BANDS);
    for (size_t i = 0; i < PIXELS; i++)
        mask[i] = i / WIDTH + i % WIDTH > 30 && i % 37;
    texseg_context *context = texseg_context_create(NULL);
    windows_are_exact(context);
    survives_any_shape(context);
    texseg_context_destroy(context);

    seeds[70 * WIDTH + 40] = 7;
    seeds[70 * WIDTH + 160] = 300;
    check_robustness(segment, NULL, sizeof(outcome));
    check_robustness(segment, seeds, sizeof(outcome));
    return 0;
}
