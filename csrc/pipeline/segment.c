/* The default method on one image: every stage of stages.h, in order. */
#include "labels/labels.h"
#include "pipeline/stages.h"

/* Where each stage ends, as a share of a typical call's time, for progress reports. */
#define EXTRACTED 0.4
#define FOUND 0.55
#define LEARNED 0.6
#define LABELLED 0.9

/* Gives a class the pixels of its cells back. */
static void restore_class(const txs_features *features, const txs_label_map *classes,
                          uint32_t label, uint16_t *labels) {
    size_t side = txs_cell_side(features->preprocessing);
    for (size_t y = 0; y < features->source->height; y++) {
        const uint32_t *cells = classes->labels + y / side * classes->width;
        for (size_t x = 0; x < features->source->width; x++, labels++)
            *labels = *labels && cells[x / side] == label ? (uint16_t)label : *labels;
    }
}

/* Border refinement may swallow a small class, which a given `n_classes` does not allow. */
static bool keep_every_class(txs_call *call, const txs_features *features,
                             const txs_label_map *classes, uint16_t *labels) {
    size_t areas[TEXSEG_MAX_CLASSES + 1],
        pixels = features->source->height * features->source->width;
    for (bool restored = true; restored;) {
        if (!txs_count_areas(call, labels, pixels, classes->count + 1, areas))
            return false;
        restored = false;
        for (uint32_t label = 1; label <= classes->count; label++)
            if (!areas[label]) {
                restore_class(features, classes, label, labels);
                restored = true;
            }
    }
    return true;
}

/* Numbers discovered classes by falling area, in `labels` and in `ids`. A class that has lost all
 * its pixels takes the id that they now have. */
static bool number_classes(txs_call *call, const txs_features *features,
                           const txs_label_map *classes, uint16_t *ids, uint16_t *labels) {
    const txs_source *source = features->source;
    size_t count, side = txs_cell_side(features->preprocessing);
    if (!txs_number_by_area(call, labels, source->height * source->width, classes->count + 1, ids,
                            &count))
        return false;
    for (size_t y = 0; count < classes->count && y < source->height; y++) {
        const uint32_t *cells = classes->labels + y / side * classes->width;
        for (size_t x = 0; x < source->width; x++, labels++)
            if (*labels && cells[x / side] && !ids[cells[x / side]])
                ids[cells[x / side]] = *labels;
    }
    return true;
}

/* Labels by the region classifier alone, or by the classes that were discovered. */
static bool label_by_regions(txs_call *call, const txs_dataset *dataset, txs_features *features,
                             bool disposable, const uint16_t *seeds, txs_learned *learned,
                             const texseg_outputs *outputs) {
    const txs_source *source = dataset->sources;
    txs_model *model = &learned->model;
    bool counted = !seeds && dataset->settings.n_classes;
    txs_labelling labelling;
    if (!txs_new_labelling(call, source, outputs, &labelling) ||
        !txs_label_regions(call, model, features, learned, &dataset->hooks, &labelling) ||
        (counted && !keep_every_class(call, features, &learned->classes, labelling.labels)))
        return false;
    if (disposable)
        txs_free_features(call, features);

    txs_set_progress(call, TXS_WHOLE_CALL, LABELLED, 1.0);
    uint16_t labelled_with[TEXSEG_MAX_CLASSES + 1];
    memcpy(labelled_with, model->ids, sizeof labelled_with);
    txs_copy_labelling(source, &labelling, outputs);
    txs_constraints constraints = {seeds, model->min_size, .keep_classes = counted};
    return txs_apply_constraints(call, source, constraints, outputs->labels, outputs->confidence) &&
           (seeds ||
            number_classes(call, features, &learned->classes, model->ids, outputs->labels)) &&
           txs_write_probabilities(call, model, features, &labelling, labelled_with, outputs);
}

