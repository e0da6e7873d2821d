/* Spann's quadtree method (Texture Description and Segmentation in Image Processing, 1985).
 *
 * Averaging up a quadtree trades position for certainty of class. The classes are found at the top,
 * and position is won back on the way down, in a strip that halves at each level.
 *
 * Cost: linear in pixels x features.
 */
#include <string.h>

#include "image/narrow.h"
#include "image/prolate_bank.h"
#include "papers/grain.h"
#include "papers/quadtree/quadtree.h"

enum {
    USUAL_TOP = 4, /* nodes of 16 x 16 pixels, which cut white noise to a sixteenth */
    /* The top is lowered until it has enough nodes to cluster. */
    MIN_TOP_NODES = 64,
    MIN_NODES_PER_CLASS = 8,
    /* For coarse textures it is raised, if so many whole nodes count and so many lie each way. */
    COARSE_TOP = 5,
    MIN_COARSE_NODES = 48,
    MIN_COARSE_SIDE = 4
};

#define FINE_GRAIN 3.3 /* the coarsest that the usual top suits */

static const texseg_quadtree_settings DEFAULTS = {.size = sizeof DEFAULTS,
                                                  .features = TEXSEG_FEATURES_TEXTURE,
                                                  .top_level = -1,
                                                  .octaves = 2,
                                                  .compactness = 1.5};

void texseg_quadtree_defaults(texseg_quadtree_settings *settings, size_t size) {
    txs_write_defaults(settings, size, &DEFAULTS, sizeof DEFAULTS);
}

static size_t nodes_at(const texseg_image *image, size_t level) {
    return TEXSEG_LEVEL_SIDE(image->height, level) * TEXSEG_LEVEL_SIDE(image->width, level);
}

/* A node must hold a fair sample of a texture, or its parts become classes. Other features are
 * tones, whose coarse patches are the regions. */
static bool wants_coarse_top(const txs_source *source, const texseg_quadtree_settings *settings) {
    size_t nodes = txs_max(MIN_COARSE_NODES, MIN_NODES_PER_CLASS * settings->n_classes);
    return settings->features == TEXSEG_FEATURES_TEXTURE &&
           source->valid_count >> 2 * COARSE_TOP >= nodes &&
           txs_min(source->height, source->width) >> COARSE_TOP >= MIN_COARSE_SIDE &&
           txs_grain(source) > FINE_GRAIN;
}

static int suitable_top(const txs_source *source, const texseg_quadtree_settings *settings) {
    const texseg_image *image = &source->image;
    /* Nodes narrower than the filters share their noise, which then looks like regions. */
    size_t lowest = settings->features == TEXSEG_FEATURES_TEXTURE ? settings->octaves + 1 : 0;
    size_t top = txs_max(USUAL_TOP, lowest + 1);
    while (top > lowest &&
           nodes_at(image, top) < txs_max(MIN_TOP_NODES, MIN_NODES_PER_CLASS * settings->n_classes))
        top--;
    return top < COARSE_TOP && wants_coarse_top(source, settings) ? COARSE_TOP : (int)top;
}

static bool check(txs_call *call, const texseg_image *image, const texseg_quadtree_settings *given,
                  texseg_quadtree_settings *settings) {
    *settings = DEFAULTS;
    return txs_check_image(call, image) &&
           txs_read_settings(call, given, settings, sizeof *settings) &&
           txs_check_octaves(call, settings->octaves) &&
           TXS_REQUIRE(call, (unsigned)settings->features <= TEXSEG_FEATURES_MEAN_VARIANCE,
                       "features is unknown") &&
           TXS_REQUIRE(call, settings->top_level >= -1 && settings->top_level <= TEXSEG_MAX_LEVEL,
                       "top_level must be 0 to %d, or -1", TEXSEG_MAX_LEVEL) &&
           TXS_REQUIRE(call, settings->stop_level >= 0, "stop_level must not be negative") &&
           TXS_REQUIRE(call, settings->n_classes <= TEXSEG_QUADTREE_MAX_CLASSES,
                       "n_classes must be at most %d", TEXSEG_QUADTREE_MAX_CLASSES) &&
           TXS_REQUIRE(call, settings->window >= 0.0 && settings->window <= 1e9,
                       "window must be 0 to 1e9") &&
           TXS_REQUIRE(call, settings->compactness >= 0.0, "compactness must not be negative");
}

