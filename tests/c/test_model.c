#include "support.h"

enum { HEIGHT = 17, WIDTH = 44 };

static uint8_t pixels[HEIGHT * WIDTH];
static uint16_t seeds[HEIGHT][WIDTH];

static texseg_status fit(texseg_context *context, const texseg_image *image, texseg_model **model) {
    texseg_texture_settings settings;
    texseg_texture_defaults(&settings, sizeof settings);
    settings.scale = 8;
    const texseg_image images[2] = {*image, *image};
    const uint16_t *const marks[2] = {NULL, seeds[0]};
    return texseg_fit(context, images, marks, 2, &settings, model);
}

typedef struct trial {
    texseg_image image;
    const texseg_model *model;
} trial;

static texseg_status fit_and_measure(texseg_context *context, const void *image, void *checksum) {
    texseg_model *model;
    texseg_status status = fit(context, image, &model);
    take_checksum(model, checksum);
    return status;
}

static texseg_status load_and_predict(texseg_context *context, const void *input, void *labels) {
    const trial *given = input;
    texseg_predict_settings settings;
    texseg_predict_defaults(&settings, sizeof settings);
    settings.reject_unknown = 1;
    size_t size;
    const void *bytes = texseg_model_save(given->model, &size);
    texseg_model *loaded;
    texseg_status status = texseg_model_load(context, bytes, size, &loaded);
    if (status == TEXSEG_OK)
        status = texseg_predict(context, loaded, &given->image, &settings, labels, NULL);
    texseg_model_destroy(loaded);
    return status;
}

static const char *const names[2] = {NULL, "\xc2\xb5 phase"};
static const uint32_t colours[2] = {0xff000000, 0};
static const texseg_metadata metadata = {sizeof metadata, names, colours, 2.0, 0.5, "nm", 0.0};

static texseg_status name_and_measure(texseg_context *context, const void *model, void *size) {
    texseg_model *copy;
    texseg_status status = texseg_model_with_metadata(context, model, &metadata, &copy);
    texseg_model_save(copy, size);
    texseg_model_destroy(copy);
    return status;
}

static void check_metadata(texseg_context *context, const texseg_model *model) {
    const texseg_metadata *own = texseg_model_describe(model)->metadata;
    CHECK(!*own->names[1] && !own->colours[1] && own->spacing_x == 0.0 && !*own->unit);
    CHECK(texseg_model_check_spacing(context, model, 7.0, 7.0) == TEXSEG_OK);

    texseg_model *named, *refused;
    CHECK(texseg_model_with_metadata(context, model, &metadata, &named) == TEXSEG_OK);
    own = texseg_model_describe(named)->metadata;
    CHECK(!*own->names[0] && !strcmp(own->names[1], names[1]) && !strcmp(own->unit, "nm"));
    CHECK(own->colours[0] == colours[0] && own->spacing_y == 2.0 && own->spacing_x == 0.5);
    CHECK(texseg_model_check_spacing(context, named, 2.02, 0.49) == TEXSEG_OK);
    CHECK(texseg_model_check_spacing(context, named, 0.5, 2.0) == TEXSEG_INVALID_ARGUMENT);
    CHECK(
        strstr(texseg_context_message(context), "is 2 x 0.5, but the model was fitted at 0.5 x 2"));
    texseg_model_destroy(named);

    char too_long[TEXSEG_MAX_NAME_BYTES + 2] = {0};
    memset(too_long, 'a', TEXSEG_MAX_NAME_BYTES + 1);
    /* Latin-1, cut, overlong, a control of each range, a surrogate, U+FFFF, and beyond Unicode. */
    const char *const bad[] = {"\xb5m",        "\xe7\x9f",         "\xc0\xaf",
                               "a\n",          "\xc2\x85",         "\xed\xa0\x80",
                               "\xef\xbf\xbf", "\xf4\x90\x80\x80", too_long};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        const char *const given[2] = {"", bad[i]};
        texseg_metadata wrong = {sizeof wrong, .names = given};
        CHECK(texseg_model_with_metadata(context, model, &wrong, &refused) != TEXSEG_OK);
        CHECK(!refused && strstr(texseg_context_message(context), "name of class 9"));
    }
}

int main(void) {
    draw_two_textures(pixels, HEIGHT, WIDTH, 1);
    for (size_t y = 0; y < HEIGHT; y++)
        seeds[y][3] = 9, seeds[y][WIDTH - 6] = 4;
    texseg_image image = texseg_packed_image(pixels, TEXSEG_UINT8, HEIGHT, WIDTH, 1);
    texseg_context *context = texseg_context_create(NULL);
    texseg_model *model, *cut;
    CHECK(fit(context, &image, &model) == TEXSEG_OK);
    const texseg_model_info *info = texseg_model_describe(model);
    CHECK(info->n_classes == 2 && info->ids[0] == 4 && info->ids[1] == 9 && info->bands == 1);

    uint16_t labels[HEIGHT][WIDTH];
    CHECK(texseg_predict(context, model, &image, NULL, labels[0], NULL) == TEXSEG_OK);
    CHECK(labels[8][10] == 9 && labels[8][WIDTH - 10] == 4);
    size_t size;
    const void *bytes = texseg_model_save(model, &size);
    for (size_t length = 0; length < size; length += 1 + length / 8)
        CHECK(texseg_model_load(context, bytes, length, &cut) == TEXSEG_INVALID_ARGUMENT && !cut);

    check_robustness(load_and_predict, &(trial){image, model}, sizeof labels);
    check_metadata(context, model);
    check_robustness(name_and_measure, model, sizeof(size_t));
    check_robustness(fit_and_measure, &image, 4);
    texseg_model_destroy(model);
    texseg_context_destroy(context);
    return 0;
}
