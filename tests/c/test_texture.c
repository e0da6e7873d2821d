#include "support.h"

enum { HEIGHT = 41, WIDTH = 70, SIDE = 210 };

static uint8_t pixels[SIDE * SIDE * 9], mask[SIDE * SIDE];
static uint16_t seeds[SIDE * SIDE];

typedef struct trial {
    texseg_image image;
    const uint16_t *seeds;
    texseg_texture_settings settings;
} trial;

typedef struct outcome {
    uint16_t labels[HEIGHT * WIDTH];
    float confidence[HEIGHT * WIDTH];
} outcome;

static texseg_status segment(texseg_context *context, const void *input, void *out) {
    const trial *given = input;
    outcome *result = out;
    texseg_model *model;
    texseg_status status = texseg_segment(context, &given->image, given->seeds, &given->settings,
                                          result->labels, result->confidence, &model);
    CHECK((status == TEXSEG_OK) == (model != NULL));
    texseg_model_destroy(model);
    return status;
}

static void finds_the_halves(texseg_context *context) {
    static uint16_t labels[SIDE][SIDE];
    draw_two_textures(pixels, SIDE, SIDE, 3);
    texseg_image image = texseg_packed_image(pixels, TEXSEG_UINT8, SIDE, SIDE, 3);
    CHECK(texseg_segment(context, &image, NULL, NULL, labels[0], NULL, NULL) == TEXSEG_OK);
    for (size_t y = 0; y < SIDE; y++)
        CHECK(labels[y][SIDE / 2 - 4] == labels[0][0] &&
              labels[y][SIDE / 2 + 4] == 3 - labels[0][0]);
    CHECK(texseg_segment(context, &image, NULL, NULL, NULL, NULL, NULL) == TEXSEG_INVALID_ARGUMENT);
}

/* Every setting on awkward shapes, for the sanitizers to watch. */
static void survives_any_shape(texseg_context *context) {
    static uint16_t labels[SIDE * SIDE];
    static float confidence[SIDE * SIDE];
    const size_t sides[] = {1, 2, 7, 9, 33, 129, 170}, bands[] = {1, 1, 2, 3, 9};
    const double scales[] = {0, 0, 4, 8, 8, 16, 64};
    uint64_t state = 7;
    for (size_t i = 0; i < 7 * 7 * 3; i++) {
        size_t height = sides[i % 7], width = sides[i / 7 % 7], count = height * width;
        texseg_image image = texseg_packed_image(pixels, TEXSEG_UINT8, height, width, bands[i % 5]);
        double kept = i % 2 ? random_unit(&state) : 1.0,
               marked = i % 3 ? 0.0 : random_unit(&state) / 20;
        for (size_t k = 0; k < count; k++) {
            mask[k] = !k || random_unit(&state) < kept * kept;
            seeds[k] = mask[k] && (!k || random_unit(&state) < marked) ? (uint16_t)(1 + k % 11) : 0;
        }
        image.mask = mask;
        image.mask_row_stride = (ptrdiff_t)width;
        image.mask_column_stride = 1;
        texseg_texture_settings settings;
        texseg_texture_defaults(&settings, sizeof settings);
        settings.scale = scales[(size_t)(7 * random_unit(&state))];
        settings.min_size = i % 4 ? 0 : 50;
        settings.ignore_brightness = random_unit(&state) < 0.3;
        settings.n_classes = i % 3 == 1 ? (size_t)(12 * random_unit(&state)) : 0;
        texseg_status status = texseg_segment(context, &image, i % 3 ? NULL : seeds, &settings,
                                              labels, confidence, NULL);
        if (status != TEXSEG_OK) {
            CHECK(settings.n_classes > 1 && strstr(texseg_context_message(context), "n_classes"));
            continue;
        }
        uint16_t highest = 0;
        for (size_t k = 0; k < count; k++) {
            CHECK((labels[k] != 0) == mask[k] && confidence[k] >= 0.0f && confidence[k] <= 1.0f);
            CHECK(i % 3 || !seeds[k] || labels[k] == seeds[k]);
            highest = labels[k] > highest ? labels[k] : highest;
        }
        CHECK(!settings.n_classes || highest == settings.n_classes);
    }
}

int main(void) {
    texseg_context *context = texseg_context_create(NULL);
    finds_the_halves(context);
    survives_any_shape(context);
    texseg_context_destroy(context);

    draw_two_textures(pixels, HEIGHT, WIDTH, 2);
    trial given = {.image = texseg_packed_image(pixels, TEXSEG_UINT8, HEIGHT, WIDTH, 2)};
    texseg_texture_defaults(&given.settings, sizeof given.settings);
    given.settings.scale = 8;
    given.settings.min_size = 9;
    given.settings.n_classes = 2;
    check_robustness(segment, &given, sizeof(outcome));
    return 0;
}
