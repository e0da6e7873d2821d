#include "support.h"

enum { HEIGHT = 203, WIDTH = 331, POINTS = 600 };

typedef struct trial {
    texseg_image image;
    texseg_quadtree_settings settings;
} trial;

static texseg_status segment(texseg_context *context, const void *input, void *labels) {
    const trial *given = input;
    return texseg_quadtree_segment(context, &given->image, &given->settings, labels, NULL);
}

static texseg_status refine(texseg_context *context, const void *input, void *labels) {
    const trial *given = input;
    uint16_t top[TEXSEG_LEVEL_SIDE(HEIGHT, 4) * TEXSEG_LEVEL_SIDE(WIDTH, 4)];
    for (size_t i = 0; i < sizeof top / sizeof *top; i++)
        top[i] = (uint16_t)(1 + i / 5 % 3);
    return texseg_quadtree_refine(context, &given->image, NULL, top, labels);
}

static texseg_status filter(texseg_context *context, const void *image, void *features) {
    return texseg_prolate_features(context, image, 2, features);
}

static texseg_status cluster(texseg_context *context, const void *points, void *labels) {
    double window = 0.0;
    size_t count = 0;
    texseg_status status =
        texseg_cluster(context, points, NULL, POINTS, 2, &window, labels, &count);
    CHECK(status != TEXSEG_OK || count == 3);
    return status;
}

static void finds_the_halves(texseg_context *context, const trial *given) {
    static uint16_t labels[HEIGHT][WIDTH];
    texseg_quadtree_report report = {.size = sizeof report};
    CHECK(texseg_quadtree_segment(context, &given->image, &given->settings, labels[0], &report) ==
          TEXSEG_OK);
    CHECK(report.n_classes == 2 && report.top_level == 4);
    for (size_t y = 0; y < HEIGHT; y++)
        CHECK(labels[y][WIDTH / 2 - 5] == labels[0][0] && labels[y][WIDTH / 2 + 5] != labels[0][0]);
}

/* Every setting on awkward shapes, for the sanitizers to watch. */
static void survives_any_shape(texseg_context *context, const uint8_t *pixels,
                               const uint8_t *mask) {
    static uint16_t labels[HEIGHT * WIDTH];
    const size_t sides[] = {1, 2, 3, 15, 17, 33, 70};
    uint64_t state = 7;
    for (size_t i = 0; i < 7 * 7 * 6; i++) {
        texseg_image image =
            texseg_packed_image(pixels, TEXSEG_UINT8, sides[i % 7], sides[i / 7 % 7], 1 + i % 3);
        image.mask = i % 2 ? mask : NULL;
        image.mask_row_stride = WIDTH;
        image.mask_column_stride = 1;
        texseg_quadtree_settings settings;
        texseg_quadtree_defaults(&settings, sizeof settings);
        settings.features = (texseg_features)(3 * random_unit(&state));
        settings.top_level = (int)(9 * random_unit(&state)) - 1;
        settings.stop_level = (int)(3 * random_unit(&state));
        settings.octaves = 1 + (size_t)(3 * random_unit(&state));
        settings.n_classes = i % 5 ? 0 : 4;
        CHECK(texseg_quadtree_segment(context, &image, &settings, labels, NULL) == TEXSEG_OK);
        for (size_t at = 0; at < image.height * image.width; at++)
            CHECK(!labels[at] ==
                  (image.mask && !mask[at / image.width * WIDTH + at % image.width]));
    }
}

int main(void) {
    static uint8_t pixels[HEIGHT * WIDTH], mask[HEIGHT * WIDTH];
    draw_two_textures(pixels, HEIGHT, WIDTH, 1);
    for (size_t i = 0; i < HEIGHT * WIDTH; i++)
        mask[i] = i / WIDTH + i % WIDTH > 20 && i % 11;
    trial given = {.image = texseg_packed_image(pixels, TEXSEG_UINT8, HEIGHT, WIDTH, 1)};
    texseg_quadtree_defaults(&given.settings, sizeof given.settings);

    texseg_context *context = texseg_context_create(NULL);
    for (int features = 0; features < 3; features++) {
        given.settings.features = (texseg_features)features;
        finds_the_halves(context, &given);
    }
    survives_any_shape(context, pixels, mask);
    texseg_context_destroy(context);

    const size_t label_bytes = HEIGHT * WIDTH * sizeof(uint16_t);
    check_robustness(segment, &given, label_bytes);
    given.image.mask = mask;
    given.image.mask_row_stride = WIDTH;
    given.image.mask_column_stride = 1;
    given.settings.features = TEXSEG_FEATURES_TEXTURE;
    given.settings.n_classes = 2;
    check_robustness(segment, &given, label_bytes);
    given.image.height = 40;
    check_robustness(refine, &given, label_bytes);
    check_robustness(filter, &given.image, 14 * 40 * WIDTH * sizeof(float));

    double points[POINTS * 2];
    uint64_t state = 3;
    for (size_t i = 0; i < POINTS * 2; i++)
        points[i] = random_unit(&state) + random_unit(&state) + (double)(i / 2 % 3) * 4.0;
    check_robustness(cluster, points, POINTS * sizeof(uint16_t));
    return 0;
}