/* Opens the image, and settles the top level. */
static bool open_image(txs_call *call, const texseg_image *image,
                       texseg_quadtree_settings *settings, txs_source *source) {
    if (!txs_open_wide_source(call, image, source))
        return false;
    if (settings->top_level < 0)
        settings->top_level = suitable_top(source, settings);
    return true;
}

/* Lays the caller's report, if any, over an empty one, and adds the sizes. */
static bool start_report(txs_call *call, const texseg_image *image,
                         const texseg_quadtree_settings *settings,
                         const texseg_quadtree_report *given, texseg_quadtree_report *report) {
    *report = (texseg_quadtree_report){0};
    if (!txs_read_settings(call, given, report, sizeof *report))
        return false;
    report->top_level = (size_t)settings->top_level;
    report->n_features = image->bands * txs_features_per_band(settings);
    report->n_classes = 0;
    report->window = 0.0;
    return true;
}

/* Where a level's labels start among those of levels 1 and up. */
static size_t level_start(const texseg_image *image, size_t level) {
    size_t start = 0;
    while (level-- > 1)
        start += nodes_at(image, level);
    return start;
}

/* The labels of every level. */
typedef struct pyramid {
    uint16_t *levels[TEXSEG_MAX_LEVEL + 1];
    size_t upper_count; /* of levels 1 and up, which lie together */
} pyramid;

static pyramid lay_out_labels(txs_call *call, const texseg_image *image, size_t top,
                              uint16_t *pixels, uint16_t *upper) {
    pyramid labels = {{pixels}, level_start(image, top + 1)};
    if (!upper)
        upper = TXS_NEW(call, uint16_t, labels.upper_count);
    for (size_t level = 1; upper && level <= top; level++)
        labels.levels[level] = upper + level_start(image, level);
    return labels;
}

static bool refine_levels(txs_call *call, const txs_tree *tree, const txs_top *top,
                          size_t stop_level, size_t id_limit, const pyramid *labels,
                          txs_statistics *statistics) {
    if (!txs_start_statistics(call, tree, top, labels->levels[tree->top], id_limit, statistics) ||
        !txs_measure_level(call, tree, tree->top, statistics))
        return false;
    for (size_t level = tree->top; level-- > 0;)
        if ((level >= stop_level && !txs_measure_level(call, tree, level, statistics)) ||
            !txs_descend(call, tree, statistics, level, level >= stop_level,
                         labels->levels[level + 1], labels->levels[level]))
            return false;
    txs_clear_invalid(call, tree->source, labels->levels[0]);
    for (size_t level = 0; tree->source->transposed && level <= tree->top; level++)
        txs_transpose_labels(call, labels->levels[level], tree->heights[level], tree->widths[level],
                             labels->levels[level]);
    return txs_ok(call);
}

static void report_features(const txs_tree *tree, const txs_statistics *statistics,
                            const uint16_t *new_ids, double *out) {
    for (size_t id = 1; id < statistics->id_limit; id++)
        for (size_t f = 0; new_ids[id] && f < tree->n_features; f++) {
            const txs_feature *feature = &tree->features[f];
            out[(new_ids[id] - 1u) * tree->n_features + f] =
                statistics->means[id * tree->n_features + f] /
                    tree->source->scales[feature->band].gain +
                feature->constant_gain * txs_original_value(tree->source, feature->band, 0.0);
        }
}

static void segment(txs_call *call, const txs_source *source,
                    const texseg_quadtree_settings *settings, uint16_t *pixels,
                    texseg_quadtree_report *report) {
    size_t area = source->height * source->width, found = 0;
    pyramid labels =
        lay_out_labels(call, &source->image, report->top_level, pixels, report->level_labels);
    if (txs_ok(call) && !source->valid_count) {
        for (size_t level = 0; level <= report->top_level; level++)
            memset(labels.levels[level], 0, nodes_at(&source->image, level) * sizeof *pixels);
        return;
    }
    txs_tree tree;
    txs_top top;
    txs_statistics statistics;
    uint16_t new_ids[TEXSEG_QUADTREE_MAX_CLASSES + 1];
    if (!txs_build_tree(call, source, settings, &tree) || !txs_measure_top(call, &tree, &top) ||
        !txs_place_top(call, &tree, &top) ||
        !txs_find_classes(call, &top, settings, labels.levels[tree.top], &found, &report->window) ||
        !refine_levels(call, &tree, &top, (size_t)settings->stop_level, found + 1, &labels,
                       &statistics) ||
        !txs_number_by_area(call, pixels, area, found + 1, new_ids, &report->n_classes))
        return;
    if (report->class_features)
        report_features(&tree, &statistics, new_ids, report->class_features);
    if (report->level_labels)
        txs_relabel(call, report->level_labels, labels.upper_count, new_ids);
}

