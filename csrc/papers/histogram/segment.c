/* The spectral histogram method (Liu, Wang and Srivastava, Image Segmentation Using Local Spectral
 * Histograms, 2001).
 *
 * A texture is the histograms of its filter responses. Regions start from seeds, take the windows
 * nearest to them, and leave as background what fits none. Small patches then place the boundaries
 * that windows are too wide to see.
 *
 * Cost: linear in pixels x filters, and in nodes x regions.
 */
#include <math.h>
#include <string.h>

#include "image/narrow.h"
#include "labels/seeds.h"
#include "papers/grain.h"
#include "papers/histogram/regions.h"

enum {
    MIN_WINDOW = 9,    /* pixels; a smaller window has too few to fill the bins */
    USUAL_WINDOW = 29, /* the paper's */
    WIDEST_CHOSEN = 57,
    MIN_STRIDE = 6, /* pixels; a finer grid takes too much memory */
    REFITS = 2,     /* of the features of seeded regions */
    ITERATIONS = 5  /* of equation 3 */
};

#define FINE_GRAIN 4.3        /* the coarsest that the usual window suits */
#define WINDOW_PER_GRAIN 40.0 /* past that. It is steep, since the grain levels off. */
/* A chosen window leaves room for so many in the pixels that count, and across the image. */
#define MIN_WINDOWS 36.0
#define MIN_WINDOWS_PER_CLASS 10.0
#define MIN_WINDOWS_ACROSS 3.0

static const texseg_histogram_settings DEFAULTS = {.size = sizeof DEFAULTS,
                                                   .bins = 11,
                                                   .smoothness = 0.6,
                                                   .growth = 3.0,
                                                   .scale_weight = 0.2,
                                                   .novelty_weight = 0.1,
                                                   .seed_threshold = 0.4,
                                                   .localize = 1};

void texseg_histogram_defaults(texseg_histogram_settings *settings, size_t size) {
    txs_write_defaults(settings, size, &DEFAULTS, sizeof DEFAULTS);
}

static bool is_share(double value) {
    return value >= 0.0 && value <= 1.0;
}

/* A window must hold a fair sample of a texture, or its parts become regions. */
static size_t suitable_window(const txs_source *source, size_t n_classes) {
    double wanted = USUAL_WINDOW + WINDOW_PER_GRAIN * (txs_grain(source) - FINE_GRAIN);
    double windows = fmax(MIN_WINDOWS, MIN_WINDOWS_PER_CLASS * (double)n_classes);
    double room = fmin(sqrt((double)source->valid_count / windows),
                       (double)txs_min(source->height, source->width) / MIN_WINDOWS_ACROSS);
    return (size_t)fmax(USUAL_WINDOW, fmin(wanted, fmin(room, WIDEST_CHOSEN))) | 1;
}

/* Settles the windows, and checks the settings. */
static bool check_settings(txs_call *call, const txs_source *source, bool seeded,
                           texseg_histogram_settings *settings) {
    /* Seeds already say what one texture is, and a seed window is meant for the usual window. */
    if (!settings->window)
        settings->window = seeded || settings->seed_window
                               ? USUAL_WINDOW
                               : suitable_window(source, settings->n_classes);
    if (!settings->seed_window)
        settings->seed_window =
            txs_min((settings->window + settings->window / 2) | 1, TEXSEG_MAX_WINDOW);
    return txs_check_bins(call, settings->n_filters, settings->bins) &&
           txs_check_window(call, "window", settings->window, MIN_WINDOW) &&
           txs_check_window(call, "seed_window", settings->seed_window, settings->window) &&
           TXS_REQUIRE(call, settings->n_classes <= TEXSEG_MAX_REGIONS,
                       "n_classes must be at most %d", TEXSEG_MAX_REGIONS) &&
           TXS_REQUIRE(call,
                       is_share(settings->smoothness) && is_share(settings->scale_weight) &&
                           is_share(settings->novelty_weight),
                       "smoothness, scale_weight and novelty_weight must be 0 to 1") &&
           TXS_REQUIRE(call, settings->growth >= 1.0 && settings->growth <= 1e6,
                       "growth must be 1 to 1e6") &&
           TXS_REQUIRE(call, is_share(settings->seed_threshold / 2.0),
                       "seed_threshold must be 0 to 2");
}

/* A window holds few pixels, so the features are taken again from their regions' nodes. */
static bool refit_seeded(txs_call *call, txs_region_map *map) {
    if (!map->settings->assign_all && !txs_fit_near_seeds(call, map))
        return false;
    for (size_t round = 0; round < REFITS; round++) {
        if (!txs_classify(call, map) || !txs_update(call, map, ITERATIONS))
            return false;
        if (!map->settings->assign_all && txs_find_thresholds(call, map))
            txs_keep_cores(map);
        if (!txs_refit(call, map) || !txs_measure_distances(call, map))
            return false;
    }
    return true;
}

static bool label_nodes(txs_call *call, const txs_source *source, const texseg_codes *codes,
                        const uint16_t *seeds, txs_region_map *map) {
    size_t wanted = map->settings->n_classes;
    bool started =
        seeds ? txs_take_seeds(call, source, seeds, map) &&
                    TXS_REQUIRE(call, !wanted || wanted == map->count,
                                "n_classes is %zu, but seeds has %zu ids", wanted, map->count) &&
                    refit_seeded(call, map)
              : txs_choose_seeds(call, codes, map) && txs_keep_distinct(call, map);
    return started && txs_classify(call, map) && txs_find_thresholds(call, map) &&
           (map->settings->assign_all || txs_grow_cores(call, map)) &&
           txs_update(call, map, ITERATIONS);
}

