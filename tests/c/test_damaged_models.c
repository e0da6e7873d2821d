/* A short seeded run of the fuzz target. Given a folder, it instead saves its sound models there,
 * for libFuzzer to start from. */
#include "fuzz_model.h"
#include "support.h"

enum { HEIGHT = 17, WIDTH = 44, MAX_BANDS = 3, FIELD_BYTES = 160, TRIALS = 150 };

/* Small counts, and the bits of extreme floats and doubles. */
static const uint32_t WORDS[] = {0,    1,          2,          3,          7,         16,
                                 1024, 0x7f7fffff, 0xff7fffff, 0x7fefffff, 0xffffffff};

static texseg_model *sound_model(size_t bands) {
    static uint8_t pixels[HEIGHT * WIDTH * MAX_BANDS];
    static uint16_t seeds[HEIGHT][WIDTH];
    draw_two_textures(pixels, HEIGHT, WIDTH, bands);
    seeds[8][3] = 9, seeds[8][WIDTH - 6] = 4;
    texseg_image image = texseg_packed_image(pixels, TEXSEG_UINT8, HEIGHT, WIDTH, bands);
    texseg_context *context = texseg_context_create(NULL);
    const uint16_t *marks = seeds[0];
    texseg_model *model;
    CHECK(texseg_fit(context, &image, &marks, 1, NULL, &model) == TEXSEG_OK);
    const char *const names[2] = {"pore", "\xce\xb1 \xe7\x9f\xb3 \xf0\x9f\xaa\xa8"};
    const uint32_t colours[2] = {0xff102030, 0};
    texseg_metadata metadata = {sizeof metadata, names, colours, 0.5, 0.25, "nm", 0.0};
    texseg_model *named;
    CHECK(texseg_model_with_metadata(context, model, &metadata, &named) == TEXSEG_OK);
    texseg_model_destroy(model);
    texseg_context_destroy(context);
    return named;
}

static size_t below(uint64_t *state, size_t limit) {
    return (size_t)(random_unit(state) * (double)limit);
}

static void try_damage(const void *sound, size_t size) {
    uint8_t *bytes = malloc(size);
    uint64_t state = size;
    models_loaded = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        memcpy(bytes, sound, size);
        for (size_t hits = 1 + below(&state, 3); hits--;) {
            /* Most of a file is weights, so half of the damage goes to the fields before them. */
            size_t at = 4 * below(&state, (below(&state, 2) ? size : FIELD_BYTES) / 4);
            memcpy(bytes + at, &WORDS[below(&state, sizeof WORDS / sizeof *WORDS)], 4);
        }
        LLVMFuzzerTestOneInput(bytes, trial % 10 ? size : below(&state, size));
    }
    CHECK(models_loaded > TRIALS / 10 && models_loaded < TRIALS);
    free(bytes);
}

/* Gives each byte of the last section, from its tag on, values that end or break text. */
static void try_damaged_metadata(const void *sound, size_t size) {
    static const uint8_t values[] = {0, 0x0a, 0x41, 0x80, 0xc0, 0xed, 0xf4, 0xff};
    uint8_t *bytes = malloc(size);
    size_t start = size - 4, trials = 0;
    while (memcmp((const uint8_t *)sound + start, "meta", 4))
        start--;
    models_loaded = 0;
    for (size_t at = start; at < size - 4; at++)
        for (size_t i = at % 2; i < sizeof values; i += 2, trials++) {
            memcpy(bytes, sound, size);
            bytes[at] = values[i];
            LLVMFuzzerTestOneInput(bytes, size);
        }
    CHECK(models_loaded > trials / 10 && models_loaded < trials);
    free(bytes);
}

int main(int argc, char **argv) {
    for (size_t bands = 1; bands <= MAX_BANDS; bands += 2) {
        texseg_model *model = sound_model(bands);
        size_t size;
        const void *bytes = texseg_model_save(model, &size);
        if (argc > 1) {
            char path[1024];
            snprintf(path, sizeof path, "%s/bands%zu", argv[1], bands);
            write_file(path, bytes, size);
        } else {
            try_damage(bytes, size);
            if (bands == 1)
                try_damaged_metadata(bytes, size);
        }
        texseg_model_destroy(model);
    }
    return 0;
}
