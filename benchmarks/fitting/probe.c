/* Runs the default method stage by stage, and hands what its networks see to probe.py. */
#include "classify/training_set.h"
#include "discover/merge.h"
#include "refine/borders.h"

typedef struct hooks {
    /* Each may be NULL. The second may change the pairs' odds, and the third the cells' labels. */
    void (*cells)(const float *features, size_t height, size_t width, size_t columns);
    void (*edges)(const uint32_t *labels, size_t regions, txs_edge *edges, const float *inputs,
                  size_t count);
    size_t (*classes)(uint32_t *labels, size_t count);
    /* Gets the inputs at each place of the span, and then 1 if the place has a node. */
    void (*band)(const float *grid, size_t first, size_t second, ptrdiff_t row, ptrdiff_t column);
} hooks;

static void show_pairs(void *user, const txs_label_map *map, txs_edges *edges) {
    ((hooks *)user)->edges(map->labels, map->count, edges->list, edges->inputs, edges->count);
}

static void show_band(void *user, const txs_band *band, ptrdiff_t row, ptrdiff_t column) {
    static float grid[TXS_SPAN_NODES][TXS_SPAN_NODES][TXS_BORDER_INPUTS + 1];
    memset(grid, 0, sizeof grid);
    const float *inputs = band->inputs;
    TXS_EACH_RUN (run, band->pass)
        for (size_t x = run->x; x < run->x + run->count; x++, inputs++) {
            for (size_t k = 0; k < TXS_BORDER_INPUTS; k++)
                grid[run->y][x][k] = inputs[k * TXS_INPUT_STEP];
            grid[run->y][x][TXS_BORDER_INPUTS] = 1.0f;
        }
    ((hooks *)user)->band(grid[0][0], band->classes[0], band->classes[1], row, column);
}

static bool place_borders(txs_call *call, const txs_source *source,
                          const txs_preprocessing *preprocessing, txs_features *features,
                          txs_label_map *classes, hooks *show, uint16_t *labels) {
    txs_training_set training_set;
    txs_gaussians gaussians;
    if (show->classes)
        classes->count = show->classes(classes->labels, classes->count);
    if (!txs_renumber(call, classes, NULL) || !txs_add_context(call, features) ||
        !txs_new_training_set(call, preprocessing->channels, classes->count, 1, 1536,
                              &training_set))
        return false;
    txs_draw_cells(features, classes, INFINITY, &training_set);
    txs_border_inputs inputs = {source,
                                preprocessing,
                                &gaussians,
                                &txs_border_network,
                                classes,
                                1.0f,
                                show->band ? show_band : NULL,
                                show};
    return txs_fit_class_gaussians(call, &training_set, &gaussians) &&
           txs_refine_borders(call, &inputs, labels, NULL);
}

static bool run(txs_call *call, const texseg_image *image, bool ignore_brightness, int halvings,
                size_t count, hooks *show, uint16_t *labels) {
    txs_source source;
    txs_preprocessing preprocessing = {.ignore_brightness = ignore_brightness};
    txs_features features;
    if (!txs_open_source(call, image, &source) ||
        !txs_choose_channels(call, &source, 1, &preprocessing) ||
        !txs_extract_features(call, &source, &preprocessing, &features))
        return false;
    txs_cells normalised = features.normalised;
    for (txs_cells fine = normalised; halvings--; fine = normalised)
        txs_halve_cells(call, &fine, &normalised);
    if (show->cells) {
        show->cells(normalised.features, normalised.height, normalised.width, normalised.columns);
        return true;
    }
    txs_descriptors descriptors;
    txs_label_map classes = {normalised.height, normalised.width,
                             .labels = TXS_NEW(call, uint32_t, txs_cell_count(&normalised))};
    txs_merge_settings merge_settings = {count ? count : 1,
                                         count ? count : TEXSEG_MAX_CLASSES,
                                         0,
                                         1.0f,
                                         0.0f,
                                         show->edges ? show_pairs : NULL,
                                         show};
    return source.valid_count &&
           txs_find_descriptors(call, &normalised, preprocessing.channels, &descriptors) &&
           txs_merge_regions(call, &descriptors, &merge_settings, &classes) &&
           (!labels ||
            place_borders(call, &source, &preprocessing, &features, &classes, show, labels));
}

/* `classes` is 0 to find the count. `labels` is NULL to stop before the borders. */
int probe(const float *pixels, const uint8_t *mask, size_t height, size_t width, size_t bands,
          int ignore_brightness, int halvings, size_t classes, hooks *show, uint16_t *labels) {
    texseg_image image = texseg_packed_image(pixels, TEXSEG_FLOAT32, height, width, bands);
    image.mask = mask;
    image.mask_row_stride = (ptrdiff_t)width;
    image.mask_column_stride = 1;
    texseg_context *context = texseg_context_create(NULL);
    txs_call call;
    if (txs_begin(&call, context))
        run(&call, &image, ignore_brightness, halvings, classes, show, labels);
    texseg_status status = txs_end(&call);
    texseg_context_destroy(context);
    return (int)status;
}
