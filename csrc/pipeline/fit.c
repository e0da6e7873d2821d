#include "pipeline/learn.h"

/* Numbers found classes from 1 by their falling weight in the sample, which is their area. */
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

static bool fit(txs_call *call, txs_fit_state *state, texseg_model **model) {
    size_t counting = 0;
    for (size_t i = 0; i < state->count; i++)
        counting += state->sources[i].valid_count;
    if (!TXS_REQUIRE(call, counting, "there is nothing to fit: every pixel is masked") ||
        !txs_learn_classes(call, state))
        return false;
    if (!state->seeds)
        number_by_area(&state->training_set, state->model.gaussians.ids);
    return txs_train_region_classifier(call, &state->training_set, true,
                                       &state->model.classifier) &&
           txs_pack_model(call, &state->model, model);
}

texseg_status texseg_fit(texseg_context *context, const texseg_image *images,
                         const uint16_t *const *seeds, size_t count,
                         const texseg_texture_settings *settings, texseg_model **model) {
    txs_call call;
    txs_fit_state state;
    if (model)
        *model = NULL;
    if (txs_begin(&call, context) && TXS_REQUIRE(&call, model, "model is NULL") &&
        txs_start_fit(&call, images, seeds, count, settings, &state))
        fit(&call, &state, model);
    return txs_end(&call);
}
