/* Labels an image by a model: cells, their classes, then borders. Every step is local and uses the
 * model's scaling. Cost: linear in the pixels. */
#include "labels/sieve.h"
#include "refine/pixels.h"

static const texseg_predict_settings defaults = {.size = sizeof defaults};

void texseg_predict_defaults(texseg_predict_settings *settings, size_t size) {
    txs_write_defaults(settings, size, &defaults, sizeof defaults);
}

/* Gives the source the model's scales, carried over to the image's range of values if it has one.
 */
static bool adopt_scales(txs_call *call, const txs_model *model,
                         const texseg_predict_settings *settings, txs_source *source) {
    static const char *const names[TXS_DTYPES] = {"uint8",   "int8",    "uint16", "int16",
                                                  "uint32",  "int32",   "uint64", "int64",
                                                  "float16", "float32", "float64"};
    if (!TXS_REQUIRE(call, source->bands == model->preprocessing.bands,
                     "image has %zu bands, but the model was fitted to %zu", source->bands,
                     model->preprocessing.bands))
        return false;
    source->scales = model->preprocessing.scales;
    double span = settings->value_high - settings->value_low;
    if (settings->value_low == 0.0 && settings->value_high == 0.0)
        return TXS_REQUIRE(
            call, source->image.dtype == model->dtype,
            "image is %s, but the model was fitted to %s; convert it, or give value_range "
            "to say which of its values are black and white",
            names[source->image.dtype], names[model->dtype]);
    if (!TXS_REQUIRE(call, isfinite(span) && span > 0.0,
                     "value_range must rise from one finite value to another") ||
        !TXS_REQUIRE(
            call, model->value_low < model->value_high,
            "value_range is given, but the range of the model's own %s images is not known; "
            "give value_range when fitting too",
            names[model->dtype]))
        return false;
    txs_source fitted = *source;
    fitted.image.dtype = model->dtype;
    double ratio = (model->value_high - model->value_low) / span;
    for (size_t band = 0; band < source->bands; band++) {
        double offset = settings->value_low +
                        (txs_original_value(&fitted, band, 0.0) - model->value_low) / ratio;
        source->scales[band] = (txs_scale){offset, source->scales[band].gain * ratio, 0};
    }
    return true;
}

static bool predict(txs_call *call, const texseg_model *packed, const texseg_image *image,
                    const texseg_predict_settings *settings, uint16_t *labels, float *confidence) {
    txs_model model;
    txs_source source;
    txs_features features;
    txs_label_map classes;
    if (!txs_unpack_model(call, packed, &model) || !txs_open_source(call, image, &source) ||
        !adopt_scales(call, &model, settings, &source) ||
        !txs_extract_features(call, &source, &model.preprocessing, &features) ||
        !txs_add_context(call, &features))
        return false;
    float *probabilities = txs_classify_cells(call, &model.classifier, &features, model.smoothness,
                                              (txs_priors){NULL, NULL});
    uint64_t min_size = settings->min_size ? settings->min_size : model.min_size;
    return txs_arg_max(call, &features.cells, probabilities, model.gaussians.count, &classes) &&
           txs_label_pixels(call, &source, &model, &features, &classes, probabilities, labels,
                            confidence) &&
           (!settings->reject_unknown ||
            txs_reject_unknown(call, &source, &model, &features, &classes, labels, confidence)) &&
           txs_sieve(call, labels, source.height, source.width, min_size, NULL, false, confidence);
}

texseg_status texseg_predict(texseg_context *context, const texseg_model *model,
                             const texseg_image *image, const texseg_predict_settings *given,
                             uint16_t *labels, float *confidence) {
    txs_call call;
    texseg_predict_settings settings = defaults;
    if (txs_begin(&call, context) && txs_read_settings(&call, given, &settings, sizeof settings) &&
        TXS_REQUIRE(&call, labels, "labels is NULL"))
        predict(&call, model, image, &settings, labels, confidence);
    return txs_end(&call);
}
