#include "support.h"

enum { HEIGHT = 72, WIDTH = 96, BANDS = 3, PIXELS = HEIGHT * WIDTH };

static uint8_t pixels[HEIGHT][WIDTH][BANDS], spoiled[HEIGHT][WIDTH][BANDS];
static uint16_t seeds[HEIGHT][WIDTH];

typedef struct found {
    uint16_t labels[PIXELS];
    float novelty[PIXELS];
    texseg_evidence evidence;
} found;

typedef struct trial {
    texseg_image image;
    const texseg_model *model;
    texseg_predict_settings settings;
} trial;

static texseg_status predict(texseg_context *context, const void *input, void *out) {
    const trial *given = input;
    found *f = out;
    texseg_outputs outputs = {sizeof outputs, f->labels, .novelty = f->novelty,
                              .evidence = &f->evidence};
    return texseg_predict_into(context, given->model, &given->image, NULL, &given->settings,
                               &outputs);
}

static texseg_image view(const void *data) {
    return texseg_packed_image(data, TEXSEG_UINT8, HEIGHT, WIDTH, BANDS);
}

/* Fits one class, and gives the checksum of the model's file. */
static texseg_status fit_good(texseg_context *context, const void *image, void *checksum) {
    static uint16_t ones[PIXELS];
    for (size_t i = 0; i < PIXELS; i++)
        ones[i] = 1;
    texseg_model *model;
    texseg_status status = texseg_fit(context, image, (const uint16_t *[]){ones}, 1, NULL, &model);
    take_checksum(model, checksum);
    return status;
}

static void check_parts_add_up(texseg_context *context, trial t, const texseg_evidence *whole) {
    static found part;
    texseg_evidence total = {0};
    t.settings.inner_height = HEIGHT;
    for (size_t k = 0; k < 2; k++) {
        t.settings.inner_x = k ? 37 : 0;
        t.settings.inner_width = k ? WIDTH - 37 : 37;
        CHECK(predict(context, &t, &part) == TEXSEG_OK && part.evidence.places < whole->places);
        texseg_evidence_add(&total, &part.evidence);
    }
    CHECK(!memcmp(&total, whole, sizeof total));
    t.settings.inner_width = SIZE_MAX;
    CHECK(predict(context, &t, &part) == TEXSEG_INVALID_ARGUMENT);
    CHECK(strstr(texseg_context_message(context), "inner rectangle"));
}

static void check_model(texseg_context *context, const texseg_model *model) {
    static found f;
    trial t = {view(pixels), model, {.size = sizeof t.settings, .reject_unknown = 1}};
    CHECK(predict(context, &t, &f) == TEXSEG_OK && f.evidence.places > 0);
    CHECK(texseg_evidence_verdict(&f.evidence) == TEXSEG_FAMILIAR);
    CHECK(f.novelty[10 * WIDTH + 10] < 1.0f && f.labels[10 * WIDTH + 10]);

    t.image = view(spoiled);
    CHECK(predict(context, &t, &f) == TEXSEG_OK && f.evidence.score > 1.0);
    for (size_t i = 0; i < PIXELS; i++)
        CHECK(f.novelty[i] <= f.evidence.score && (f.novelty[i] > 1.0f) == !f.labels[i]);
    texseg_verdict verdict = texseg_evidence_verdict(&f.evidence);
    CHECK(verdict != TEXSEG_FAMILIAR && *texseg_verdict_message(verdict));
    check_parts_add_up(context, t, &f.evidence);
    check_robustness(predict, &t, sizeof f);
}

int main(void) {
    draw_two_textures((uint8_t *)pixels, HEIGHT, WIDTH, BANDS);
    for (size_t y = 0; y < HEIGHT; y++) {
        seeds[y][10] = 1, seeds[y][WIDTH - 10] = 2;
        for (size_t x = 0; x < WIDTH; x++)
            for (size_t band = 0; band < BANDS; band++)
                spoiled[y][x][band] = x < 16 ? pixels[y][x][band] : (y / 3 + band) % 2 * 255;
    }
    texseg_context *context = texseg_context_create(NULL);
    texseg_image image = view(pixels);
    texseg_texture_settings settings;
    texseg_texture_defaults(&settings, sizeof settings);
    settings.scale = 8;
    static found f;
    texseg_model *full, *quick;
    CHECK(texseg_fit(context, &image, (const uint16_t *[]){seeds[0]}, 1, &settings, &full) ==
          TEXSEG_OK);
    CHECK(texseg_segment(context, &image, NULL, &settings, f.labels, NULL, &quick) == TEXSEG_OK);
    check_model(context, full);
    check_model(context, quick);
    check_robustness(fit_good, &image, 4);

    texseg_outputs outputs = {sizeof outputs, f.labels, .novelty = f.novelty};
    CHECK(texseg_segment_into(context, &image, NULL, NULL, &outputs, NULL) ==
          TEXSEG_INVALID_ARGUMENT);
    CHECK(texseg_evidence_verdict(&(texseg_evidence){0}) == TEXSEG_FAMILIAR);
    CHECK(!*texseg_verdict_message(TEXSEG_FAMILIAR));
    texseg_model_destroy(full);
    texseg_model_destroy(quick);
    texseg_context_destroy(context);
    return 0;
}
