/* Features, probabilities, corrections, painters, invariant fits, and the progress of a whole call.
 */
#include <math.h>
#include <string.h>

#include "support.h"

enum { HEIGHT = 41, WIDTH = 70, PIXELS = HEIGHT * WIDTH, CLASSES = 2, MAX_FEATURES = 512 };

static uint8_t pixels[PIXELS * 2], mask[PIXELS];
static uint16_t seeds[PIXELS];
static texseg_image image;
static texseg_texture_settings settings;

typedef struct outcome {
    uint16_t labels[PIXELS];
    float confidence[PIXELS], probabilities[PIXELS][CLASSES];
} outcome;

static texseg_status segment(texseg_context *context, const void *marks, void *out) {
    texseg_outputs outputs = OUTPUTS_OF((outcome *)out);
    return texseg_segment_into(context, &image, marks, &settings, &outputs, NULL);
}

static texseg_status predict(texseg_context *context, const void *model, void *out) {
    texseg_outputs outputs = OUTPUTS_OF((outcome *)out);
    return texseg_predict_into(context, model, &image, seeds, NULL, &outputs);
}

static texseg_status paint(texseg_context *context, const void *marks, void *out) {
    texseg_outputs outputs = OUTPUTS_OF((outcome *)out);
    texseg_painter *painter;
    texseg_status status = texseg_painter_create(context, &image, &settings, &painter);
    CHECK((status == TEXSEG_OK) == (painter != NULL));
    if (painter)
        status = texseg_painter_update(context, painter, marks, &outputs, NULL);
    texseg_painter_destroy(painter);
    return status;
}

/* With strokes long enough to hold out, so that the fit makes changed copies. */
static texseg_status fit_and_predict(texseg_context *context, const void *marks, void *out) {
    texseg_model *model;
    texseg_status status =
        texseg_fit(context, &image, (const uint16_t *[]){marks}, 1, &settings, &model);
    if (status == TEXSEG_OK) {
        CHECK(texseg_model_describe(model)->withstands & TEXSEG_CHANGE_ROTATION);
        CHECK(texseg_model_describe(model)->validation[0] > 0.5f);
        status = predict(context, model, out);
    }
    texseg_model_destroy(model);
    return status;
}

static void a_painter_gives_what_segment_gives(texseg_context *context) {
    static outcome painted, segmented;
    CHECK(paint(context, seeds, &painted) == TEXSEG_OK);
    CHECK(segment(context, seeds, &segmented) == TEXSEG_OK);
    CHECK(!memcmp(&painted, &segmented, sizeof painted));
    texseg_outputs outputs = OUTPUTS_OF(&painted);
    CHECK(texseg_painter_update(context, NULL, seeds, &outputs, NULL) == TEXSEG_INVALID_ARGUMENT);
}

/* Lays all the grids side by side in out[PIXELS][MAX_FEATURES]. */
static texseg_status extract(texseg_context *context, const void *input, void *out) {
    texseg_feature_set *features;
    texseg_status status = texseg_extract_features(context, input, &settings, &features);
    CHECK((status == TEXSEG_OK) == (features != NULL));
    const texseg_feature_grid *grid;
    for (size_t i = 0, first = 0;
         status == TEXSEG_OK && (grid = texseg_feature_set_grid(features, i)); i++) {
        CHECK(first + grid->n_features <= MAX_FEATURES && grid->names[grid->n_features - 1][0]);
        status = texseg_upsample_grid(context, grid, (size_t[]){1, HEIGHT, WIDTH}, mask,
                                      MAX_FEATURES, (float *)out + first);
        first += grid->n_features;
    }
    texseg_feature_set_destroy(features);
    return status;
}

static void labels_are_the_likeliest_class(texseg_context *context, const texseg_model *model) {
    static outcome result;
    CHECK(predict(context, model, &result) == TEXSEG_OK);
    for (size_t i = 0; i < PIXELS; i++) {
        const float *p = result.probabilities[i];
        CHECK(fabsf(p[0] + p[1] - mask[i]) < 1e-6f);
        /* A correction that has spread to a pixel leaves a confidence of one half. */
        int first = (p[0] > p[1]) != (result.confidence[i] == 0.5f);
        CHECK(result.labels[i] == (!mask[i] ? 0 : seeds[i] ? seeds[i] : first ? 5 : 9));
        CHECK(!seeds[i] || result.confidence[i] == 1.0f);
    }
}

