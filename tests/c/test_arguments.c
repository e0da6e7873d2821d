/* A NULL or an absurd size, in each place of the entry points that take models, volumes or outputs,
 * is refused with a message. What a call would have handed over is then NULL. */
#include <math.h>

#include "support.h"

enum { HEIGHT = 17, WIDTH = 44, PIXELS = HEIGHT * WIDTH };

static uint8_t pixels[PIXELS];
static uint16_t seeds[PIXELS], labels[PIXELS];
static float values[PIXELS];
static texseg_context *context;
static texseg_image image;
static texseg_volume volume;
static const texseg_outputs outputs = {sizeof outputs, .labels = labels},
                            no_labels = {.size = sizeof outputs};

#define REFUSES(function, ...)                                                                     \
    do {                                                                                           \
        CHECK(texseg_##function(NULL, __VA_ARGS__) == TEXSEG_INVALID_ARGUMENT);                    \
        CHECK(texseg_##function(context, __VA_ARGS__) == TEXSEG_INVALID_ARGUMENT);                 \
        CHECK(texseg_context_message(context)[0]);                                                 \
    } while (0)

/* For a function whose last argument gets a new object of this type. */
#define GIVES_NO(type, function, ...)                                                              \
    do {                                                                                           \
        type *made = (type *)context;                                                              \
        REFUSES(function, __VA_ARGS__, &made);                                                     \
        CHECK(!made);                                                                              \
    } while (0)

static void with_a_bad_image(const texseg_model *model, const texseg_image *bad) {
    texseg_place place;
    size_t found;
    GIVES_NO(texseg_model, segment_into, bad, NULL, NULL, &outputs);
    GIVES_NO(texseg_painter, painter_create, bad, NULL);
    GIVES_NO(texseg_feature_set, extract_features, bad, NULL);
    GIVES_NO(texseg_region_table, measure_regions, bad, 1, 0, labels, NULL, NULL);
    REFUSES(predict_into, model, bad, NULL, NULL, &outputs);
    REFUSES(find_distinct_places, bad, 1, 1, &place, &found);
}

static void with_a_bad_volume(const texseg_model *model, const texseg_volume *bad) {
    GIVES_NO(texseg_model, segment_volume, bad, NULL, NULL, &outputs);
    GIVES_NO(texseg_model, fit_volumes, bad, NULL, 1, NULL);
    REFUSES(predict_volume, model, bad, NULL, NULL, &outputs);
}

static void with_bad_pixels(const texseg_model *model) {
    texseg_image bad[] = {image, image, image, image, image};
    bad[0].data = NULL, bad[1].height = 0, bad[2].width = SIZE_MAX;
    bad[3].bands = TEXSEG_MAX_BANDS + 1, bad[4].dtype = (texseg_dtype)(TEXSEG_FLOAT64 + 1);
    with_a_bad_image(model, NULL);
    with_a_bad_volume(model, NULL);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        texseg_volume of_bad = volume;
        of_bad.slice = bad[i];
        with_a_bad_image(model, &bad[i]);
        with_a_bad_volume(model, &of_bad);
    }
    texseg_volume odd[] = {volume, volume, volume};
    odd[0].depth = SIZE_MAX, odd[1].spacing[0] = NAN, odd[2].spacing[2] = -1.0;
    for (size_t i = 0; i < sizeof odd / sizeof *odd; i++)
        with_a_bad_volume(model, &odd[i]);
}

static void with_bad_outputs(const texseg_model *model, const texseg_outputs *bad) {
    texseg_painter *painter;
    texseg_hierarchy *hierarchy;
    texseg_outputs keeping = {sizeof keeping, labels, .hierarchy = &hierarchy};
    CHECK(texseg_painter_create(context, &image, NULL, &painter) == TEXSEG_OK);
    CHECK(texseg_painter_update(context, painter, NULL, &keeping, NULL) == TEXSEG_OK);
    GIVES_NO(texseg_model, segment_into, &image, NULL, NULL, bad);
    GIVES_NO(texseg_model, segment_volume, &volume, NULL, NULL, bad);
    GIVES_NO(texseg_model, painter_update, painter, seeds, bad);
    GIVES_NO(texseg_model, hierarchy_cut, hierarchy, 2, bad);
    GIVES_NO(texseg_model, hierarchy_cut, hierarchy, SIZE_MAX, &outputs);
    REFUSES(predict_into, model, &image, NULL, NULL, bad);
    REFUSES(predict_volume, model, &volume, NULL, NULL, bad);
    texseg_hierarchy_destroy(hierarchy);
    texseg_painter_destroy(painter);
}

static void with_bad_settings(void) {
    texseg_texture_settings bad[4];
    for (size_t i = 0; i < 4; i++)
        texseg_texture_defaults(&bad[i], sizeof *bad);
    bad[0].size = 0, bad[1].scale = NAN, bad[2].smoothness = -1.0, bad[3].n_classes = SIZE_MAX;
    for (size_t i = 0; i < 4; i++) {
        GIVES_NO(texseg_model, segment_into, &image, NULL, &bad[i], &outputs);
        GIVES_NO(texseg_model, segment_volume, &volume, NULL, &bad[i], &outputs);
        GIVES_NO(texseg_model, fit_volumes, &volume, NULL, 1, &bad[i]);
        GIVES_NO(texseg_painter, painter_create, &image, &bad[i]);
        GIVES_NO(texseg_feature_set, extract_features, &image, &bad[i]);
    }
}

static void with_bad_extra_features(const texseg_model *model) {
    const texseg_feature_grid grid = {
        sizeof grid, {1, 1, 1}, {1, HEIGHT, WIDTH}, 1, .values = values};
    texseg_feature_grid odd[] = {grid, grid, grid, grid, grid};
    odd[0].size = 0, odd[1].n_features = 0, odd[2].n_features = SIZE_MAX;
    odd[3].shape[1] = SIZE_MAX, odd[4].step[1] = NAN;
    const texseg_feature_grid *grids[] = {&grid, NULL, odd, odd + 1, odd + 2, odd + 3, odd + 4};
    const texseg_extra_features sound = {sizeof sound, .grids = grids};
    texseg_extra_features bad[9] = {sound, sound, sound};
    bad[0].size = 0, bad[1].grid = SIZE_MAX, bad[2].halo = SIZE_MAX;
    for (size_t i = 1; i < sizeof grids / sizeof *grids; i++)
        bad[2 + i] = (texseg_extra_features){sizeof sound, .grids = grids + i};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        texseg_texture_settings settings = {sizeof settings, .extra_features = &bad[i]};
        GIVES_NO(texseg_model, segment_into, &image, seeds, &settings, &outputs);
        GIVES_NO(texseg_model, segment_volume, &volume, seeds, &settings, &outputs);
        GIVES_NO(texseg_painter, painter_create, &image, &settings);
    }
    texseg_predict_settings needless = {sizeof needless, .extra_features = &sound};
    REFUSES(predict_into, model, &image, NULL, &needless, &outputs);
}

