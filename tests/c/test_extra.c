/* Extra features. The image is plain noise, so only they can tell its halves apart. */
#include <math.h>
#include <stdbool.h>

#include "support.h"

enum { HEIGHT = 48, WIDTH = 64, PIXELS = HEIGHT * WIDTH, STEP = 4, FEATURES = 3, DEPTH = 2 };
enum { ROWS = HEIGHT / STEP, COLUMNS = WIDTH / STEP };

static uint8_t pixels[DEPTH][PIXELS];
static uint16_t seeds[DEPTH][PIXELS];
static float values[DEPTH][ROWS][COLUMNS][FEATURES];
static texseg_feature_grid grid = {
    sizeof grid,
    {DEPTH, ROWS, COLUMNS},
    {1, STEP, STEP},
    FEATURES,
    values,
    .strides = {ROWS * COLUMNS * FEATURES, COLUMNS * FEATURES, FEATURES},
    .feature_stride = 1};
static const texseg_feature_grid *const grids[] = {&grid, &grid};
static texseg_extra_features extra = {sizeof extra, grids, .recipe = "halves"};
static const texseg_texture_settings settings = {sizeof settings, .smoothness = 1.0,
                                                 .extra_features = &extra};
static const texseg_predict_settings predicting = {sizeof predicting, .extra_features = &extra};
static texseg_image image;

typedef struct found {
    uint16_t labels[PIXELS];
    float map[PIXELS];
    uint32_t checksum;
} found;

static texseg_status segment(texseg_context *context, const void *marks, void *out) {
    found *f = out;
    texseg_model *model;
    texseg_status status =
        texseg_segment(context, &image, marks, &settings, f->labels, f->map, &model);
    take_checksum(model, &f->checksum);
    return status;
}

static texseg_status predict(texseg_context *context, const void *model, void *out) {
    found *f = out;
    texseg_outputs outputs = {sizeof outputs, f->labels, .novelty = f->map};
    return texseg_predict_into(context, model, &image, NULL, &predicting, &outputs);
}

static bool are_halves(const uint16_t *labels) {
    size_t right = 0;
    for (size_t i = 0; i < PIXELS; i++)
        right += labels[i] == 1 + (i % WIDTH >= WIDTH / 2);
    return right > PIXELS * 95 / 100;
}

static void check_refused(texseg_context *context, const texseg_model *model, const char *cause) {
    static found f;
    CHECK(predict(context, model, &f) == TEXSEG_INVALID_ARGUMENT);
    CHECK(strstr(texseg_context_message(context), cause));
}

static const texseg_feature_grid *supply_nothing(void *user, size_t index, size_t z) {
    (void)user, (void)index, (void)z;
    return NULL;
}

static void check_bad_grids(texseg_context *context, const texseg_model *model) {
    static found f;
    CHECK(texseg_predict(context, model, &image, NULL, f.labels, NULL) == TEXSEG_INVALID_ARGUMENT);
    texseg_feature_grid sound = grid;
    grid.n_features--;
    check_refused(context, model, "fitted to 3");
    grid = sound, grid.step[2] = 2.0;
    check_refused(context, model, "must cover");
    grid = sound, grid.values = NULL;
    check_refused(context, model, "NULL");
    grid = sound, values[0][3][5][1] = NAN;
    check_refused(context, model, "node (3, 5)");
    values[0][3][5][1] = 0.0f, extra.grids = NULL;
    check_refused(context, model, "neither");
    extra.supply = supply_nothing;
    check_refused(context, model, "no extra features");
    extra.grids = grids;
}

static void check_painter_keeps_a_copy(texseg_context *context, const found *expected) {
    static found f;
    static float saved[sizeof values / sizeof(float)];
    texseg_painter *painter;
    CHECK(texseg_painter_create(context, &image, &settings, &painter) == TEXSEG_OK);
    memcpy(saved, values, sizeof values);
    memset(values, 0, sizeof values);
    texseg_outputs outputs = {.size = sizeof outputs, .labels = f.labels};
    CHECK(texseg_painter_update(context, painter, seeds[0], &outputs, NULL) == TEXSEG_OK);
    CHECK(!memcmp(f.labels, expected->labels, sizeof f.labels));
    memcpy(values, saved, sizeof values);
    texseg_painter_destroy(painter);
}

