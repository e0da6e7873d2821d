/* Labels an image by a saved model, with the model's own preprocessing. */
#include "classify/outliers.h"
#include "pipeline/stages.h"
#include "refine/confidence.h"

/* Where each stage ends, as a share of a typical call's time, for progress reports. */
#define EXTRACTED 0.5
#define LABELLED 0.9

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

static bool check_seeds(txs_call *call, const texseg_model_info *info, const txs_source *source,
                        const uint16_t *seeds) {
    int unknown =
        seeds ? txs_find_unknown_seed(call, source, seeds, info->ids, info->n_classes) : 0;
    return TXS_REQUIRE(
        call, !unknown,
        "seeds holds the id %d, which is not among the model's classes; to add a class, fit again",
        unknown);
}

static bool reject_unknown(txs_call *call, const txs_model *model, const txs_features *features,
                           const txs_label_map *classes, const texseg_outputs *outputs) {
    txs_cells outliers;
    return txs_find_outliers(call, &model->gaussians, features, classes, &outliers) &&
           txs_reject_outliers(call, features, outliers, outputs->labels, outputs->confidence);
}

static bool label_by_regions(txs_call *call, const txs_model *model, txs_features *features,
                             bool reject, const texseg_outputs *outputs) {
    txs_label_map classes;
    txs_labelling labelling;
    if (!txs_new_labelling(call, features->source, outputs, &labelling) ||
        !txs_label_regions(call, model, features, NULL, NULL, &classes, &labelling))
        return false;
    txs_set_progress(call, TXS_WHOLE_CALL, LABELLED, 1.0);
    txs_copy_labelling(features->source, &labelling, outputs);
    if (reject && !reject_unknown(call, model, features, &classes, outputs))
        return false;
    txs_free_features(call, features);
    return txs_write_probabilities(call, model, features, &labelling, model->ids, outputs);
}

static bool label_by_both(txs_call *call, const txs_model *model, txs_features *features,
                          bool reject, const texseg_outputs *outputs) {
    if (!txs_label_pixels(call, model, features, !reject, NULL, outputs))
        return false;
    txs_set_progress(call, TXS_WHOLE_CALL, LABELLED, 1.0);
    txs_cells probabilities;
    txs_label_map classes;
    return !reject || (txs_classify_cells(call, &model->classifier, features, model->smoothness,
                                          (txs_priors){NULL, NULL}, &probabilities) &&
                       txs_arg_max(call, &probabilities, model->classifier.classes, &classes) &&
                       reject_unknown(call, model, features, &classes, outputs));
}

static bool predict(txs_call *call, const texseg_model *packed, const texseg_image *image,
                    const uint16_t *seeds, const texseg_predict_settings *settings,
                    const texseg_outputs *outputs) {
    txs_model model;
    txs_source source;
    if (!txs_unpack_model(call, packed, &model) || !txs_open_source(call, image, &source) ||
        !adopt_scales(call, &model, settings, &source) ||
        !check_seeds(call, &packed->info, &source, seeds))
        return false;

    txs_set_progress(call, TXS_WHOLE_CALL, 0.0, EXTRACTED);
    bool both = model.pixels.inputs > 0;
    txs_features features;
    if (!txs_extract_features(call, &source, &model.preprocessing, both, &features))
        return false;

    txs_set_progress(call, TXS_WHOLE_CALL, EXTRACTED, LABELLED);
    txs_constraints constraints = {seeds, settings->min_size ? settings->min_size : model.min_size,
                                   .four_connected = model.four_connected};
    return (both ? label_by_both : label_by_regions)(call, &model, &features,
                                                     settings->reject_unknown, outputs) &&
           txs_apply_constraints(call, &source, constraints, outputs->labels,
                                 outputs->confidence) &&
           txs_report_end(call);
}

texseg_status texseg_predict_into(texseg_context *context, const texseg_model *model,
                                  const texseg_image *image, const uint16_t *seeds,
                                  const texseg_predict_settings *given_settings,
                                  const texseg_outputs *given_outputs) {
    txs_call call;
    texseg_predict_settings settings = defaults;
    texseg_outputs outputs;
    if (txs_begin(&call, context) &&
        txs_read_settings(&call, given_settings, &settings, sizeof settings) &&
        txs_read_outputs(&call, given_outputs, &outputs))
        predict(&call, model, image, seeds, &settings, &outputs);
    return txs_end(&call);
}

texseg_status texseg_predict(texseg_context *context, const texseg_model *model,
                             const texseg_image *image, const texseg_predict_settings *settings,
                             uint16_t *labels, float *confidence) {
    texseg_outputs outputs = {.size = sizeof outputs, .labels = labels, .confidence = confidence};
    return texseg_predict_into(context, model, image, NULL, settings, &outputs);
}
