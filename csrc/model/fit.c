#include "model/learning.h"

/* Numbers found classes from 1 by their falling weight in the sample, which is their area. */
static void number_by_area(const txs_sample *sample, uint16_t *ids) {
    float areas[TEXSEG_MAX_CLASSES + 1] = {0};
    for (size_t i = 0; i < sample->count; i++)
        areas[sample->labels[i]] += sample->weights[i];
    for (size_t k = 1; k <= sample->classes; k++) {
        ids[k] = 1;
        for (size_t other = 1; other <= sample->classes; other++)
            ids[k] += areas[other] > areas[k] || (areas[other] == areas[k] && other < k);
    }
}

static bool fit(txs_call *call, txs_learning *learning, texseg_model **model) {
    size_t counting = 0;
    for (size_t i = 0; i < learning->count; i++)
        counting += learning->sources[i].valid_count;
    if (!TXS_REQUIRE(call, counting, "there is nothing to fit: every pixel is masked") ||
        !txs_learn_classes(call, learning))
        return false;
    if (!learning->seeds)
        number_by_area(&learning->sample, learning->model.looks.ids);
    return txs_train_classifier(call, &learning->sample, true, &learning->model.classifier) &&
           txs_pack_model(call, &learning->model, model);
}

texseg_status texseg_fit(texseg_context *context, const texseg_image *images,
                         const uint16_t *const *seeds, size_t count,
                         const texseg_texture_settings *settings, texseg_model **model) {
    txs_call call;
    txs_learning learning;
    if (model)
        *model = NULL;
    if (txs_begin(&call, context) && TXS_REQUIRE(&call, model, "model is NULL") &&
        txs_start_learning(&call, images, seeds, count, settings, &learning))
        fit(&call, &learning, model);
    return txs_end(&call);
}
