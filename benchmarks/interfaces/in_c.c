/* Times the public C functions on one thread. in_c.py passes an image's view as arguments, and its
 * bytes, seeds, truth and mask on standard input. Prints a name, milliseconds and peak bytes. */
#include "../stopwatch.h"

#include <stdio.h>
#include <stdlib.h>

#include "texseg.h"

enum { BINS = 11, HEADER = 16, SLICES = 4 };

static size_t held, peak;
static texseg_context *context;

static void *allocate(void *user, size_t bytes) {
    (void)user;
    size_t *block = malloc(HEADER + bytes);
    if (!block)
        return NULL;
    held += *block = bytes;
    peak = held > peak ? held : peak;
    return (char *)block + HEADER;
}

static void release(void *user, void *memory) {
    (void)user;
    size_t *block = (size_t *)((char *)memory - HEADER);
    held -= *block;
    free(block);
}

static void check(texseg_status status) {
    if (status != TEXSEG_OK) {
        fprintf(stderr, "%s\n", texseg_context_message(context));
        exit(1);
    }
}

static void *read_bytes(size_t count) {
    void *bytes = malloc(count);
    if (!bytes || fread(bytes, 1, count, stdin) != count)
        exit(1);
    return bytes;
}

/* `call` writes `bytes` to `out`, which counts in the peak. */
#define TIME(name, bytes, call)                                                                    \
    do {                                                                                           \
        size_t before = peak = held;                                                               \
        void *out = allocate(NULL, bytes);                                                         \
        double best = 0.0;                                                                         \
        BEST_MS(best, check(call));                                                                \
        printf("%s\t%g\t%zu\n", name, best, peak - before);                                        \
        release(NULL, out);                                                                        \
    } while (0)

static texseg_status fit(const texseg_image *image, const uint16_t *seeds, texseg_model **model) {
    texseg_model_destroy(*model);
    return texseg_fit(context, image, &seeds, 1, NULL, model);
}

static float *give_room(void *room, size_t classes) {
    (void)classes;
    return room;
}

/* Outputs whose labels lie in `room`, after so many floats for each pixel. */
static texseg_outputs outputs_in(float *room, size_t pixels, size_t floats) {
    return (texseg_outputs){sizeof(texseg_outputs), (uint16_t *)(room + pixels * floats),
                            .user = room};
}

static texseg_status predict_map(const texseg_model *model, const texseg_image *image,
                                 size_t classes, float *room) {
    texseg_outputs outputs = outputs_in(room, image->height * image->width, classes ? classes : 1);
    outputs.probabilities = classes ? give_room : NULL;
    outputs.novelty = classes ? NULL : room;
    return texseg_predict_into(context, model, image, NULL, NULL, &outputs);
}

static texseg_status extract(const texseg_image *image) {
    texseg_feature_set *features = NULL;
    texseg_status status = texseg_extract_features(context, image, NULL, &features);
    texseg_feature_set_destroy(features);
    return status;
}

static texseg_status reload(const texseg_model *model) {
    size_t size;
    const void *bytes = texseg_model_save(model, &size);
    texseg_model *copy = NULL;
    texseg_status status = texseg_model_load(context, bytes, size, &copy);
    texseg_model_destroy(copy);
    return status;
}

static texseg_status measure(const texseg_image *image, const uint16_t *labels) {
    texseg_region_table *table = NULL;
    texseg_status status = texseg_measure_regions(context, image, 1, 0, labels, NULL, NULL, &table);
    texseg_region_table_destroy(table);
    return status;
}

#define LABELS(room) (&(texseg_outputs){.size = sizeof(texseg_outputs), .labels = room})

/* Bands of the image's rows serve as slices. */
static void time_volumes(const texseg_image *image, const uint16_t *seeds) {
    size_t bytes = 2 * image->height * image->width;
    ptrdiff_t rows = (ptrdiff_t)image->height / SLICES;
    texseg_volume volume = {
        *image, SLICES, rows * image->row_stride, rows * image->mask_row_stride, {1, 1, 1}};
    volume.slice.height = (size_t)rows;
    texseg_model *model = NULL;
    check(texseg_fit_volumes(context, &volume, &seeds, 1, NULL, &model));
    TIME("volume", bytes, texseg_segment_volume(context, &volume, NULL, NULL, LABELS(out), NULL));
    TIME("volume with seeds", bytes,
         texseg_segment_volume(context, &volume, seeds, NULL, LABELS(out), NULL));
    TIME("predict a volume", bytes,
         texseg_predict_volume(context, model, &volume, NULL, NULL, LABELS(out)));
    texseg_model_destroy(model);
}

