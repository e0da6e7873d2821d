/* Labels an image by a saved model, with the model's own preprocessing. */
#include "classify/outliers.h"
#include "extra/inference.h"
#include "labels/corrections.h"
#include "novelty/evidence.h"
#include "novelty/map.h"
#include "pipeline/stages.h"
#include "refine/confidence.h"

/* Where each stage ends, as a share of a typical call's time, for progress reports. */
#define EXTRACTED 0.52
#define MEASURED 0.54
#define LABELLED 0.95
#define PREDICTED 0.95 /* of the whole call; the three above divide this part */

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
    size_t bands = model->preprocessing.bands - model->preprocessing.depth.channels;
    if (!TXS_REQUIRE(call, source->bands == bands,
                     "image has %zu bands, but the model was fitted to %zu", source->bands, bands))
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

bool txs_check_corrections(txs_call *call, const texseg_model_info *info, const txs_source *source,
                           const uint16_t *seeds) {
    int unknown =
        seeds ? txs_find_unknown_seed(call, source, seeds, info->ids, info->n_classes) : 0;
    return TXS_REQUIRE(
        call, !unknown,
        "seeds holds the id %d, which is not among the model's classes; to add a class, fit again",
        unknown);
}

bool txs_read_inner(txs_call *call, const texseg_predict_settings *s, const txs_source *source,
                    txs_rectangle *inner) {
    *inner = txs_whole(source);
    if (s->inner_y || s->inner_x || s->inner_height || s->inner_width)
        *inner = (txs_rectangle){{s->inner_y, s->inner_y + s->inner_height},
                                 {s->inner_x, s->inner_x + s->inner_width}};
    return TXS_REQUIRE(call,
                       inner->ys.begin <= inner->ys.end && inner->ys.end <= source->height &&
                           inner->xs.begin <= inner->xs.end && inner->xs.end <= source->width,
                       "the inner rectangle must lie within the image");
}

/* Allocates the cells' novelty or, for a model of format 1, their outliers. */
static bool map_unknown(txs_call *call, const txs_model *model, const txs_features *features,
                        const txs_label_map *classes, txs_cells *map) {
    return txs_has_familiar(model)
               ? txs_map_novelty(call, &model->familiar, features, classes, map)
               : txs_find_outliers(call, &model->gaussians, features, classes, map);
}

static bool label_by_regions(txs_call *call, const txs_model *model, txs_features *features,
                             const txs_labelling *cells, const texseg_outputs *outputs) {
    txs_labelling labelling;
    if (!txs_new_labelling(call, features->source, outputs, &labelling))
        return false;
    labelling.classes = cells->classes;
    labelling.probabilities = cells->probabilities;
    if (!txs_label_regions(call, model, features, NULL, NULL, &labelling))
        return false;
    txs_copy_labelling(features->source, &labelling, outputs);
    txs_free_features(call, features);
    return txs_write_probabilities(call, model, features, &labelling, model->ids, outputs);
}

static bool label_by_both(txs_call *call, const txs_model *model, txs_features *features,
                          const txs_label_map *classes, txs_rectangle inner,
                          const texseg_outputs *outputs) {
    if (txs_label_pixels(call, model, features, true, NULL, classes, outputs) && outputs->evidence)
        txs_add_doubt(features, outputs->confidence, inner, outputs->evidence);
    return txs_ok(call);
}

bool txs_prepare_prediction(txs_call *call, const txs_model *model,
                            const texseg_predict_settings *settings, txs_source *source,
                            texseg_extra_features *extra, texseg_outputs *outputs) {
    if (outputs->evidence)
        *outputs->evidence = (texseg_evidence){0};
    if (!txs_has_familiar(model))
        outputs->evidence = NULL;
    size_t needed = model->expert.n_features;
    return adopt_scales(call, model, settings, source) &&
           txs_read_extra(call, settings->extra_features, extra) &&
           TXS_REQUIRE(
               call, !needed || txs_has_extra(extra),
               "the model was fitted with %zu extra features; give the same as extra_features",
               needed) &&
           TXS_REQUIRE(call, needed || !txs_has_extra(extra),
                       "the model was fitted without extra features; to use some, fit it again") &&
           TXS_REQUIRE(call, !outputs->novelty || txs_has_familiar(model),
                       "a model of format 1 cannot measure novelty; fit it again");
}

