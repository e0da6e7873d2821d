#include "support.h"

double random_unit(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (double)(*state >> 11) * 0x1p-53;
}

void draw_two_textures(uint8_t *pixels, size_t height, size_t width, size_t bands) {
    uint64_t state = 1;
    for (size_t i = 0; i < height * width * bands; i++) {
        double noise = random_unit(&state) + random_unit(&state) - 1.0;
        pixels[i] = (uint8_t)(i / bands % width < width / 2 ? 80 + 20 * noise : 160 + 90 * noise);
    }
}

void write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    CHECK(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

/* Counts events, and makes the one numbered `failing` fail. */
typedef struct saboteur {
    size_t events, failing, live;
} saboteur;

static void *allocate(void *user, size_t bytes) {
    saboteur *memory = user;
    if (++memory->events == memory->failing)
        return NULL;
    memory->live++;
    return malloc(bytes);
}

static void release(void *user, void *block) {
    ((saboteur *)user)->live--;
    free(block);
}

static int progress(void *user, const char *stage, double done) {
    saboteur *reports = user;
    CHECK(stage[0] && done >= 0.0 && done <= 1.0);
    return ++reports->events == reports->failing;
}

void check_robustness(scenario run, const void *input, size_t out_size) {
    saboteur memory = {0}, reports = {0};
    texseg_context *context =
        texseg_context_create(&(texseg_allocator){allocate, release, &memory});
    void *expected = calloc(out_size, 1), *out = calloc(out_size, 1);
    CHECK(context && expected && out);
    texseg_context_set_progress(context, progress, &reports);
    CHECK(run(context, input, expected) == TEXSEG_OK);

    texseg_context_set_threads(context, 2);
    int exhaustive = getenv("TEXSEG_EXHAUSTIVE") != NULL;
    saboteur *saboteurs[] = {&memory, &reports};
    const texseg_status statuses[] = {TEXSEG_OUT_OF_MEMORY, TEXSEG_CANCELLED};
    for (size_t kind = 0; kind < 2; kind++) {
        saboteur *active = saboteurs[kind];
        for (active->failing = 1;; active->failing += exhaustive ? 1 : 1 + active->failing / 8) {
            active->events = 0;
            texseg_status status = run(context, input, out);
            CHECK(memory.live == 1);
            if (active->events < active->failing) {
                CHECK(status == TEXSEG_OK);
                break;
            }
            CHECK(status == statuses[kind] && texseg_context_message(context)[0]);
        }
        active->failing = 0;
    }

    for (int level = TEXSEG_CPU_BASELINE; level <= TEXSEG_CPU_AVX512; level++)
        for (size_t threads = 1; threads <= 3; threads += 2) {
            texseg_context_cap_cpu(context, (texseg_cpu_level)level);
            texseg_context_set_threads(context, threads);
            memset(out, 0, out_size);
            CHECK(run(context, input, out) == TEXSEG_OK);
            CHECK(memcmp(out, expected, out_size) == 0);
        }
    texseg_context_destroy(context);
    CHECK(memory.live == 0);
    free(expected);
    free(out);
}
