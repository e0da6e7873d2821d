/* Finding classes without seeds: phases, a fill, the hierarchy, the vote and the survey. */
#include "support.h"

enum { SIDE = 112, FRAME = 10, PIXELS = SIDE * SIDE, LONG = 35000 * 8, WANTED = 3 };

static uint8_t pixels[LONG * 2];

typedef struct outcome {
    uint16_t first[PIXELS], second[PIXELS];
    texseg_place places[WANTED];
} outcome;

/* Bright specks in noise, within a black frame. */
static void draw_framed_alloy(void) {
    uint64_t state = 3;
    uint8_t tones[SIDE / 5][SIDE / 5];
    for (size_t y = 0; y < SIDE / 5; y++)
        for (size_t x = 0; x < SIDE / 5; x++)
            tones[y][x] = random_unit(&state) < 0.3 ? 200 : 90;
    for (size_t y = FRAME; y < SIDE - FRAME; y++)
        for (size_t x = FRAME; x < SIDE - FRAME; x++)
            pixels[y * SIDE + x] = (uint8_t)(tones[y / 5][x / 5] + 16 * random_unit(&state));
}

static texseg_status cut_and_survey(texseg_context *context, const void *input, void *out) {
    outcome *result = out;
    texseg_hierarchy *hierarchy;
    texseg_texture_settings settings;
    texseg_texture_defaults(&settings, sizeof settings);
    settings.n_classes = 2;
    settings.scale = 8;
    texseg_outputs outputs = {sizeof outputs, result->first, .hierarchy = &hierarchy};
    texseg_status status = texseg_segment_into(context, input, NULL, &settings, &outputs, NULL);
    CHECK((status == TEXSEG_OK) == (hierarchy != NULL));
    outputs = (texseg_outputs){sizeof outputs, .labels = result->second};
    if (status == TEXSEG_OK)
        status = texseg_hierarchy_cut(context, hierarchy, 3, &outputs, NULL);
    texseg_hierarchy_destroy(hierarchy);
    size_t found;
    return status != TEXSEG_OK
               ? status
               : texseg_find_distinct_places(context, input, 1, WANTED, result->places, &found);
}

static void finds_the_fill_and_the_phases(texseg_context *context, const texseg_image *image) {
    static outcome result;
    CHECK(cut_and_survey(context, image, &result) == TEXSEG_OK);
    /* By area: the matrix, the frame, and the specks. */
    const uint16_t of_tone[3] = {2, 1, 3};
    size_t right = 0;
    for (size_t i = 0; i < PIXELS; i++)
        right += result.second[i] == of_tone[pixels[i] / 90];
    CHECK(right > PIXELS * 9 / 10);
    texseg_outputs outputs = {sizeof outputs, .labels = result.second};
    CHECK(texseg_hierarchy_cut(context, NULL, 2, &outputs, NULL) == TEXSEG_INVALID_ARGUMENT);
}

/* Noise whose strength waxes and wanes, so that its classes are in doubt. */
static texseg_image draw_graded_noise(void) {
    enum { HEIGHT = 107, WIDTH = PIXELS / HEIGHT };
    uint64_t state = 5;
    for (size_t y = 0; y < HEIGHT; y++)
        for (size_t x = 0; x < WIDTH; x++) {
            double strength = 8.0 + (double)(x * x + y * y) / 110.0;
            pixels[y * WIDTH + x] = (uint8_t)(128.0 + strength * (random_unit(&state) - 0.5));
        }
    return texseg_packed_image(pixels, TEXSEG_UINT8, HEIGHT, WIDTH, 1);
}

static texseg_status segment(texseg_context *context, const void *input, void *out) {
    return texseg_segment(context, input, NULL, NULL, out, NULL, NULL);
}

/* A vote shows in features that are extracted again, in the canonical orientation. */
static int watch_for_a_vote(void *user, const char *stage, double done) {
    (void)done;
    int *seen = user;
    *seen += !strcmp(stage, *seen ? "features" : "classes");
    return 0;
}

static void votes_on_doubtful_classes(texseg_context *context) {
    static uint16_t labels[PIXELS];
    texseg_image image = draw_graded_noise();
    int seen = 0;
    texseg_context_set_progress(context, watch_for_a_vote, &seen);
    CHECK(segment(context, &image, labels) == TEXSEG_OK && seen > 1);
    texseg_context_set_progress(context, NULL, NULL);
    check_robustness(segment, &image, image.height * image.width * sizeof *labels);
}

/* A strip too long for the atlas is sampled, for the sanitizers to watch. */
static void samples_a_long_strip(texseg_context *context) {
    static uint16_t labels[2 * LONG];
    draw_two_textures(pixels, 2, LONG, 1);
    texseg_image image = texseg_packed_image(pixels, TEXSEG_UINT8, 2, LONG, 1);
    texseg_texture_settings settings;
    texseg_texture_defaults(&settings, sizeof settings);
    settings.n_classes = 2;
    CHECK(texseg_segment(context, &image, NULL, &settings, labels, NULL, NULL) == TEXSEG_OK);
    CHECK(labels[LONG / 4] + labels[LONG - LONG / 4] == 3);
}

int main(void) {
    texseg_context *context = texseg_context_create(NULL);
    draw_framed_alloy();
    texseg_image image = texseg_packed_image(pixels, TEXSEG_UINT8, SIDE, SIDE, 1);
    finds_the_fill_and_the_phases(context, &image);
    check_robustness(cut_and_survey, &image, sizeof(outcome));
    votes_on_doubtful_classes(context);
    samples_a_long_strip(context);
    texseg_context_destroy(context);
    return 0;
}