static void with_the_rest(const texseg_model *model) {
    GIVES_NO(texseg_model, fit_volumes, &volume, NULL, 0, NULL);
    GIVES_NO(texseg_model, fit_volumes, &volume, NULL, SIZE_MAX, NULL);
    GIVES_NO(texseg_model, painter_update, NULL, seeds, &outputs);
    GIVES_NO(texseg_model, hierarchy_cut, NULL, 2, &outputs);
    GIVES_NO(texseg_model, model_with_metadata, NULL, NULL);
    GIVES_NO(texseg_region_table, measure_regions, &image, SIZE_MAX, 0, labels, NULL, NULL);
    REFUSES(fit_volumes, &volume, NULL, 1, NULL, NULL);
    REFUSES(painter_create, &image, NULL, NULL);
    REFUSES(extract_features, &image, NULL, NULL);
    REFUSES(measure_regions, &image, 1, 0, labels, NULL, NULL, NULL);
    REFUSES(model_with_metadata, model, NULL, NULL);
    REFUSES(model_check_spacing, NULL, 1.0, 1.0);
    REFUSES(model_check_spacing, model, NAN, 1.0);
    REFUSES(predict_into, NULL, &image, NULL, NULL, &outputs);
    REFUSES(predict_volume, NULL, &volume, NULL, NULL, &outputs);
    texseg_predict_settings beyond = {sizeof beyond, .inner_z = 1, .inner_depth = SIZE_MAX};
    REFUSES(predict_volume, model, &volume, NULL, &beyond, &outputs);

    texseg_place place;
    size_t found;
    REFUSES(find_distinct_places, &image, 0, 1, &place, &found);
    REFUSES(find_distinct_places, &image, SIZE_MAX, 1, &place, &found);
    REFUSES(find_distinct_places, &image, 1, 1, NULL, &found);
    REFUSES(find_distinct_places, &image, 1, 1, &place, NULL);

    const texseg_feature_grid grid = {sizeof grid, {1, 1, 1}, {1, 8, 8}, 1, .values = values};
    texseg_feature_grid bad[] = {grid, grid, grid, grid};
    bad[0].size = 0, bad[1].values = NULL, bad[2].shape[1] = 0, bad[3].step[2] = 0.0;
    const size_t shape[3] = {1, 8, 8}, huge[3] = {SIZE_MAX, 2, 2};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        REFUSES(upsample_grid, &bad[i], shape, NULL, 1, values);
    REFUSES(upsample_grid, NULL, shape, NULL, 1, values);
    REFUSES(upsample_grid, &grid, NULL, NULL, 1, values);
    REFUSES(upsample_grid, &grid, huge, NULL, 1, values);
    REFUSES(upsample_grid, &grid, shape, NULL, 1, NULL);
}

/* These have no status to give. */
static void with_nothing(void) {
    texseg_context_keep_memory(NULL, 1);
    texseg_painter_destroy(NULL);
    texseg_hierarchy_destroy(NULL);
    texseg_feature_set_destroy(NULL);
    texseg_region_table_destroy(NULL);
    texseg_evidence_add(NULL, NULL);
    CHECK(texseg_evidence_verdict(NULL) == TEXSEG_FAMILIAR);
    CHECK(!*texseg_verdict_message((texseg_verdict)(TEXSEG_OTHER_TEXTURE + 1)));
    CHECK(!texseg_feature_set_grid(NULL, 0) && texseg_context_share_done(NULL) == 0.0);
    CHECK(texseg_shape_of_region(NULL, 0, 1, 1).size == 0.0);
}

int main(void) {
    draw_two_textures(pixels, HEIGHT, WIDTH, 1);
    seeds[8 * WIDTH + 3] = 1, seeds[9 * WIDTH - 6] = 2;
    image = texseg_packed_image(pixels, TEXSEG_UINT8, HEIGHT, WIDTH, 1);
    volume = (texseg_volume){image, 1, .spacing = {1.0, 1.0, 1.0}};
    context = texseg_context_create(NULL);
    texseg_model *model;
    CHECK(texseg_segment_into(context, &image, seeds, NULL, &outputs, &model) == TEXSEG_OK);
    with_bad_pixels(model);
    with_bad_outputs(model, NULL);
    with_bad_outputs(model, &no_labels);
    with_bad_settings();
    with_bad_extra_features(model);
    with_the_rest(model);
    with_nothing();
    texseg_model_destroy(model);
    texseg_context_destroy(context);
    return 0;
}