texseg_status texseg_quadtree_plan(texseg_context *context, const texseg_image *image,
                                   const texseg_quadtree_settings *given,
                                   texseg_quadtree_report *out) {
    txs_call call;
    txs_source source;
    texseg_quadtree_settings settings;
    texseg_quadtree_report report;
    if (txs_begin(&call, context) && TXS_REQUIRE(&call, out, "report is NULL") &&
        check(&call, image, given, &settings) &&
        (settings.top_level >= 0 || open_image(&call, image, &settings, &source)) &&
        start_report(&call, image, &settings, out, &report))
        memcpy(out, &report, report.size);
    return txs_end(&call);
}

texseg_status texseg_quadtree_segment(texseg_context *context, const texseg_image *image,
                                      const texseg_quadtree_settings *given, uint16_t *labels,
                                      texseg_quadtree_report *out) {
    txs_call call;
    txs_source source;
    texseg_quadtree_settings settings;
    texseg_quadtree_report report;
    if (txs_begin(&call, context) && TXS_REQUIRE(&call, labels, "labels is NULL") &&
        check(&call, image, given, &settings) && open_image(&call, image, &settings, &source) &&
        start_report(&call, image, &settings, out, &report)) {
        segment(&call, &source, &settings, labels, &report);
        if (out)
            memcpy(out, &report, report.size);
    }
    return txs_end(&call);
}

static void refine(txs_call *call, const txs_source *source,
                   const texseg_quadtree_settings *settings, const uint16_t *top_labels,
                   uint16_t *pixels) {
    size_t level = (size_t)settings->top_level, count = nodes_at(&source->image, level),
           highest = 0;
    for (size_t i = 0; i < count; i++) {
        highest = txs_max(highest, top_labels[i]);
        if (!TXS_REQUIRE(call, top_labels[i] && highest <= TEXSEG_QUADTREE_MAX_CLASSES,
                         "the top labels must be 1 to %d", TEXSEG_QUADTREE_MAX_CLASSES))
            return;
    }
    pyramid labels = lay_out_labels(call, &source->image, level, pixels, NULL);
    txs_tree tree;
    txs_top top;
    txs_statistics statistics;
    if (!txs_build_tree(call, source, settings, &tree) || !txs_measure_top(call, &tree, &top))
        return;
    if (source->transposed)
        txs_transpose_labels(call, top_labels, top.width, top.height, labels.levels[level]);
    else
        memcpy(labels.levels[level], top_labels, count * sizeof *top_labels);
    refine_levels(call, &tree, &top, (size_t)settings->stop_level, highest + 1, &labels,
                  &statistics);
}

texseg_status texseg_quadtree_refine(texseg_context *context, const texseg_image *image,
                                     const texseg_quadtree_settings *given,
                                     const uint16_t *top_labels, uint16_t *labels) {
    txs_call call;
    txs_source source;
    texseg_quadtree_settings settings;
    if (txs_begin(&call, context) &&
        TXS_REQUIRE(&call, top_labels && labels, "top_labels or labels is NULL") &&
        check(&call, image, given, &settings) && open_image(&call, image, &settings, &source))
        refine(&call, &source, &settings, top_labels, labels);
    return txs_end(&call);
}

texseg_status texseg_quadtree_build(texseg_context *context, const texseg_image *image,
                                    size_t top_level, double *nodes) {
    txs_call call;
    txs_source source;
    txs_tree tree;
    texseg_quadtree_settings settings = {.features = TEXSEG_FEATURES_INTENSITY,
                                         .top_level = (int)top_level};
    if (txs_begin(&call, context) && TXS_REQUIRE(&call, nodes, "nodes is NULL") &&
        TXS_REQUIRE(&call, top_level <= TEXSEG_MAX_LEVEL, "top_level must be at most %d",
                    TEXSEG_MAX_LEVEL) &&
        txs_open_source(&call, image, &source) && txs_build_tree(&call, &source, &settings, &tree))
        for (size_t level = 1; level <= top_level; level++)
            for (size_t i = 0, count = nodes_at(image, level); i < count; i++)
                for (size_t band = 0; band < source.bands; band++)
                    *nodes++ = txs_original_value(&source, band, tree.planes[level][band][i]);
    return txs_end(&call);
}