/* Numbers phases by falling area. If one has lost all its pixels, the seeds are put back. */
static bool number_phases(txs_call *call, const txs_source *source, const txs_seeds *seeds,
                          txs_model *model, uint16_t *labels) {
    size_t pixels = source->height * source->width, areas[TXS_MAX_PHASES + 2], count = 0;
    if (!txs_count_areas(call, labels, pixels, seeds->ids.count + 1, areas))
        return false;
    for (size_t id = 1; id <= seeds->ids.count; id++)
        count += areas[id] > 0;
    if (count < seeds->ids.count)
        txs_impose_seeds(call, source, seeds->images[0], NULL, labels, NULL);
    return txs_number_by_area(call, labels, pixels, seeds->ids.count + 1, model->ids, &count);
}

static bool label_by_both(txs_call *call, const txs_dataset *dataset, txs_features *features,
                          bool disposable, const txs_seeds *seeds, txs_learned *learned,
                          const texseg_outputs *outputs) {
    const txs_source *source = dataset->sources;
    txs_model *model = &learned->model;
    txs_marked_image marked = {seeds, learned, &dataset->hooks, NULL};
    if (!txs_label_pixels(call, model, features, disposable, &marked, NULL, outputs))
        return false;
    txs_set_progress(call, TXS_WHOLE_CALL, LABELLED, 1.0);
    bool found = seeds->atlas;
    txs_constraints constraints = {found ? NULL : seeds->images[0], model->min_size,
                                   .keep_classes = found};
    return txs_apply_constraints(call, source, constraints, outputs->labels, outputs->confidence) &&
           (!found ||
            (number_phases(call, source, seeds, model, outputs->labels) &&
             txs_sort_columns(call, source->height * source->width, model->gaussians.count,
                              model->ids + 1, marked.probabilities)));
}

/* All that follows the seeds, or the classes that were found in their place. */
static bool learn_and_label(txs_call *call, const txs_dataset *dataset, txs_features features,
                            bool disposable, const txs_seeds *seeds, const texseg_outputs *outputs,
                            texseg_model **packed) {
    txs_progress whole = call->progress;
    txs_set_progress(call, whole, 0.0, 0.0);
    if (txs_needs_pixels(seeds) && !txs_pixel_grid_count(&features) &&
        !(txs_report(call, "phases", 0.0) && txs_add_pixel_features(call, &features)))
        return false;

    call->progress = whole;
    bool labels_alone = !outputs->confidence && !outputs->probabilities && !packed;
    txs_learned learned;
    if (!txs_learn(call, dataset, &features, seeds,
                   labels_alone ? TXS_FOR_LABELS : TXS_FOR_THIS_IMAGE, &learned))
        return false;

    txs_set_progress(call, TXS_WHOLE_CALL, LEARNED, LABELLED);
    return (txs_needs_pixels(seeds)
                ? label_by_both(call, dataset, &features, disposable, seeds, &learned, outputs)
                : label_by_regions(call, dataset, &features, disposable,
                                   seeds->images ? seeds->images[0] : NULL, &learned, outputs)) &&
           txs_report_end(call) && (!packed || txs_pack_model(call, &learned.model, packed));
}

/* A hierarchy takes over the memory of the call that made it. */
struct texseg_hierarchy {
    txs_arena arena; /* holds this struct too */
    txs_dataset dataset;
    txs_features features;
    txs_analysis analysis;
};

static bool cut(txs_call *call, const txs_dataset *dataset, const texseg_hierarchy *hierarchy,
                bool disposable, const texseg_outputs *outputs, texseg_model **packed) {
    txs_seeds found;
    txs_set_progress(call, TXS_WHOLE_CALL, FOUND, FOUND);
    if (!txs_choose_classes(call, dataset, &hierarchy->analysis, &found))
        return false;
    txs_set_progress(call, TXS_WHOLE_CALL, FOUND, LEARNED);
    return learn_and_label(call, dataset, hierarchy->features, disposable, &found, outputs, packed);
}

