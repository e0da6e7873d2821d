/* The default method on one image. Without seeds, the cells keep the classes that were found. With
 * seeds, a classifier trained on the marks has its say beside the regions that grew from them. */
#include "labels/labels.h"
#include "labels/sieve.h"
#include "pipeline/learn.h"
#include "refine/pixels.h"

/* Gives a class its cells back. */
static void restore_class(const txs_fit_state *state, uint32_t label, uint16_t *labels) {
    const txs_source *source = state->sources;
    size_t side = txs_from_working(&state->model.preprocessing, TXS_CELL);
    for (size_t y = 0; y < source->height; y++) {
        const uint32_t *cells = state->classes.labels + y / side * state->classes.width;
        for (size_t x = 0; x < source->width; x++, labels++)
            *labels = *labels && cells[x / side] == label ? (uint16_t)label : *labels;
    }
}

/* Placing the borders may swallow a small class, which a given count does not allow. */
static bool keep_every_class(txs_call *call, const txs_fit_state *state, uint16_t *labels) {
    size_t areas[TEXSEG_MAX_CLASSES + 1], pixels = state->sources->height * state->sources->width;
    for (bool restored = true; restored;) {
        if (!txs_count_areas(call, labels, pixels, state->classes.count + 1, areas))
            return false;
        restored = false;
        for (uint32_t label = 1; label <= state->classes.count; label++)
            if (!areas[label]) {
                restore_class(state, label, labels);
                restored = true;
            }
    }
    return true;
}

/* In the model, a class that has lost all its pixels takes the id that they now have. */
static bool number_classes(txs_call *call, txs_fit_state *state, uint16_t *labels) {
    const txs_source *source = state->sources;
    uint16_t *ids = state->model.gaussians.ids;
    size_t count, side = txs_from_working(&state->model.preprocessing, TXS_CELL);
    if (!txs_number_by_area(call, labels, source->height * source->width, state->classes.count + 1,
                            ids, &count))
        return false;
    for (size_t y = 0; count < state->classes.count && y < source->height; y++) {
        const uint32_t *cells = state->classes.labels + y / side * state->classes.width;
        for (size_t x = 0; x < source->width; x++, labels++)
            if (*labels && !ids[cells[x / side]])
                ids[cells[x / side]] = *labels;
    }
    return true;
}

static bool segment(txs_call *call, txs_fit_state *state, const uint16_t *seeds, uint16_t *labels,
                    float *confidence, bool needs_classifier) {
    const txs_source *source = state->sources;
    txs_model *model = &state->model;
    if (!txs_learn_classes(call, state) ||
        (needs_classifier && !txs_train_region_classifier(call, &state->training_set, seeds != NULL,
                                                          &model->classifier)))
        return false;
    txs_priors priors = {seeds ? state->seed_labels.cells : NULL, state->classes.labels};
    float *probabilities = seeds || confidence
                               ? txs_classify_cells(call, &model->classifier, &state->features,
                                                    model->smoothness, priors)
                               : NULL;
    if (!txs_ok(call) ||
        (seeds && !txs_arg_max(call, &state->features.cells, probabilities, model->gaussians.count,
                               &state->classes)) ||
        !txs_label_pixels(call, source, model, &state->features, &state->classes, probabilities,
                          labels, confidence))
        return false;
    txs_free_features(call, &state->features);
    bool counted = !seeds && state->settings.n_classes;
    if (seeds)
        txs_impose_seeds(source, seeds, labels, confidence);
    return (!counted || keep_every_class(call, state, labels)) &&
           txs_sieve(call, labels, source->height, source->width, model->min_size, seeds, counted,
                     confidence) &&
           (seeds || number_classes(call, state, labels));
}

texseg_status texseg_segment(texseg_context *context, const texseg_image *image,
                             const uint16_t *seeds, const texseg_texture_settings *settings,
                             uint16_t *labels, float *confidence, texseg_model **model) {
    txs_call call;
    txs_fit_state state;
    if (model)
        *model = NULL;
    if (!txs_begin(&call, context) ||
        !TXS_REQUIRE(&call, image && labels, "image or labels is NULL") ||
        !txs_start_fit(&call, image, &seeds, 1, settings, &state))
        return txs_end(&call);
    if (!state.sources->valid_count) {
        memset(labels, 0, image->height * image->width * sizeof *labels);
        if (confidence)
            memset(confidence, 0, image->height * image->width * sizeof *confidence);
    } else if (segment(&call, &state, seeds, labels, confidence, seeds || confidence || model) &&
               model) {
        txs_pack_model(&call, &state.model, model);
    }
    return txs_end(&call);
}
