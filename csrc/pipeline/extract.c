/* An image's features as a value that the caller keeps. The set takes over its call's memory, so no
 * grid is copied. */
#include "pipeline/stages.h"

struct texseg_feature_set {
    txs_arena arena; /* holds this struct too */
    size_t n_grids;
    txs_grid grids[TXS_MAX_GRIDS];
};

static const char *const *name_features(txs_call *call, const txs_features *features, size_t grid) {
    size_t count = features->grids[grid].n_features;
    const char **names = TXS_NEW(call, const char *, count);
    char *text = TXS_NEW(call, char, count *TXS_NAME_SIZE);
    for (size_t f = 0; txs_ok(call) && f < count; f++, text += TXS_NAME_SIZE) {
        features->namers[grid](features->preprocessing, &features->grids[grid], f, text);
        names[f] = text;
    }
    return names;
}

static texseg_feature_set *extract(txs_call *call, const txs_dataset *dataset) {
    texseg_feature_set *set = TXS_NEW(call, texseg_feature_set, 1);
    txs_features features;
    txs_set_progress(call, TXS_WHOLE_CALL, 0.0, 1.0);
    if (!set || !txs_extract_features(call, dataset->sources, &dataset->blank.preprocessing, true,
                                      &features))
        return NULL;
    set->n_grids = features.n_grids;
    for (size_t i = 0; i < set->n_grids; i++) {
        set->grids[i] = features.grids[i];
        set->grids[i].names = name_features(call, &features, i);
    }
    if (!txs_report_end(call))
        return NULL;
    set->arena = txs_detach_memory(call);
    return set;
}

texseg_status texseg_extract_features(texseg_context *context, const texseg_image *image,
                                      const texseg_texture_settings *settings,
                                      texseg_feature_set **features) {
    txs_call call;
    txs_dataset dataset;
    if (features)
        *features = NULL;
    if (txs_begin(&call, context) &&
        TXS_REQUIRE(&call, image && features, "image or features is NULL") &&
        txs_open_dataset(&call, image, 1, settings, &dataset))
        *features = extract(&call, &dataset);
    return txs_end(&call);
}

const texseg_feature_grid *texseg_feature_set_grid(const texseg_feature_set *features,
                                                   size_t index) {
    return features && index < features->n_grids ? &features->grids[index] : NULL;
}

void texseg_feature_set_destroy(texseg_feature_set *features) {
    if (features)
        txs_free_arena(features->arena);
}
