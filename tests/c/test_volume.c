#include "support.h"

enum { DEPTH = 5, HEIGHT = 24, WIDTH = 40 };

static uint8_t voxels[DEPTH][HEIGHT][WIDTH], mask[DEPTH][HEIGHT][WIDTH];
static uint16_t seeds[DEPTH][HEIGHT][WIDTH], labels[DEPTH][HEIGHT][WIDTH];

/* The same noise in every slice on the left, and fresh noise on the right. */
static texseg_volume draw(void) {
    uint64_t state = 1;
    for (size_t z = 0; z < DEPTH; z++)
        for (size_t y = 0; y < HEIGHT; y++)
            for (size_t x = 0; x < WIDTH; x++) {
                uint8_t fresh = (uint8_t)(255 * random_unit(&state));
                voxels[z][y][x] = z && x < WIDTH / 2 ? voxels[0][y][x] : fresh;
                mask[z][y][x] = z != 1 || y > 2;
                seeds[z][y][x] = z != 2 || x % 10 != 5 ? 0 : x < WIDTH / 2 ? 3 : 7;
            }
    texseg_volume volume = {texseg_packed_image(voxels, TEXSEG_UINT8, HEIGHT, WIDTH, 1),
                            DEPTH,
                            sizeof *voxels,
                            sizeof *mask,
                            {1.0, 1.0, 1.0}};
    volume.slice.mask = mask[0][0];
    volume.slice.mask_row_stride = WIDTH, volume.slice.mask_column_stride = 1;
    return volume;
}

static texseg_status segment(texseg_context *context, const texseg_volume *volume,
                             const uint16_t *marks, void *out, texseg_model **model) {
    texseg_texture_settings settings;
    texseg_texture_defaults(&settings, sizeof settings);
    settings.scale = 8, settings.min_size = 5;
    texseg_outputs outputs = {.size = sizeof outputs, .labels = out};
    return texseg_segment_volume(context, volume, marks, &settings, &outputs, model);
}

static texseg_status discover(texseg_context *context, const void *volume, void *out) {
    texseg_volume thin = *(const texseg_volume *)volume;
    thin.depth = 3;
    return segment(context, &thin, NULL, out, NULL);
}

static texseg_model *model;

static texseg_status predict(texseg_context *context, const void *volume, void *out) {
    texseg_evidence evidence;
    texseg_outputs outputs = {.size = sizeof outputs, .labels = out, .evidence = &evidence};
    return texseg_predict_volume(context, model, volume, seeds[0][0], NULL, &outputs);
}

static void check_refusal(texseg_context *context, texseg_status status, const char *cause) {
    CHECK(status == TEXSEG_INVALID_ARGUMENT && strstr(texseg_context_message(context), cause));
}

int main(void) {
    texseg_context *context = texseg_context_create(NULL);
    texseg_volume volume = draw(), other = volume;
    CHECK(segment(context, &volume, seeds[0][0], labels, &model) == TEXSEG_OK);
    CHECK(labels[4][12][3] == 3 && labels[0][12][36] == 7 && labels[1][0][0] == 0);
    const texseg_model_info *info = texseg_model_describe(model);
    CHECK(info->for_volumes && info->bands == 1 && info->metadata->spacing_z == 1.0);

    check_refusal(context, texseg_predict(context, model, &volume.slice, NULL, labels[0][0], NULL),
                  "2-D image");
    other.spacing[0] = 2.0;
    check_refusal(context, predict(context, &other, labels), "fitted at (1, 1, 1)");
    other.spacing[0] = 0.0;
    check_refusal(context, predict(context, &other, labels), "positive");
    other = volume, other.depth = 0;
    check_refusal(context, segment(context, &other, NULL, labels, NULL), "no slices");
    check_refusal(context, segment(context, NULL, NULL, labels, NULL), "NULL");

    check_robustness(predict, &volume, sizeof labels);
    check_robustness(discover, &volume, 3 * sizeof *labels);
    texseg_model_destroy(model);
    texseg_context_destroy(context);
    return 0;
}