static void time_methods(const texseg_image *image, const uint16_t *seeds) {
    size_t pixels = image->height * image->width;
    texseg_texture_settings sized;
    texseg_texture_defaults(&sized, sizeof sized);
    sized.min_size = 200;
    texseg_predict_settings rejecting = {.size = sizeof rejecting, .reject_unknown = 1};
    texseg_model *model = NULL;
    TIME("segment", 2 * pixels, texseg_segment(context, image, NULL, NULL, out, NULL, NULL));
    TIME("with seeds", 2 * pixels, texseg_segment(context, image, seeds, NULL, out, NULL, NULL));
    texseg_painter *painter = NULL;
    check(texseg_painter_create(context, image, NULL, &painter));
    TIME("new strokes", 2 * pixels,
         texseg_painter_update(context, painter, seeds, LABELS(out), NULL));
    texseg_painter_destroy(painter);
    TIME("with min_size", 2 * pixels,
         texseg_segment(context, image, NULL, &sized, out, NULL, NULL));
    TIME("fit", 0, fit(image, seeds, &model));
    TIME("predict", 2 * pixels, texseg_predict(context, model, image, NULL, out, NULL));
    TIME("with confidence", 6 * pixels,
         texseg_predict(context, model, image, NULL, (uint16_t *)out + 2 * pixels, out));
    TIME("rejecting", 2 * pixels, texseg_predict(context, model, image, &rejecting, out, NULL));
    size_t classes = texseg_model_describe(model)->n_classes;
    TIME("with probabilities", (2 + 4 * classes) * pixels, predict_map(model, image, classes, out));
    TIME("with novelty", 6 * pixels, predict_map(model, image, 0, out));
    TIME("with corrections", 2 * pixels,
         texseg_predict_into(context, model, image, seeds, NULL, LABELS(out)));
    TIME("features", 0, extract(image));
    TIME("model bytes", 0, reload(model));
    TIME("quadtree method", 2 * pixels, texseg_quadtree_segment(context, image, NULL, out, NULL));
    TIME("histogram method", 2 * pixels,
         texseg_histogram_segment(context, image, NULL, NULL, out, NULL));
    texseg_model_destroy(model), model = NULL;
    uint16_t *one_class = malloc(2 * pixels);
    for (size_t i = 0; i < pixels; i++)
        one_class[i] = 1;
    TIME("fit one class", 0, fit(image, one_class, &model));
    free(one_class);
    texseg_model_destroy(model);
}

static void time_another_count(const texseg_image *image) {
    size_t bytes = 2 * image->height * image->width;
    texseg_hierarchy *hierarchy = NULL;
    texseg_outputs first = {sizeof first, malloc(bytes), .hierarchy = &hierarchy};
    check(texseg_segment_into(context, image, NULL, NULL, &first, NULL));
    TIME("another count", bytes, texseg_hierarchy_cut(context, hierarchy, 2, LABELS(out), NULL));
    texseg_hierarchy_destroy(hierarchy);
    free(first.labels);
}

/* Every eighth pixel of the truth stands in for a network's features. */
static void time_extra_features(const texseg_image *image, const uint16_t *seeds,
                                const uint16_t *truth) {
    texseg_feature_grid grid = {sizeof grid,
                                {1, (image->height + 7) / 8, (image->width + 7) / 8},
                                {1, 8, 8},
                                1,
                                truth,
                                .quantum = 1.0f,
                                .strides = {0, 8 * (ptrdiff_t)image->width, 8},
                                .feature_stride = 1};
    texseg_extra_features extra = {sizeof extra, .grids = (const texseg_feature_grid *[]){&grid}};
    texseg_texture_settings settings;
    texseg_texture_defaults(&settings, sizeof settings);
    settings.extra_features = &extra;
    TIME("extra features", 2 * image->height * image->width,
         texseg_segment(context, image, seeds, &settings, out, NULL, NULL));
}

static size_t nodes_at(const texseg_image *image, size_t level) {
    return TEXSEG_LEVEL_SIDE(image->height, level) * TEXSEG_LEVEL_SIDE(image->width, level);
}

/* The bytes of the quadtree's levels 1 to `top`. */
static size_t tree_bytes(const texseg_image *image, size_t top) {
    return top ? tree_bytes(image, top - 1) + nodes_at(image, top) * image->bands * sizeof(double)
               : 0;
}

