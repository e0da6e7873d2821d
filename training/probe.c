/* Runs the default method with hooks, and hands what its networks see to probe.py. */
#include "pipeline/stages.h"

/* Each may be NULL. `edges` may change the logits, and `classes` the labels. */
typedef struct hooks {
    void (*cells)(const float *features, size_t height, size_t width, size_t columns);
    void (*edges)(const uint32_t *labels, size_t regions, txs_edge *edges, const float *inputs,
                  size_t count);
    /* Returns the new highest label. */
    size_t (*classes)(uint32_t *labels, size_t count);
    /* Gets the inputs at each place of the span, and then 1 if the place has a node. */
    void (*band)(const float *grid, size_t first, size_t second, ptrdiff_t row, ptrdiff_t column);
} hooks;

/* The sizes that the Python side relies on. */
_Static_assert(TXS_CELL == 8 && TXS_SPAN_NODES == 80 && sizeof(txs_edge) == 12, "see probe.py");
_Static_assert(TXS_MERGE_INPUTS == 72 && TXS_BORDER_INPUTS == 20, "see probe.py");

static void show_edges(void *user, const txs_label_map *map, txs_edges *edges) {
    if (edges->count)
        ((hooks *)user)->edges(map->labels, map->count, edges->list, edges->inputs, edges->count);
}

static void show_classes(void *user, txs_label_map *classes) {
    classes->count = ((hooks *)user)->classes(classes->labels, classes->count);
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

static bool show_cells(txs_call *call, txs_cells cells, size_t halvings, const hooks *show) {
    for (txs_cells fine = cells; halvings--; fine = cells)
        if (!txs_halve_cells(call, &fine, &cells))
            return false;
    show->cells(cells.features, cells.height, cells.width, cells.columns);
    return true;
}

/* Stops after the last stage that the caller looks at. */
static bool run(txs_call *call, txs_dataset *dataset, size_t halvings, hooks *show,
                uint16_t *labels) {
    dataset->hooks = (txs_hooks){.on_edges = show->edges ? show_edges : NULL,
                                 .on_classes = show->classes ? show_classes : NULL,
                                 .on_band = show->band ? show_band : NULL,
                                 .user = show,
                                 .atlas_levels = halvings + 1};
    if (labels)
        return txs_segment(call, dataset, NULL, NULL, &(texseg_outputs){.labels = labels}, NULL);
    txs_features features;
    if (!txs_extract_features(call, dataset->sources, &dataset->blank.preprocessing, false,
                              &features))
        return false;
    if (show->cells)
        return show_cells(call, features.normalised, halvings, show);
    txs_learned learned;
    return dataset->sources->valid_count &&
           txs_learn(call, dataset, &features, &(txs_seeds){NULL, {0}}, TXS_FOR_LABELS, &learned);
}

/* `n_classes` is 0 to find the count. `labels` is NULL to stop before the borders. */
texseg_status probe(texseg_context *context, const float *pixels, const uint8_t *mask,
                    size_t height, size_t width, size_t bands, size_t ignore_brightness,
                    size_t halvings, size_t n_classes, hooks *show, uint16_t *labels) {
    texseg_image image = texseg_packed_image(pixels, TEXSEG_FLOAT32, height, width, bands);
    image.mask = mask;
    image.mask_row_stride = (ptrdiff_t)width;
    image.mask_column_stride = 1;
    texseg_texture_settings settings;
    texseg_texture_defaults(&settings, sizeof settings);
    settings.scale = TXS_CELL;
    settings.ignore_brightness = ignore_brightness;
    settings.n_classes = n_classes;
    txs_call call;
    txs_dataset dataset;
    if (txs_begin(&call, context) && txs_open_dataset(&call, &image, 1, &settings, &dataset))
        run(&call, &dataset, halvings, show, labels);
    return txs_end(&call);
}