/* Numbers found regions by area, and puts them in that order, less any that kept no pixel. */
static bool number_found(txs_call *call, txs_region_map *map, size_t pixels, uint16_t *labels) {
    size_t count = map->count;
    uint16_t new_ids[TEXSEG_MAX_REGIONS + 1];
    txs_region *before = TXS_NEW(call, txs_region, count);
    if (!txs_number_by_area(call, labels, pixels, count + 1, new_ids, &map->count))
        return false;
    memcpy(before, map->regions, count * sizeof *before);
    for (size_t k = 0; k < count; k++)
        if ((before[k].about.id = new_ids[k + 1]))
            map->regions[new_ids[k + 1] - 1] = before[k];
    return true;
}

static void segment(txs_call *call, const txs_source *source, const uint16_t *seeds,
                    const texseg_histogram_settings *settings, uint16_t *labels,
                    texseg_histogram_report *report) {
    size_t pixels = source->height * source->width;
    uint8_t *bytes = TXS_NEW(call, uint8_t, txs_product(pixels, settings->n_filters));
    texseg_codes codes = {bytes, settings->n_filters, source->height, source->width,
                          settings->bins};
    if (!txs_bin_responses(call, source, settings->filters, settings->n_filters, settings->bins,
                           false, report->edges, bytes))
        return;
    if (!source->valid_count) {
        memset(labels, 0, pixels * sizeof *labels);
        return;
    }

    /* The stride is about a quarter of the window, and even, so that nodes hold whole sites. */
    txs_node_grid grid;
    txs_make_grid(call, &codes, settings->window,
                  txs_max(MIN_STRIDE, (settings->window + 4) / 8 * 2), &grid);
    txs_region_map *map = TXS_ZEROS(call, txs_region_map, 1);
    if (!map)
        return;
    map->grid = &grid;
    map->settings = settings;
    map->labels = TXS_ZEROS(call, uint16_t, grid.count);
    map->certainty = TXS_NEW(call, float, grid.count);
    if (!txs_ok(call) || !label_nodes(call, source, &codes, seeds, map) ||
        !txs_localize(call, source, map, labels))
        return;
    if (seeds)
        txs_impose_seeds(call, source, seeds, map->label_of_id, labels, NULL);
    if (!txs_clear_invalid(call, source, labels) ||
        (!seeds && !number_found(call, map, pixels, labels)))
        return;

    double *histograms = report->histograms
                             ? report->histograms
                             : TXS_NEW(call, double, map->count *codes.n_filters *codes.bins);
    if (report->size && !txs_measure_energy(call, &codes, map, labels, histograms, report))
        return;
    uint16_t ids[TEXSEG_MAX_REGIONS + 1] = {0};
    report->n_regions = map->count;
    for (size_t k = 0; k < map->count; k++) {
        ids[k + 1] = map->regions[k].about.id;
        if (report->regions)
            report->regions[k] = map->regions[k].about;
    }
    if (seeds)
        txs_relabel(call, labels, pixels, ids);
}

static void segment_transposed(txs_call *call, const txs_source *source, const uint16_t *seeds,
                               const texseg_histogram_settings *settings, uint16_t *labels,
                               texseg_histogram_report *report) {
    uint16_t *transposed_seeds =
        seeds ? TXS_NEW(call, uint16_t, source->height * source->width) : NULL;
    if (seeds &&
        !txs_transpose_labels(call, seeds, source->width, source->height, transposed_seeds))
        return;
    segment(call, source, transposed_seeds, settings, labels, report);
    txs_transpose_labels(call, labels, source->height, source->width, labels);
    for (size_t k = 0; report->regions && k < report->n_regions; k++) {
        texseg_region found = report->regions[k];
        report->regions[k].seed_y = found.seed_x, report->regions[k].seed_x = found.seed_y;
    }
}

texseg_status texseg_histogram_segment(texseg_context *context, const texseg_image *image,
                                       const uint16_t *seeds,
                                       const texseg_histogram_settings *given, uint16_t *labels,
                                       texseg_histogram_report *out) {
    txs_call call;
    txs_source source;
    texseg_filter filters[TEXSEG_MAX_FILTERS];
    texseg_histogram_settings settings = DEFAULTS;
    texseg_histogram_report report = {0};
    if (!txs_begin(&call, context) || !TXS_REQUIRE(&call, labels, "labels is NULL") ||
        !txs_check_image(&call, image) ||
        !txs_read_settings(&call, given, &settings, sizeof settings) ||
        !txs_read_settings(&call, out, &report, sizeof report))
        return txs_end(&call);
    if (!settings.filters) {
        settings.filters = filters;
        settings.n_filters = texseg_default_filters(image->bands, filters);
    }
    report = (texseg_histogram_report){.size = report.size,
                                       .regions = report.regions,
                                       .histograms = report.histograms,
                                       .edges = report.edges};
    if (txs_open_wide_source(&call, image, &source) &&
        check_settings(&call, &source, seeds != NULL, &settings))
        (source.transposed ? segment_transposed : segment)(&call, &source, seeds, &settings, labels,
                                                           &report);
    report.window = settings.window;
    if (out)
        memcpy(out, &report, report.size);
    return txs_end(&call);
}
