/* A short seeded run of the fuzz target. Given a folder, it instead saves its sound models there,
 * for libFuzzer to start from. */
#include <stdbool.h>

#include "fuzz_model.h"
#include "support.h"

enum { DEPTH = 3, HEIGHT = 17, WIDTH = 44, MAX_BANDS = 9 };
enum { HEADER_SIZE = 20, TAG_AND_LENGTH = 12, CHECKSUM_SIZE = 4, MAX_SECTIONS = 16 };
enum { FIELD_WORDS = 16, TRIALS = 100 };

/* Between them they have every section that a fit writes, and each optional part of one. */
static const struct kind {
    const char *name;
    size_t bands, depth;
    uint16_t left, right; /* the seeds' ids */
    bool has_extra;
} KINDS[] = {
    {"seeded", 1, 0, 9, 4, false},        {"found", 3, 0, 0, 0, false},
    {"bands", MAX_BANDS, 0, 9, 4, false}, {"one_class", 1, 0, 1, 1, true},
    {"volume", 1, DEPTH, 9, 4, false},    {"extra", 1, 0, 9, 4, true},
};

/* Small counts, and the bits of extreme floats and doubles. */
static const uint32_t WORDS[] = {0,    1,          2,          3,          7,         16,
                                 1024, 0x7f7fffff, 0xff7fffff, 0x7fefffff, 0xffffffff};

static texseg_model *sound_model(struct kind kind) {
    static uint8_t pixels[DEPTH * HEIGHT * WIDTH * MAX_BANDS];
    uint16_t seeds[DEPTH * HEIGHT][WIDTH] = {0};
    draw_two_textures(pixels, DEPTH * HEIGHT, WIDTH, kind.bands);
    seeds[8][3] = kind.left, seeds[8][WIDTH - 6] = kind.right;
    texseg_volume volume = {texseg_packed_image(pixels, TEXSEG_UINT8, HEIGHT, WIDTH, kind.bands),
                            kind.depth, HEIGHT * WIDTH, .spacing = {1.0, 1.0, 1.0}};
    texseg_texture_settings settings;
    texseg_texture_defaults(&settings, sizeof settings);
    settings.n_classes = kind.left ? 0 : 2;
    float halves[WIDTH];
    for (size_t x = 0; x < WIDTH; x++)
        halves[x] = x < WIDTH / 2;
    const texseg_feature_grid grid = {sizeof grid, {1, HEIGHT, WIDTH},   {1, 1, 1},          1,
                                      halves,      .strides = {0, 0, 1}, .feature_stride = 1};
    texseg_extra_features extra = {sizeof extra, (const texseg_feature_grid *[]){&grid},
                                   .recipe = "halves"};
    settings.extra_features = kind.has_extra ? &extra : NULL;
    for (size_t y = 0; kind.has_extra && y < HEIGHT; y++) /* enough seeds to test them on */
        seeds[y][3] = kind.left, seeds[y][WIDTH - 6] = kind.right;
    texseg_context *context = texseg_context_create(NULL);
    const uint16_t *marks = kind.left ? seeds[0] : NULL;
    texseg_model *model;
    CHECK((kind.depth
               ? texseg_fit_volumes(context, &volume, &marks, 1, &settings, &model)
               : texseg_fit(context, &volume.slice, &marks, 1, &settings, &model)) == TEXSEG_OK);
    CHECK((texseg_model_describe(model)->extra_weight > 0) == !strcmp(kind.name, "extra"));
    const char *const names[2] = {"pore", "\xce\xb1 \xe7\x9f\xb3 \xf0\x9f\xaa\xa8"};
    const uint32_t colours[2] = {0xff102030, 0};
    texseg_metadata metadata = {sizeof metadata, names, colours, 0.5, 0.25, "nm", kind.depth};
    texseg_model *named;
    CHECK(texseg_model_with_metadata(context, model, &metadata, &named) == TEXSEG_OK);
    texseg_model_destroy(model);
    texseg_context_destroy(context);
    return named;
}

static size_t below(uint64_t *state, size_t limit) {
    return (size_t)(random_unit(state) * (double)limit);
}

/* Lists where the sections start, and then the checksum. Returns how many there are. */
static size_t find_sections(const uint8_t *bytes, size_t size, size_t starts[MAX_SECTIONS + 1]) {
    size_t count = 0;
    for (starts[0] = HEADER_SIZE; starts[count] < size - CHECKSUM_SIZE; count++) {
        const uint8_t *length = bytes + starts[count] + 4;
        CHECK(count < MAX_SECTIONS);
        starts[count + 1] =
            starts[count] + TAG_AND_LENGTH + (size_t)(length[0] | length[1] << 8 | length[2] << 16);
    }
    return count;
}

static void try_damage(const uint8_t *sound, size_t size) {
    uint8_t *bytes = malloc(size);
    uint64_t state = size;
    size_t starts[MAX_SECTIONS + 1], sections = find_sections(sound, size, starts);
    size_t trials = getenv("TEXSEG_EXHAUSTIVE") ? 10 * TRIALS : TRIALS;
    models_used = 0;
    for (size_t trial = 0; trial < trials; trial++) {
        memcpy(bytes, sound, size);
        for (size_t hits = 1 + below(&state, 2); hits--;) {
            /* Most of a section is weights, so most damage goes to the fields at its two ends. */
            size_t k = below(&state, sections), words = (starts[k + 1] - starts[k]) / 4;
            size_t word = below(&state, below(&state, 3) ? FIELD_WORDS : words) % words;
            size_t at = starts[k] + 4 * (below(&state, 2) ? word : words - 1 - word);
            memcpy(bytes + at, &WORDS[below(&state, sizeof WORDS / sizeof *WORDS)], 4);
        }
        LLVMFuzzerTestOneInput(bytes, trial % 10 ? size : below(&state, size));
    }
    CHECK(models_used > trials / 10 && models_used < trials);
    /* Without one of its sections, a file may be a model of another kind. */
    for (size_t k = 0; k < sections; k++) {
        memcpy(bytes, sound, starts[k]);
        memcpy(bytes + starts[k], sound + starts[k + 1], size - starts[k + 1]);
        LLVMFuzzerTestOneInput(bytes, size - (starts[k + 1] - starts[k]));
    }
    free(bytes);
}

/* Gives each byte of the last section, from its tag on, values that end or break text. */
static void try_damaged_metadata(const void *sound, size_t size) {
    static const uint8_t values[] = {0, 0x0a, 0x41, 0x80, 0xc0, 0xed, 0xf4, 0xff};
    uint8_t *bytes = malloc(size);
    size_t start = size - 4, trials = 0;
    while (memcmp((const uint8_t *)sound + start, "meta", 4))
        start--;
    models_used = 0;
    for (size_t at = start; at < size - 4; at++)
        for (size_t i = at % 2; i < sizeof values; i += 2, trials++) {
            memcpy(bytes, sound, size);
            bytes[at] = values[i];
            LLVMFuzzerTestOneInput(bytes, size);
        }
    CHECK(models_used > trials / 10 && models_used < trials);
    free(bytes);
}

int main(int argc, char **argv) {
    for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++) {
        texseg_model *model = sound_model(KINDS[i]);
        size_t size;
        const void *bytes = texseg_model_save(model, &size);
        if (argc > 1) {
            char path[1024];
            snprintf(path, sizeof path, "%s/%s", argv[1], KINDS[i].name);
            write_file(path, bytes, size);
        } else {
            try_damage(bytes, size);
            if (i == 0)
                try_damaged_metadata(bytes, size);
        }
        texseg_model_destroy(model);
    }
    return 0;
}
