/* Runs the default method with hooks, and hands what its networks see to probe.py. */
#include "features/illumination.h"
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
    void (*phases)(const texseg_place *places, const uint8_t *labels, size_t count,
                   const float *inputs);
} hooks;

/* The sizes that the Python side relies on. */
_Static_assert(TXS_CELL == 8 && TXS_SPAN_NODES == 80 && sizeof(txs_edge) == 12, "see probe.py");
_Static_assert(TXS_MERGE_INPUTS == 76 && TXS_BORDER_INPUTS == 20 && TXS_PHASE_INPUTS == 62,
               "see probe.py");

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

/* It is a hook even if the caller has none, so that the other hooks always see regions. */
static void show_phases(void *user, const txs_points *points, const txs_phases *phases,
                        const float *inputs) {
    if (((hooks *)user)->phases)
        ((hooks *)user)->phases(points->places, phases->labels, points->count, inputs);
}

/* Stops after the last stage that the caller looks at. */
static bool run(txs_call *call, txs_dataset *dataset, size_t halvings, hooks *show,
                uint16_t *labels) {
    dataset->hooks = (txs_hooks){.on_edges = show->edges ? show_edges : NULL,
                                 .on_phases = show_phases,
                                 .on_classes = show->classes ? show_classes : NULL,
                                 .on_band = show->band ? show_band : NULL,
                                 .user = show};
    if (labels)
        return txs_segment(call, dataset, NULL, NULL, &(texseg_outputs){.labels = labels}, NULL);
    const txs_preprocessing *preprocessing = &dataset->blank.preprocessing;
    txs_cells fine, cells;
    if (!txs_extract_cells(call, dataset->sources, preprocessing, &fine) ||
        !txs_normalise_illumination(call, &fine, preprocessing, &cells))
        return false;
    for (fine = cells; halvings--; fine = cells)
        if (!txs_halve_cells(call, &fine, &cells))
            return false;
    if (show->cells) {
        show->cells(cells.features, cells.height, cells.width, cells.columns);
        return true;
    }
    size_t n_classes = dataset->settings.n_classes;
    txs_merge_settings settings = txs_plan_merging(dataset);
    txs_descriptors descriptors;
    txs_hierarchy hierarchy;
    txs_label_map classes;
    if (!txs_count_valid_cells(&cells) ||
        !txs_find_descriptors(call, dataset->embedding_network, &cells, preprocessing->channels,
                              &descriptors) ||
        !txs_build_hierarchy(call, &descriptors, &settings, &hierarchy))
        return false;
    settings.min_classes = settings.max_classes = n_classes;
    return !n_classes || txs_cut_hierarchy(call, &descriptors, &hierarchy, &settings, &classes);
}

/* `scale` and `n_classes` are 0 to find them. `labels` is NULL to stop before the borders. */
texseg_status probe(texseg_context *context, const float *pixels, const uint8_t *mask,
                    size_t height, size_t width, size_t bands, size_t ignore_brightness,
                    size_t scale, size_t halvings, size_t n_classes, hooks *show,
                    uint16_t *labels) {
    texseg_image image = texseg_packed_image(pixels, TEXSEG_FLOAT32, height, width, bands);
    image.mask = mask;
    image.mask_row_stride = (ptrdiff_t)width;
    image.mask_column_stride = 1;
    texseg_texture_settings settings;
    texseg_texture_defaults(&settings, sizeof settings);
    settings.scale = scale;
    settings.ignore_brightness = ignore_brightness;
    settings.n_classes = n_classes;
    txs_call call;
    txs_dataset dataset;
    if (txs_begin(&call, context) && txs_open_dataset(&call, &image, 1, &settings, &dataset))
        run(&call, &dataset, halvings, show, labels);
    return txs_end(&call);
}
