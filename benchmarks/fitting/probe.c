/* Runs the default method stage by stage, and hands what its networks see to probe.py. */
#include "model/sample.h"
#include "texture/borders.h"
#include "texture/merge.h"

typedef struct hooks {
    /* Each may be NULL. The second may change the pairs' odds, and the third the cells' labels. */
    void (*cells)(const float *features, size_t height, size_t width, size_t columns);
    void (*pairs)(const uint32_t *labels, size_t regions, txs_pair *pairs, const float *inputs,
                  size_t count);
    size_t (*classes)(uint32_t *labels, size_t count);
    /* Gets the inputs at each place of the span, and then 1 if the place has a node. */
    void (*strip)(const float *grid, size_t first, size_t second, ptrdiff_t row, ptrdiff_t column);
} hooks;

static void show_pairs(void *user, const txs_partition *partition, txs_pairs *pairs) {
    ((hooks *)user)
        ->pairs(partition->labels, partition->count, pairs->list, pairs->inputs, pairs->count);
}

static void show_strip(void *user, const txs_strip *strip, ptrdiff_t row, ptrdiff_t column) {
    static float grid[TXS_SPAN_NODES][TXS_SPAN_NODES][TXS_BORDER_INPUTS + 1];
    memset(grid, 0, sizeof grid);
    const float *inputs = strip->inputs;
    TXS_EACH_RUN (run, strip->pass)
        for (size_t x = run->x; x < run->x + run->count; x++, inputs++) {
            for (size_t k = 0; k < TXS_BORDER_INPUTS; k++)
                grid[run->y][x][k] = inputs[k * TXS_INPUT_STEP];
            grid[run->y][x][TXS_BORDER_INPUTS] = 1.0f;
        }
    ((hooks *)user)->strip(grid[0][0], strip->looks[0], strip->looks[1], row, column);
}

static bool place_borders(txs_call *call, const txs_source *source, const txs_view *view,
                          txs_scene *scene, txs_partition *classes, hooks *show, uint16_t *labels) {
    txs_sample sample;
    txs_looks looks;
    if (show->classes)
        classes->count = show->classes(classes->labels, classes->count);
    if (!txs_renumber(call, classes, NULL) || !txs_blur_scene(call, scene) ||
        !txs_new_sample(call, view->channels, classes->count, 1, 1536, &sample))
        return false;
    txs_draw_cells(scene, classes, INFINITY, &sample);
    txs_bordering bordering = {
        source, view, &looks, &txs_border_network, classes, 1.0f, show->strip ? show_strip : NULL,
        show};
    return txs_sample_looks(call, &sample, &looks) &&
           txs_place_borders(call, &bordering, labels, NULL);
}

static bool run(txs_call *call, const texseg_image *image, bool ignore_light, int halvings,
                size_t count, hooks *show, uint16_t *labels) {
    txs_source source;
    txs_view view = {.ignore_light = ignore_light};
    txs_scene scene;
    if (!txs_open_source(call, image, &source) || !txs_choose_channels(call, &source, 1, &view) ||
        !txs_open_scene(call, &source, &view, &scene))
        return false;
    txs_cells seen = scene.seen;
    for (txs_cells fine = seen; halvings--; fine = seen)
        txs_halve_cells(call, &fine, &seen);
    if (show->cells) {
        show->cells(seen.features, seen.height, seen.width, seen.columns);
        return true;
    }
    txs_cell_points points;
    txs_partition classes = {seen.height, seen.width,
                             .labels = TXS_NEW(call, uint32_t, txs_cell_count(&seen))};
    txs_merging merging = {count ? count : 1,
                           count ? count : TEXSEG_MAX_CLASSES,
                           0,
                           1.0f,
                           0.0f,
                           show->pairs ? show_pairs : NULL,
                           show};
    return source.valid_count && txs_find_points(call, &seen, view.channels, &points) &&
           txs_merge_regions(call, &points, &merging, &classes) &&
           (!labels || place_borders(call, &source, &view, &scene, &classes, show, labels));
}

/* `classes` is 0 to find the count. `labels` is NULL to stop before the borders. */
int probe(const float *pixels, const uint8_t *mask, size_t height, size_t width, size_t bands,
          int ignore_light, int halvings, size_t classes, hooks *show, uint16_t *labels) {
    texseg_image image = texseg_packed_image(pixels, TEXSEG_FLOAT32, height, width, bands);
    image.mask = mask;
    image.mask_row_stride = (ptrdiff_t)width;
    image.mask_column_stride = 1;
    texseg_context *context = texseg_context_create(NULL);
    txs_call call;
    if (txs_begin(&call, context))
        run(&call, &image, ignore_light, halvings, classes, show, labels);
    texseg_status status = txs_end(&call);
    texseg_context_destroy(context);
    return (int)status;
}
