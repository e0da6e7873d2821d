#include "support.h"

enum { DEPTH = 5, HEIGHT = 24, WIDTH = 40, VOXELS = DEPTH * HEIGHT * WIDTH };

static uint8_t voxels[DEPTH][HEIGHT][WIDTH], mask[DEPTH][HEIGHT][WIDTH];
static uint16_t seeds[DEPTH][HEIGHT][WIDTH], labels[DEPTH][HEIGHT][WIDTH];
static texseg_texture_settings settings;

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
    texseg_outputs outputs = {.size = sizeof outputs, .labels = out};
    return texseg_segment_volume(context, volume, marks, &settings, &outputs, model);
}

static texseg_model *model;

static texseg_status predict(texseg_context *context, const void *volume, void *out) {
    texseg_evidence evidence;
    texseg_outputs outputs = {.size = sizeof outputs, .labels = out, .evidence = &evidence};
    return texseg_predict_volume(context, model, volume, seeds[0][0], NULL, &outputs);
}

typedef struct outcome {
    uint16_t labels[VOXELS];
    float confidence[VOXELS], probabilities[VOXELS][2], novelty[VOXELS];
    texseg_evidence evidence;
    uint8_t checksum[4];
} outcome;

static texseg_status discover(texseg_context *context, const void *volume, void *out) {
    texseg_outputs outputs = OUTPUTS_OF((outcome *)out);
    texseg_model *made;
    texseg_status status = texseg_segment_volume(context, volume, NULL, &settings, &outputs, &made);
    CHECK((status == TEXSEG_OK) == (made != NULL));
    take_checksum(made, ((outcome *)out)->checksum);
    return status;
}

/* The second volume has no seeds. */
static texseg_status fit_and_inspect(texseg_context *context, const void *input, void *out) {
    const texseg_volume *volume = input, both[2] = {*volume, *volume};
    outcome *result = out;
    texseg_outputs outputs = OUTPUTS_OF(result);
    outputs.novelty = result->novelty, outputs.evidence = &result->evidence;
    texseg_model *made;
    texseg_status status = texseg_fit_volumes(
        context, both, (const uint16_t *[]){seeds[0][0], NULL}, 2, &settings, &made);
    CHECK((status == TEXSEG_OK) == (made != NULL));
    if (made)
        status = texseg_predict_volume(context, made, volume, NULL, NULL, &outputs);
    take_checksum(made, result->checksum);
    return status;
}

static void check_refusal(texseg_context *context, texseg_status status, const char *cause) {
    CHECK(status == TEXSEG_INVALID_ARGUMENT && strstr(texseg_context_message(context), cause));
}

int main(void) {
    texseg_texture_defaults(&settings, sizeof settings);
    settings.scale = 8, settings.min_size = 5;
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

    /* Two seeds are too few for changed copies, which test_stages.c covers. */
    memset(seeds, 0, sizeof seeds);
    seeds[1][12][5] = 3, seeds[1][12][35] = 7;
    volume.depth = 3;
    settings.n_classes = 2;
    check_robustness(discover, &volume, sizeof(outcome));
    check_robustness(fit_and_inspect, &volume, sizeof(outcome));
    texseg_model_destroy(model);
    texseg_context_destroy(context);
    return 0;
}