static void check_volume(texseg_context *context) {
    static uint16_t labels[DEPTH][PIXELS];
    texseg_volume volume = {image, DEPTH, PIXELS, 0, {1, 1, 1}};
    texseg_outputs outputs = {.size = sizeof outputs, .labels = labels[0]};
    CHECK(texseg_segment_volume(context, &volume, seeds[0], &settings, &outputs, NULL) ==
          TEXSEG_OK);
    CHECK(are_halves(labels[1]));
    grid.shape[0] = 1;
    CHECK(texseg_segment_volume(context, &volume, seeds[0], &settings, &outputs, NULL) ==
          TEXSEG_INVALID_ARGUMENT);
    grid.shape[0] = DEPTH;
}

static const texseg_feature_grid *supply_slice(void *room, size_t index, size_t z) {
    (void)index;
    texseg_feature_grid *slice = room;
    *slice = grid;
    slice->shape[0] = 1, slice->values = values[z];
    return slice;
}

/* The other ways in: a painter, a fit, and a volume whose features are supplied. */
static texseg_status use_otherwise(texseg_context *context, const void *marks, void *out) {
    static uint16_t labels[DEPTH][PIXELS];
    texseg_feature_grid room;
    texseg_extra_features supplied = {sizeof supplied, .supply = supply_slice, .user = &room};
    texseg_texture_settings own = settings;
    own.extra_features = &supplied;
    texseg_volume volume = {image, DEPTH, PIXELS, 0, {1, 1, 1}};
    texseg_outputs outputs = {.size = sizeof outputs, .labels = labels[0]};
    texseg_painter *painter;
    texseg_model *model = NULL;
    texseg_status status = texseg_painter_create(context, &image, &own, &painter);
    if (status == TEXSEG_OK)
        status = texseg_painter_update(context, painter, marks, &outputs, NULL);
    if (status == TEXSEG_OK)
        status = texseg_fit_volumes(context, &volume, (const uint16_t *[]){marks}, 1, &own, &model);
    texseg_predict_settings reading = {sizeof reading, .extra_features = &supplied};
    if (status == TEXSEG_OK)
        status = texseg_predict_volume(context, model, &volume, NULL, &reading, &outputs);
    texseg_painter_destroy(painter);
    take_checksum(model, out);
    return status;
}

int main(void) {
    uint64_t random = 1;
    for (size_t z = 0; z < DEPTH; z++) {
        for (size_t i = 0; i < PIXELS; i++)
            pixels[z][i] = (uint8_t)(255 * random_unit(&random));
        for (size_t i = 0; i < ROWS * COLUMNS * FEATURES; i++) {
            size_t node = i / FEATURES;
            values[z][node / COLUMNS][node % COLUMNS][i % FEATURES] =
                (float)(0.3 * random_unit(&random)) + (float)(node % COLUMNS >= COLUMNS / 2);
        }
    }
    for (size_t y = 2; y < HEIGHT - 2; y++)
        seeds[0][y * WIDTH + 4] = 1, seeds[0][y * WIDTH + 38] = 2;
    image = texseg_packed_image(pixels, TEXSEG_UINT8, HEIGHT, WIDTH, 1);

    static found f;
    texseg_context *context = texseg_context_create(NULL);
    CHECK(segment(context, seeds[0], &f) == TEXSEG_OK && are_halves(f.labels));
    check_painter_keeps_a_copy(context, &f);
    check_robustness(segment, seeds[0], sizeof f);
    CHECK(segment(context, NULL, &f) == TEXSEG_OK && f.labels[0] != f.labels[PIXELS - 1]);
    check_robustness(segment, NULL, sizeof f);
    check_volume(context);
    if (getenv("TEXSEG_EXHAUSTIVE")) /* It is slow. */
        check_robustness(use_otherwise, seeds[0], 4);

    texseg_model *model, *loaded;
    CHECK(texseg_fit(context, (texseg_image[]){image, image}, (const uint16_t *[]){seeds[0], NULL},
                     2, &settings, &model) == TEXSEG_OK);
    size_t size;
    const void *bytes = texseg_model_save(model, &size);
    CHECK(texseg_model_load(context, bytes, size, &loaded) == TEXSEG_OK);
    const texseg_model_info *info = texseg_model_describe(loaded);
    CHECK(info->extra_features == FEATURES && !strcmp(info->recipe, "halves"));
    CHECK(predict(context, loaded, &f) == TEXSEG_OK && are_halves(f.labels));
    check_robustness(predict, loaded, sizeof f);
    check_bad_grids(context, loaded);
    texseg_model_destroy(model);
    texseg_model_destroy(loaded);
    texseg_context_destroy(context);
    return 0;
}
