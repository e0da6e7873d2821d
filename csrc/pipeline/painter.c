/* A painter: a dataset of one image and its features, kept from call to call. It takes over the
 * memory of the call that made it. */
#include "image/repack.h"
#include "pipeline/stages.h"

struct texseg_painter {
    txs_arena arena; /* holds this struct too */
    txs_dataset dataset;
    txs_features features;
};

static texseg_painter *create(txs_call *call, const texseg_image *image,
                              const texseg_texture_settings *settings) {
    texseg_painter *painter = TXS_NEW(call, texseg_painter, 1);
    txs_set_progress(call, TXS_WHOLE_CALL, 0.0, 1.0);
    if (!painter || !txs_open_dataset(call, image, 1, settings, &painter->dataset) ||
        !txs_copy_samples(call, &painter->dataset.sources->image) ||
        !txs_extract_features(call, painter->dataset.sources, &painter->dataset.blank.preprocessing,
                              true, &painter->features) ||
        !txs_report_end(call))
        return NULL;
    /* The source has noted which pixels count, and nothing may point to the caller's memory. */
    painter->dataset.sources->image.mask = NULL;
    painter->dataset.content->image = painter->dataset.sources->image;
    painter->arena = txs_detach_memory(call);
    return painter;
}

texseg_status texseg_painter_create(texseg_context *context, const texseg_image *image,
                                    const texseg_texture_settings *settings,
                                    texseg_painter **painter) {
    txs_call call;
    if (painter)
        *painter = NULL;
    if (txs_begin(&call, context) &&
        TXS_REQUIRE(&call, image && painter, "image or painter is NULL"))
        *painter = create(&call, image, settings);
    return txs_end(&call);
}

texseg_status texseg_painter_update(texseg_context *context, const texseg_painter *painter,
                                    const uint16_t *seeds, const texseg_outputs *given,
                                    texseg_model **model) {
    txs_call call;
    texseg_outputs outputs;
    if (model)
        *model = NULL;
    if (txs_begin(&call, context) && TXS_REQUIRE(&call, painter, "painter is NULL") &&
        txs_read_outputs(&call, given, &outputs)) {
        txs_limit_workers(&call, txs_sample_count(&painter->dataset.sources->image));
        txs_segment(&call, &painter->dataset, &painter->features, seeds, &outputs, model);
    }
    return txs_end(&call);
}

void texseg_painter_destroy(texseg_painter *painter) {
    if (painter)
        txs_free_arena(painter->arena);
}
