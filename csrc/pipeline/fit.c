/* From one image or several to a model. */
#include "pipeline/stages.h"

#define EXTRACTED                                                                                  \
    0.6 /* the share of the time that one image's features take, for progress reports */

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

static bool fit(txs_call *call, const txs_dataset *dataset, const txs_seeds *seeds,
                texseg_model **model) {
    size_t valid = 0;
    for (size_t i = 0; i < dataset->count; i++)
        valid += dataset->sources[i].valid_count;
    if (!TXS_REQUIRE(call, valid, "there is nothing to fit: every pixel is masked"))
        return false;

    bool alone = dataset->count == 1;
    txs_features features;
    txs_set_progress(call, TXS_WHOLE_CALL, 0.0, EXTRACTED);
    if (alone &&
        !txs_extract_features(call, dataset->sources, &dataset->blank.preprocessing, &features))
        return false;

    txs_learned learned;
    txs_set_progress(call, TXS_WHOLE_CALL, alone ? EXTRACTED : 0.0, 1.0);
    if (!txs_learn(call, dataset, alone ? &features : NULL, seeds, TXS_MLP, &learned))
        return false;
    if (!seeds->images)
        number_by_area(&learned.training_set, learned.model.ids);
    return txs_report_end(call) && txs_pack_model(call, &learned.model, model);
}

texseg_status texseg_fit(texseg_context *context, const texseg_image *images,
                         const uint16_t *const *seed_images, size_t count,
                         const texseg_texture_settings *settings, texseg_model **model) {
    txs_call call;
    txs_dataset dataset;
    txs_seeds seeds;
    if (model)
        *model = NULL;
    if (txs_begin(&call, context) && TXS_REQUIRE(&call, model, "model is NULL") &&
        txs_open_dataset(&call, images, count, settings, &dataset) &&
        txs_open_seeds(&call, &dataset, seed_images, &seeds))
        fit(&call, &dataset, &seeds, model);
    return txs_end(&call);
}
