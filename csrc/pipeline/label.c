/* From a model and features to the labels of pixels. Every step but the sieve is local. */
#include "extra/inference.h"
#include "labels/sieve.h"
#include "pipeline/stages.h"
#include "refine/confidence.h"
#include "refine/distances.h"
#include "weights/weights.h"

/* Where classification and refinement end, as shares of the time, for progress reports. */
#define CLASSIFIED 0.25
#define REFINED 0.95
/* And with two classifiers, where each of them ends. */
#define REGIONS_DONE 0.35
#define PIXELS_DONE 0.7

bool txs_classify_regions(txs_call *call, const txs_model *model, const txs_features *features,
                          const txs_learned *learned, txs_labelling *labelling) {
    bool discovered = learned && learned->settled;
    txs_priors priors = {NULL, NULL};
    if (learned)
        priors = (txs_priors){learned->seed_labels.cells, learned->classes.labels};
    if ((!discovered || labelling->confidence) &&
        !txs_classify_cells(call, &model->classifier, features, model->smoothness, priors,
                            &labelling->probabilities))
        return false;
    if (discovered)
        labelling->classes = learned->classes;
    return discovered || txs_arg_max(call, &labelling->probabilities, model->classifier.classes,
                                     &labelling->classes);
}

bool txs_label_regions(txs_call *call, const txs_model *model, const txs_features *features,
                       const txs_learned *learned, const txs_hooks *hooks,
                       txs_labelling *labelling) {
    txs_progress whole = call->progress;
    const txs_label_map *classes = &labelling->classes;
    txs_set_progress(call, whole, 0.0, CLASSIFIED);
    if (!classes->labels && !txs_classify_regions(call, model, features, learned, labelling))
        return false;

    txs_set_progress(call, whole, CLASSIFIED, REFINED);
    txs_border_inputs borders = {.source = features->source,
                                 .preprocessing = features->preprocessing,
                                 .cells = classes,
                                 .gaussians = &model->gaussians,
                                 .ids = model->ids,
                                 .network = &model->borders,
                                 .skip = model->skips_borders,
                                 .thin = !model->wide_bands,
                                 .smoothness = model->smoothness,
                                 .callback = hooks ? hooks->on_band : NULL,
                                 .user = hooks ? hooks->user : NULL};
    if (!txs_refine_borders(call, &borders, labelling->labels, labelling->confidence))
        return false;

    txs_set_progress(call, whole, REFINED, 1.0);
    return !labelling->confidence ||
           txs_scale_confidence(call, features, &labelling->probabilities, classes,
                                labelling->labels, labelling->confidence);
}

bool txs_ask_classifiers(txs_call *call, const txs_model *model, const txs_features *features,
                         txs_opinions *opinions) {
    txs_labelling regions = {
        .labels = TXS_NEW(call, uint16_t, features->source->height * features->source->width)};
    return txs_ok(call) && txs_label_regions(call, model, features, NULL, NULL, &regions) &&
           txs_gather_opinions(call, features, &model->pixels, model->ids + 1, regions.labels,
                               opinions);
}

/* Sets the fusion of a marked image, and that of its model for other images. */
static bool weigh_classifiers(txs_call *call, const txs_marked_image *marked,
                              const txs_opinions *opinions, txs_fusion *fusion) {
    txs_learned *learned = marked->learned;
    size_t classes = opinions->classes;
    txs_class_tally *tallies = TXS_ZEROS(call, txs_class_tally, classes);
    if (!txs_ok(call) || !txs_tally_opinions(call, opinions, &learned->marks, 0, tallies))
        return false;
    const float *cues = txs_describe_classes(call, &learned->marks, &learned->pixel_fit, tallies);
    if (cues && marked->hooks->on_opinions)
        marked->hooks->on_opinions(marked->hooks->user, opinions, cues);
    if (!txs_set_biases(call, &txs_marked_fusion, cues, classes, fusion))
        return false;
    for (size_t k = 0; k < classes; k++)
        tallies[k].distance = 0.0f;
    cues = txs_describe_classes(call, &learned->marks, &learned->pixel_fit, tallies);
    return txs_set_biases(call, &txs_unmarked_fusion, cues, classes, &learned->model.fusion);
}

bool txs_label_pixels(txs_call *call, const txs_model *model, txs_features *features,
                      bool disposable, txs_marked_image *marked, const txs_label_map *classes,
                      const texseg_outputs *outputs) {
    txs_progress whole = call->progress;
    txs_set_progress(call, whole, 0.0, REGIONS_DONE);
    txs_labelling regions = {.labels = outputs->labels,
                             .classes = classes ? *classes : (txs_label_map){0}};
    if (!txs_label_regions(call, model, features, marked ? marked->learned : NULL,
                           marked ? marked->hooks : NULL, &regions))
        return false;
    if (disposable)
        txs_free_cell_features(call, features);

    txs_set_progress(call, whole, REGIONS_DONE, PIXELS_DONE);
    txs_opinions opinions;
    if (!txs_gather_opinions(call, features, &model->pixels, model->ids + 1, regions.labels,
                             &opinions))
        return false;
    if (disposable)
        txs_free_grid(call, features, TXS_CELL_GRIDS); /* level 0, the largest */
    if (marked && !txs_measure_seed_distances(call, features, marked->seeds->images[0],
                                              &marked->seeds->ids, &opinions.distances))
        return false;
    if (disposable)
        txs_free_features(call, features);

    txs_set_progress(call, whole, PIXELS_DONE, 1.0);
    txs_fusion fusion = model->fusion;
    txs_fused out = {outputs->labels, outputs->confidence,
                     txs_ask_for_probabilities(call, outputs, opinions.classes)};
    if (marked)
        marked->probabilities = out.probabilities;
    const txs_source *source = features->source;
    bool with_expert = txs_uses_expert(&model->expert, source);
    txs_fused fused = out;
    if (with_expert && !out.probabilities)
        fused.probabilities =
            TXS_NEW(call, float, txs_product(source->height * source->width, opinions.classes));
    return txs_ok(call) && (!marked || weigh_classifiers(call, marked, &opinions, &fusion)) &&
           txs_fuse(call, &opinions, &fusion, model->smoothness, fused) &&
           (!with_expert || txs_fuse_expert(call, &model->expert, source, opinions.ids,
                                            opinions.classes, marked != NULL, fused)) &&
           txs_sort_columns(call, source->height * source->width, opinions.classes, opinions.ids,
                            out.probabilities);
}

bool txs_apply_constraints(txs_call *call, const txs_source *source, txs_constraints constraints,
                           uint16_t *labels, float *confidence) {
    if (constraints.seeds)
        txs_impose_seeds(call, source, constraints.seeds, NULL, labels, confidence);
    return txs_sieve(call, labels, (size_t[]){1, source->height, source->width},
                     constraints.min_size, constraints.seeds, constraints.keep_classes,
                     !constraints.four_connected, confidence);
}
