/* From one image or several to a model. */
#include "pipeline/stages.h"
#include "weights/weights.h"

/* Where the stages end, as shares of the time, for progress reports. */
#define EXTRACTED 0.3
#define FOUND 0.5
#define LEARNED 0.8

enum { MAX_TALLIED = 16 }; /* images that judge the classifiers, beside those that a class needs */

/* Numbers discovered classes from 1 by their falling weight in the training set, which is their
 * area. */
static void number_by_area(const txs_training_set *training_set, uint16_t *ids) {
    float areas[TEXSEG_MAX_CLASSES + 1] = {0};
    for (size_t i = 0; i < training_set->count; i++)
        areas[training_set->labels[i]] += training_set->weights[i];
    for (size_t k = 1; k <= training_set->classes; k++) {
        ids[k] = 1;
        for (size_t other = 1; other <= training_set->classes; other++)
            ids[k] += areas[other] > areas[k] || (areas[other] == areas[k] && other < k);
    }
}

static bool marks_new_class(const txs_marks *marks, size_t image, const txs_class_tally *tallies) {
    for (size_t i = marks->starts[image]; i < marks->starts[image + 1]; i++)
        if (!tallies[marks->labels[i]].marks)
            return true;
    return false;
}

/* Labels the marked images as the model will label others, to see how far each classifier can be
 * trusted. `given` are the features of a dataset of one image. */
static const float *judge_classifiers(txs_call *call, const txs_dataset *dataset,
                                      const txs_features *given, const txs_learned *learned) {
    const txs_marks *marks = &learned->marks;
    txs_class_tally *tallies = TXS_ZEROS(call, txs_class_tally, marks->classes);
    txs_progress whole = call->progress;
    for (size_t i = 0, tallied = 0, mark = txs_mark(call); i < dataset->count && txs_ok(call);
         i++, txs_release(call, mark)) {
        bool due =
            marks->starts[i] < marks->starts[i + 1] && tallied * dataset->count <= i * MAX_TALLIED;
        if (!due && !marks_new_class(marks, i, tallies))
            continue;
        tallied++;
        txs_set_progress(call, whole, (double)i / (double)dataset->count,
                         (double)(i + 1) / (double)dataset->count);
        txs_features features;
        txs_opinions opinions;
        if ((given || txs_extract_features(call, &dataset->sources[i],
                                           &learned->model.preprocessing, true, &features)) &&
            txs_ask_classifiers(call, &learned->model, given ? given : &features, &opinions))
            txs_tally_opinions(call, &opinions, marks, i, tallies);
    }
    return txs_describe_classes(call, marks, &learned->pixel_fit, tallies);
}

/* Finds classes in place of seeds. Phases need the pixel classifier's features too. */
static bool find_classes(txs_call *call, const txs_dataset *dataset, txs_features *features,
                         txs_seeds *seeds) {
    txs_analysis *analysis = TXS_NEW(call, txs_analysis, 1);
    if (!analysis || !txs_analyse(call, dataset, features, analysis))
        return false;
    txs_set_progress(call, call->progress, 1.0, 1.0);
    return txs_choose_classes(call, dataset, analysis, seeds) &&
           (!features || !txs_needs_pixels(seeds) || txs_add_pixel_features(call, features));
}

bool txs_fit(txs_call *call, const txs_dataset *dataset, txs_seeds *seeds, txs_learned *learned,
             const float **cues) {
    size_t valid = 0;
    for (size_t i = 0; i < dataset->count; i++)
        valid += dataset->sources[i].valid_count;
    if (!TXS_REQUIRE(call, valid, "there is nothing to fit: every pixel is masked"))
        return false;

    txs_progress whole = call->progress;
    txs_features alone, *features = dataset->count == 1 ? &alone : NULL;
    txs_set_progress(call, whole, 0.0, EXTRACTED);
    if (features && !txs_extract_features(call, dataset->sources, &dataset->blank.preprocessing,
                                          txs_needs_pixels(seeds), features))
        return false;

    double extracted = features ? EXTRACTED : 0.0;
    txs_set_progress(call, whole, extracted, FOUND);
    if (!seeds->images && !find_classes(call, dataset, features, seeds))
        return false;

    txs_set_progress(call, whole, seeds->atlas ? FOUND : extracted,
                     txs_needs_pixels(seeds) ? LEARNED : 1.0);
    if (!txs_learn(call, dataset, features, seeds, TXS_FOR_OTHER_IMAGES, learned))
        return false;
    if (!seeds->images)
        number_by_area(&learned->training_set, learned->model.ids);
    if (!txs_needs_pixels(seeds))
        return true;

    txs_set_progress(call, whole, LEARNED, 1.0);
    const float *judged = judge_classifiers(call, dataset, features, learned);
    if (cues)
        *cues = judged;
    return txs_set_biases(call, &txs_unmarked_fusion, judged, seeds->ids.count,
                          &learned->model.fusion);
}

texseg_status texseg_fit(texseg_context *context, const texseg_image *images,
                         const uint16_t *const *seed_images, size_t count,
                         const texseg_texture_settings *settings, texseg_model **model) {
    txs_call call;
    txs_dataset dataset;
    txs_seeds seeds;
    txs_learned learned;
    if (model)
        *model = NULL;
    if (!txs_begin(&call, context))
        return txs_end(&call);
    call.progress = TXS_WHOLE_CALL;
    if (TXS_REQUIRE(&call, model, "model is NULL") &&
        txs_open_dataset(&call, images, count, settings, &dataset) &&
        txs_open_seeds(&call, &dataset, seed_images, &seeds) &&
        txs_fit(&call, &dataset, &seeds, &learned, NULL) && txs_report_end(&call))
        txs_pack_model(&call, &learned.model, model);
    return txs_end(&call);
}
