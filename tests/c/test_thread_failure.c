/* A call whose threads cannot start does the work itself. The linker sends pthread_create here. */
#include <errno.h>
#include <pthread.h>

#include "support.h"

enum { HEIGHT = 256, WIDTH = 512, THREADS = 4 };

static size_t allowed = SIZE_MAX, refused;

int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument) {
    if (!allowed) {
        refused++;
        return EAGAIN;
    }
    allowed--;
    return __real_pthread_create(thread, attributes, run, argument);
}

static texseg_status segment(texseg_context *context, const void *image, void *labels) {
    texseg_quadtree_settings settings;
    texseg_quadtree_defaults(&settings, sizeof settings);
    settings.features = TEXSEG_FEATURES_INTENSITY;
    return texseg_quadtree_segment(context, image, &settings, labels, NULL);
}

static texseg_status segment_twice(texseg_context *context, const void *image, void *labels) {
    texseg_context_keep_memory(context, 1);
    texseg_status status = texseg_quadtree_segment(context, image, NULL, labels, NULL);
    if (status == TEXSEG_OK)
        status = texseg_quadtree_segment(context, image, NULL, labels, NULL);
    texseg_context_keep_memory(context, 0);
    return status;
}

int main(void) {
    static uint8_t pixels[HEIGHT * WIDTH];
    static uint16_t expected[HEIGHT * WIDTH], labels[HEIGHT * WIDTH];
    draw_two_textures(pixels, HEIGHT, WIDTH, 1);
    texseg_image image = texseg_packed_image(pixels, TEXSEG_UINT8, HEIGHT, WIDTH, 1);
    /* Unlike the other tests' images, this one is large enough to fail with threads at work. */
    check_robustness(segment, &image, sizeof labels);
    check_robustness(segment_twice, &image, sizeof labels);

    texseg_context *context = texseg_context_create(NULL);
    CHECK(segment(context, &image, expected) == TEXSEG_OK);
    texseg_context_set_threads(context, THREADS);
    for (size_t starts = 0; starts < THREADS - 1; starts++) {
        allowed = starts, refused = 0;
        memset(labels, 0, sizeof labels);
        CHECK(segment(context, &image, labels) == TEXSEG_OK);
        CHECK(refused && memcmp(labels, expected, sizeof labels) == 0);
    }
    texseg_context_destroy(context);
    return 0;
}
