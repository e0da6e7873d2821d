/* Several contexts work at once, each with its own pool, on one image, model and painter. This is
 * the test for ThreadSanitizer. Given a path, it saves the labels there, to compare between CPUs.
 */
#include "runtime/threads.h"
#include "support.h"

/* Large enough for a call to start threads. */
enum { HEIGHT = 208, WIDTH = 320, AREA = HEIGHT * WIDTH, METHODS = 6, CALLERS = 2 };

static uint8_t pixels[AREA], mask[AREA];
static uint16_t seeds[AREA];
static texseg_image image;
static texseg_painter *painter;
static texseg_model *model;
static uint16_t expected[METHODS][AREA], found[CALLERS][METHODS][AREA];

static void run_methods(size_t threads, uint16_t labels[METHODS][AREA], texseg_model **made) {
    texseg_context *context = texseg_context_create(NULL);
    texseg_context_set_threads(context, threads);
    CHECK(texseg_segment(context, &image, NULL, NULL, labels[0], NULL, made) == TEXSEG_OK);
    CHECK(texseg_predict(context, model, &image, NULL, labels[1], NULL) == TEXSEG_OK);
    CHECK(texseg_quadtree_segment(context, &image, NULL, labels[2], NULL) == TEXSEG_OK);
    CHECK(texseg_histogram_segment(context, &image, NULL, NULL, labels[3], NULL) == TEXSEG_OK);
    if (made)
        CHECK(texseg_painter_create(context, &image, NULL, &painter) == TEXSEG_OK);
    texseg_outputs outputs = {sizeof outputs, .labels = labels[4]};
    texseg_model *seeded;
    CHECK(texseg_painter_update(context, painter, seeds, &outputs, &seeded) == TEXSEG_OK);
    CHECK(texseg_predict(context, seeded, &image, NULL, labels[5], NULL) == TEXSEG_OK);
    texseg_model_destroy(seeded);
    texseg_context_destroy(context);
}

static TXS_THREAD_RESULT call_with_threads(void *labels) {
    run_methods(3, labels, NULL);
    return 0;
}

int main(int argc, char **argv) {
    draw_two_textures(pixels, HEIGHT, WIDTH, 1);
    for (size_t i = 0; i < AREA; i++)
        mask[i] = i / WIDTH + i % WIDTH > 30;
    image = texseg_packed_image(pixels, TEXSEG_UINT8, HEIGHT, WIDTH, 1);
    image.mask = mask, image.mask_row_stride = WIDTH, image.mask_column_stride = 1;
    for (size_t y = 40; y < HEIGHT; y++)
        seeds[y * WIDTH + 50] = 1, seeds[y * WIDTH + 270] = 2;
    run_methods(1, expected, &model);
    for (size_t method = 0; method < METHODS; method++)
        CHECK(expected[method][100 * WIDTH + 50] != expected[method][100 * WIDTH + 270]);

    txs_thread callers[CALLERS];
    for (size_t i = 0; i < CALLERS; i++)
        CHECK(txs_thread_start(&callers[i], call_with_threads, found[i]));
    for (size_t i = 0; i < CALLERS; i++) {
        txs_thread_join(callers[i]);
        CHECK(memcmp(found[i], expected, sizeof expected) == 0);
    }
    if (argc > 1)
        write_file(argv[1], expected, sizeof expected);
    texseg_painter_destroy(painter);
    texseg_model_destroy(model);
    return 0;
}