bool txs_predict_source(txs_call *call, const txs_model *model, const txs_source *source,
                        txs_rectangle inner, bool reject, texseg_outputs outputs) {
    txs_progress whole = call->progress;
    txs_set_progress(call, whole, 0.0, EXTRACTED);
    bool both = txs_has_pixel_classifier(model);
    txs_features features;
    if (!txs_extract_features(call, source, &model->preprocessing, both, &features))
        return false;

    /* This comes before the labels, so that labelling can free the features. */
    txs_set_progress(call, whole, EXTRACTED, MEASURED);
    bool mapped = reject || outputs.novelty;
    txs_cells map = {0};
    txs_labelling cells = {0};
    if ((outputs.evidence && !txs_add_unfamiliarity(call, &model->familiar, model->withstands,
                                                    &features, inner, outputs.evidence)) ||
        !txs_classify_regions(call, model, &features, NULL, &cells) ||
        (mapped && !map_unknown(call, model, &features, &cells.classes, &map)))
        return false;

    txs_set_progress(call, whole, MEASURED, LABELLED);
    if (!outputs.confidence && both && outputs.evidence)
        outputs.confidence = TXS_NEW(call, float, source->height * source->width);
    if (!txs_ok(call) ||
        !(both ? label_by_both(call, model, &features, &cells.classes, inner, &outputs)
               : label_by_regions(call, model, &features, &cells, &outputs)))
        return false;

    txs_set_progress(call, whole, LABELLED, 1.0);
    txs_grid extra_map;
    if (mapped && !txs_map_extra_novelty(call, &model->expert, source, &extra_map))
        return false;
    if (mapped &&
        !(txs_has_familiar(model)
              ? txs_write_novelty(call, &features, &map, &extra_map, reject, &outputs)
              : txs_reject_outliers(call, &features, map, outputs.labels, outputs.confidence)))
        return false;
    if (outputs.evidence && outputs.novelty)
        txs_add_score(source, outputs.novelty, inner, outputs.evidence);
    return true;
}

static bool predict(txs_call *call, const texseg_model *packed, const texseg_image *image,
                    const uint16_t *seeds, const texseg_predict_settings *settings,
                    texseg_outputs *outputs) {
    txs_model model;
    txs_source source;
    txs_rectangle inner;
    texseg_extra_features extra;
    if (!txs_unpack_model(call, packed, &model) ||
        !TXS_REQUIRE(call, !model.for_volumes,
                     "the model was fitted to volumes, and cannot label a 2-D image") ||
        !txs_open_source(call, image, &source) ||
        !txs_prepare_prediction(call, &model, settings, &source, &extra, outputs) ||
        !txs_check_corrections(call, &packed->info, &source, seeds) ||
        !txs_read_inner(call, settings, &source, &inner) ||
        !txs_fetch_extra(call, &extra, 0, 0, model.expert.n_features, &source))
        return false;
    if (seeds && !outputs->confidence)
        outputs->confidence = TXS_NEW(call, float, source.height *source.width);
    txs_set_progress(call, TXS_WHOLE_CALL, 0.0, PREDICTED);
    if (!txs_predict_source(call, &model, &source, inner, settings->reject_unknown, *outputs))
        return false;

    txs_set_progress(call, TXS_WHOLE_CALL, PREDICTED, 1.0);
    if (seeds &&
        !txs_spread_corrections(call, &source, seeds, outputs->labels, outputs->confidence))
        return false;
    txs_constraints constraints = {seeds, settings->min_size ? settings->min_size : model.min_size,
                                   .four_connected = model.four_connected};
    return txs_apply_constraints(call, &source, constraints, outputs->labels,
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
        txs_read_predict_outputs(&call, given_outputs, &outputs))
        predict(&call, model, image, seeds, &settings, &outputs);
    return txs_end(&call);
}

texseg_status texseg_predict(texseg_context *context, const texseg_model *model,
                             const texseg_image *image, const texseg_predict_settings *settings,
                             uint16_t *labels, float *confidence) {
    texseg_outputs outputs = {.size = sizeof outputs, .labels = labels, .confidence = confidence};
    return texseg_predict_into(context, model, image, NULL, settings, &outputs);
}
