#define _DEFAULT_SOURCE /* fork */
#include "support.h"

#include <stdbool.h>

#ifdef __GLIBC__
#include <execinfo.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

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

float *give_room(void *user, size_t n_classes) {
    CHECK(n_classes > 0);
    return user;
}

void take_checksum(texseg_model *model, void *checksum) {
    size_t size;
    const char *bytes = texseg_model_save(model, &size);
    if (model)
        memcpy(checksum, bytes + size - 4, 4);
    texseg_model_destroy(model);
}

/* Counts events, and makes the one numbered `failing` fail. */
typedef struct saboteur {
    size_t events, failing, live;
    bool forks, is_child;
} saboteur;

#ifdef __GLIBC__
enum { STACK_BITS = 20, FRAMES = 64 };
static uint8_t seen_stacks[1 << STACK_BITS];

/* Forks the first time that a chain of calls leads here, and is true in the child. Failing there
 * costs nothing like running the call again from its start. */
static bool forks_here(void) {
    void *frames[FRAMES];
    uint64_t hash = 0;
    for (int count = backtrace(frames, FRAMES); count--;)
        hash = (hash ^ hash >> 32 ^ (uintptr_t)frames[count]) * 0x9e3779b97f4a7c15u;
    if (seen_stacks[hash >> (64 - STACK_BITS)])
        return false;
    seen_stacks[hash >> (64 - STACK_BITS)] = 1;
    int status;
    pid_t child = fork();
    CHECK(!child || (child > 0 && waitpid(child, &status, 0) == child && status == 0));
    return !child;
}

static void forget_stacks(void) {
    memset(seen_stacks, 0, sizeof seen_stacks);
}
#else
#define forks_here() false
#define forget_stacks()
#endif

static bool strikes(saboteur *s) {
    if (s->forks && forks_here())
        return s->forks = false, s->is_child = true;
    return ++s->events == s->failing;
}

static void *allocate(void *user, size_t bytes) {
    saboteur *memory = user;
    if (strikes(memory))
        return NULL;
    memory->live++;
    return malloc(bytes);
}

static void release(void *user, void *block) {
    ((saboteur *)user)->live--;
    free(block);
}

static int progress(void *user, const char *stage, double done) {
    CHECK(stage[0] && done >= 0.0 && done <= 1.0);
    return strikes(user);
}

void check_robustness(scenario run, const void *input, size_t out_size) {
    saboteur memory = {0}, reports = {0};
    texseg_context *context =
        texseg_context_create(&(texseg_allocator){allocate, release, &memory});
    void *expected = calloc(out_size, 1), *out = calloc(out_size, 1);
    CHECK(context && expected && out);
    texseg_context_set_progress(context, progress, &reports);
    forget_stacks();
    memory.forks = reports.forks = getenv("TEXSEG_EXHAUSTIVE") != NULL;
    texseg_status first = run(context, input, expected);
    if (memory.is_child || reports.is_child) {
        CHECK(first == (memory.is_child ? TEXSEG_OUT_OF_MEMORY : TEXSEG_CANCELLED));
        CHECK(memory.live == 1 && texseg_context_message(context)[0]);
        _Exit(0);
    }
    CHECK(first == TEXSEG_OK);
    memory.forks = reports.forks = false;

    texseg_context_set_threads(context, 2);
    saboteur *saboteurs[] = {&memory, &reports};
    const texseg_status statuses[] = {TEXSEG_OUT_OF_MEMORY, TEXSEG_CANCELLED};
    for (size_t kind = 0; kind < 2; kind++) {
        saboteur *active = saboteurs[kind];
        for (active->failing = 1;; active->failing += 1 + active->failing / 4) {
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