static bool segment_unaided(txs_call *call, const txs_dataset *dataset, const txs_features *given,
                            const texseg_outputs *outputs, texseg_model **packed) {
    texseg_hierarchy *h = TXS_NEW(call, texseg_hierarchy, 1);
    if (!h)
        return false;
    h->dataset = *dataset;
    if (given)
        h->features = *given;
    else if (!txs_extract_features(call, dataset->sources, &h->dataset.blank.preprocessing, false,
                                   &h->features))
        return false;
    txs_set_progress(call, TXS_WHOLE_CALL, given ? 0.0 : EXTRACTED, FOUND);
    if (!txs_analyse(call, dataset, &h->features, &h->analysis))
        return false;
    size_t mark = txs_mark(call);
    if (!cut(call, dataset, h, !given && !outputs->hierarchy, outputs, packed))
        return false;
    if (outputs->hierarchy) {
        txs_release(call, mark);
        h->arena = txs_detach_memory(call);
        *outputs->hierarchy = h;
    }
    return true;
}

bool txs_segment(txs_call *call, const txs_dataset *dataset, const txs_features *given,
                 const uint16_t *seed_image, const texseg_outputs *outputs, texseg_model **packed) {
    const txs_source *source = dataset->sources;
    txs_seeds seeds;
    if (!txs_open_seeds(call, dataset, &seed_image, &seeds))
        return false;
    if (!source->valid_count)
        return txs_write_nothing(call, source->height * source->width, outputs);

    txs_set_progress(call, TXS_WHOLE_CALL, 0.0, EXTRACTED);
    if (!seeds.images)
        return segment_unaided(call, dataset, given, outputs, packed);
    txs_features features;
    if (!given && !txs_extract_features(call, source, &dataset->blank.preprocessing,
                                        txs_needs_pixels(&seeds), &features))
        return false;
    txs_set_progress(call, TXS_WHOLE_CALL, given ? 0.0 : EXTRACTED, LEARNED);
    return learn_and_label(call, dataset, given ? *given : features, !given, &seeds, outputs,
                           packed);
}

texseg_status texseg_hierarchy_cut(texseg_context *context, const texseg_hierarchy *hierarchy,
                                   size_t n_classes, const texseg_outputs *given,
                                   texseg_model **model) {
    txs_call call;
    texseg_outputs outputs;
    if (model)
        *model = NULL;
    if (txs_begin(&call, context) && txs_read_outputs(&call, given, &outputs) &&
        TXS_REQUIRE(&call, hierarchy, "hierarchy is NULL") &&
        TXS_REQUIRE(&call, n_classes >= 1 && n_classes <= TEXSEG_MAX_CLASSES,
                    "n_classes is %zu; it must be 1 to %d", n_classes, TEXSEG_MAX_CLASSES)) {
        txs_dataset dataset = hierarchy->dataset;
        dataset.settings.n_classes = n_classes;
        txs_limit_workers(&call, txs_sample_count(&dataset.sources->image));
        txs_seeds none;
        if (txs_open_seeds(&call, &dataset, NULL, &none))
            cut(&call, &dataset, hierarchy, false, &outputs, model);
    }
    return txs_end(&call);
}

void texseg_hierarchy_destroy(texseg_hierarchy *hierarchy) {
    if (hierarchy)
        txs_free_arena(hierarchy->arena);
}

texseg_status texseg_segment_into(texseg_context *context, const texseg_image *image,
                                  const uint16_t *seeds, const texseg_texture_settings *settings,
                                  const texseg_outputs *given, texseg_model **model) {
    txs_call call;
    txs_dataset dataset;
    texseg_outputs outputs;
    if (model)
        *model = NULL;
    if (txs_begin(&call, context) && TXS_REQUIRE(&call, image, "image is NULL") &&
        txs_read_outputs(&call, given, &outputs) &&
        txs_open_dataset(&call, image, 1, settings, &dataset))
        txs_segment(&call, &dataset, NULL, seeds, &outputs, model);
    return txs_end(&call);
}

texseg_status texseg_segment(texseg_context *context, const texseg_image *image,
                             const uint16_t *seeds, const texseg_texture_settings *settings,
                             uint16_t *labels, float *confidence, texseg_model **model) {
    texseg_outputs outputs = {.size = sizeof outputs, .labels = labels, .confidence = confidence};
    return texseg_segment_into(context, image, seeds, settings, &outputs, model);
}