static texseg_status cluster(const double *points, size_t count, size_t bands, uint16_t *labels) {
    double window = 0.0;
    return texseg_cluster(context, points, NULL, count, bands, &window, labels, &(size_t){0});
}

static void time_quadtree_blocks(const texseg_image *image, const uint16_t *truth) {
    texseg_image plain = *image;
    plain.mask = NULL;
    TIME("quadtree levels", tree_bytes(image, 4), texseg_quadtree_build(context, &plain, 4, out));
    size_t level = 1;
    while (image->width >> level >= 128)
        level++;
    char *tree = malloc(tree_bytes(image, level));
    check(texseg_quadtree_build(context, &plain, level, (double *)tree));
    TIME("clustering", 2 * nodes_at(image, level),
         cluster((double *)(tree + tree_bytes(image, level - 1)), nodes_at(image, level),
                 image->bands, out));
    free(tree);

    texseg_quadtree_settings settings;
    texseg_quadtree_defaults(&settings, sizeof settings);
    settings.features = TEXSEG_FEATURES_INTENSITY;
    settings.top_level = 3;
    uint16_t *top = malloc(2 * nodes_at(image, 3)), *node = top;
    for (size_t y = 0; y < image->height; y += 8)
        for (size_t x = 0; x < image->width; x += 8)
            *node++ = truth[y * image->width + x];
    TIME("strip refinement", 2 * nodes_at(image, 0),
         texseg_quadtree_refine(context, image, &settings, top, out));
    free(top);
}

static void time_other_blocks(const texseg_image *image, const uint16_t *truth) {
    size_t pixels = image->height * image->width;
    texseg_image band = *image;
    band.bands = 1;
    TIME("prolate bank", 2 * TEXSEG_FEATURES_PER_OCTAVE * sizeof(float) * pixels,
         texseg_prolate_features(context, &band, 2, out));
    texseg_filter filters[TEXSEG_MAX_FILTERS];
    double edges[TEXSEG_MAX_FILTERS * BINS];
    size_t count = texseg_default_filters(image->bands, filters);
    TIME("binned responses", count * pixels,
         texseg_bin_responses(context, image, filters, count, BINS, 0, edges, out));
    uint8_t *bins = malloc(pixels);
    check(texseg_bin_responses(context, &band, filters, 1, BINS, 0, edges, bins));
    texseg_codes codes = {bins, 1, image->height, image->width, BINS};
    TIME("dense histograms", BINS * sizeof(float) * pixels,
         texseg_sliding_histograms(context, &codes, 29, 1, out));
    free(bins);
    TIME("regions", 4 * pixels,
         texseg_connected_regions(context, truth, image->height, image->width, out, &count));
    TIME("region table", 0, measure(image, truth));
    uint64_t areas[TEXSEG_MAX_CLASSES];
    TIME("class means", TEXSEG_MAX_CLASSES * image->bands * sizeof(double),
         texseg_class_means(context, image, truth, TEXSEG_MAX_CLASSES, areas, out));
}

int main(int count, char **arguments) {
    enum { DTYPE, SWAPPED, START, HEIGHT, WIDTH, BANDS, ROW, COLUMN, BAND, BYTES, MASKED, GIVEN };
    ptrdiff_t given[GIVEN];
    if (count != GIVEN + 1)
        return 2;
    for (int k = 0; k < GIVEN; k++)
        given[k] = (ptrdiff_t)atoll(arguments[k + 1]);
    size_t pixels = (size_t)(given[HEIGHT] * given[WIDTH]);
    const char *samples = read_bytes((size_t)given[BYTES]);
    const uint16_t *seeds = read_bytes(2 * pixels), *truth = read_bytes(2 * pixels);
    texseg_image image = {samples + given[START],
                          (texseg_dtype)given[DTYPE],
                          (int)given[SWAPPED],
                          (size_t)given[HEIGHT],
                          (size_t)given[WIDTH],
                          (size_t)given[BANDS],
                          given[ROW],
                          given[COLUMN],
                          given[BAND],
                          read_bytes(pixels),
                          given[WIDTH],
                          1};
    image.mask = given[MASKED] ? image.mask : NULL;
    context = texseg_context_create(&(texseg_allocator){allocate, release, NULL});
    time_methods(&image, seeds);
    time_another_count(&image);
    time_extra_features(&image, seeds, truth);
    time_volumes(&image, seeds);
    time_quadtree_blocks(&image, truth);
    time_other_blocks(&image, truth);
    return 0;
}
