/* A fit to several images gives one model at every thread count. Floats and masks start the threads
 * while the first image is still being opened, and the images repay different numbers of them. */
#include "support.h"

enum { IMAGES = 3, WIDTH = 160, BANDS = 3, TALLEST = 360 };

static uint8_t bytes[TALLEST * WIDTH * BANDS], mask[TALLEST * WIDTH];
static float pixels[TALLEST * WIDTH * BANDS];
static uint16_t seeds[TALLEST][WIDTH];

static texseg_model *fit(const size_t heights[IMAGES], size_t threads, int seeded) {
    texseg_image images[IMAGES];
    for (size_t i = 0; i < IMAGES; i++)
        images[i] = texseg_packed_image(pixels, TEXSEG_FLOAT32, heights[i], WIDTH, BANDS);
    images[1].mask = mask, images[1].mask_row_stride = WIDTH, images[1].mask_column_stride = 1;
    const uint16_t *const all_seeds[IMAGES] = {seeds[0], NULL, seeds[0]};
    texseg_context *context = texseg_context_create(NULL);
    texseg_context_set_threads(context, threads);
    texseg_model *model;
    CHECK(texseg_fit(context, images, seeded ? all_seeds : NULL, IMAGES, NULL, &model) ==
          TEXSEG_OK);
    texseg_context_destroy(context);
    return model;
}

int main(void) {
    draw_two_textures(bytes, TALLEST, WIDTH, BANDS);
    for (size_t i = 0; i < sizeof bytes; i++)
        pixels[i] = bytes[i];
    for (size_t i = 0; i < sizeof mask; i++)
        mask[i] = i % 23 > 0;
    for (size_t y = 0; y < TALLEST; y++)
        seeds[y][20] = 1, seeds[y][WIDTH - 20] = 2;

    const size_t heights[2][IMAGES] = {{140, 30, TALLEST}, {TALLEST, 140, 30}};
    const size_t threads[] = {2, 3, 5, 16, TEXSEG_MAX_THREADS};
    for (int seeded = 0; seeded < 2; seeded++) {
        texseg_model *expected = fit(heights[seeded], 1, seeded);
        for (size_t i = 0; i < sizeof threads / sizeof *threads; i++) {
            texseg_model *model = fit(heights[seeded], threads[i], seeded);
            size_t sizes[2];
            const void *a = texseg_model_save(expected, &sizes[0]);
            const void *b = texseg_model_save(model, &sizes[1]);
            CHECK(sizes[0] == sizes[1] && memcmp(a, b, sizes[0]) == 0);
            texseg_model_destroy(model);
        }
        texseg_model_destroy(expected);
    }
    return 0;
}