static void checks_the_outputs(texseg_context *context, const texseg_model *model) {
    static outcome result;
    texseg_outputs outputs = OUTPUTS_OF(&result);
    CHECK(texseg_segment_into(context, &image, NULL, NULL, NULL, NULL) == TEXSEG_INVALID_ARGUMENT);
    static const uint16_t unknown[PIXELS] = {[PIXELS - 1] = 6};
    CHECK(texseg_predict_into(context, model, &image, unknown, NULL, &outputs) ==
          TEXSEG_INVALID_ARGUMENT);
    outputs.user = NULL; /* so that no room is given */
    CHECK(texseg_predict_into(context, model, &image, NULL, NULL, &outputs) ==
          TEXSEG_OUT_OF_MEMORY);
    outputs.size = offsetof(texseg_outputs, probabilities); /* a caller that knows fewer fields */
    CHECK(texseg_predict_into(context, model, &image, NULL, NULL, &outputs) == TEXSEG_OK);
    outputs.size = 0;
    CHECK(texseg_predict_into(context, model, &image, NULL, NULL, &outputs) ==
          TEXSEG_INVALID_ARGUMENT);
}

/* Two planar features on 2 x 1 x 2 nodes, of which the last does not count. */
static void upsamples_any_grid(texseg_context *context) {
    const float values[2][4] = {{0, 4, 8, NAN}, {1, 1, 1, NAN}};
    texseg_feature_grid grid = {sizeof grid, {2, 1, 2}, {1, 1, 2},
                                2,           values[0], 0,
                                {2, 0, 1},   4,         .mask = (uint8_t[]){1, 1, 1, 0}};
    const float expected[8][2] = {{0, 1}, {1, 1}, {3, 1}, {4, 1}, {8, 1}, {8, 1}, {8, 1}, {0, 0}};
    float out[8][2];
    const size_t shape[3] = {2, 1, 4};
    CHECK(texseg_upsample_grid(context, &grid, shape, NULL, 2, out[0]) == TEXSEG_OK);
    for (size_t i = 0; i < 8; i++)
        CHECK(fabsf(out[i][0] - expected[i][0]) + fabsf(out[i][1] - expected[i][1]) < 1e-5f);
    CHECK(texseg_upsample_grid(context, &grid, shape, NULL, 1, out[0]) == TEXSEG_INVALID_ARGUMENT);
    grid.step[1] = NAN;
    CHECK(texseg_upsample_grid(context, &grid, shape, NULL, 2, out[0]) == TEXSEG_INVALID_ARGUMENT);
}

static double last_share;

static int watch_share(void *context, const char *stage, double done) {
    (void)stage, (void)done;
    CHECK(last_share < 1.0 && texseg_context_share_done(context) >= last_share);
    last_share = texseg_context_share_done(context);
    return 0;
}

int main(void) {
    draw_two_textures(pixels, HEIGHT, WIDTH, 2);
    image = texseg_packed_image(pixels, TEXSEG_UINT8, HEIGHT, WIDTH, 2);
    for (size_t i = 0; i < PIXELS; i++)
        mask[i] = i % 97 > 3;
    image.mask = mask;
    image.mask_row_stride = WIDTH;
    image.mask_column_stride = 1;
    seeds[20 * WIDTH + 10] = 9;
    seeds[20 * WIDTH + 60] = 5;
    texseg_texture_defaults(&settings, sizeof settings);
    settings.scale = 8;
    settings.n_classes = CLASSES;

    texseg_context *context = texseg_context_create(NULL);
    texseg_model *model;
    texseg_context_set_progress(context, watch_share, context);
    CHECK(texseg_fit(context, &image, (const uint16_t *[]){seeds}, 1, &settings, &model) ==
          TEXSEG_OK);
    CHECK(last_share == 1.0);
    texseg_context_set_progress(context, NULL, NULL);
    seeds[30 * WIDTH + 10] = 5; /* against what the model has learned */
    labels_are_the_likeliest_class(context, model);
    checks_the_outputs(context, model);
    upsamples_any_grid(context);
    a_painter_gives_what_segment_gives(context);
    texseg_context_destroy(context);

    check_robustness(extract, &image, PIXELS * MAX_FEATURES * sizeof(float));
    check_robustness(segment, NULL, sizeof(outcome));
    check_robustness(predict, model, sizeof(outcome));
    settings.ignore_brightness = 1;
    check_robustness(segment, seeds, sizeof(outcome));
    settings.ignore_brightness = 0;
    settings.smoothness = 4.0;
    check_robustness(paint, seeds, sizeof(outcome));
    for (size_t y = 0; y < HEIGHT; y++)
        seeds[y * WIDTH + 10] = 9, seeds[y * WIDTH + 60] = 5;
    check_robustness(fit_and_predict, seeds, sizeof(outcome));
    texseg_model_destroy(model);
    return 0;
}
