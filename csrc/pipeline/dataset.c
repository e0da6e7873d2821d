/* Checks images and settings, and chooses one preprocessing for all the images. */
#include "discover/fill.h"
#include "pipeline/stages.h"
#include "weights/weights.h"

static const texseg_texture_settings defaults = {.size = sizeof defaults, .smoothness = 1.0};

void texseg_texture_defaults(texseg_texture_settings *settings, size_t size) {
    txs_write_defaults(settings, size, &defaults, sizeof defaults);
}

static bool check_settings(txs_call *call, const texseg_texture_settings *s) {
    return TXS_REQUIRE(call,
                       s->n_classes <= TEXSEG_MAX_CLASSES && s->max_classes <= TEXSEG_MAX_CLASSES,
                       "n_classes and max_classes must be at most %d", TEXSEG_MAX_CLASSES) &&
           TXS_REQUIRE(call, !s->max_classes || s->n_classes <= s->max_classes,
                       "n_classes is %zu, but max_classes is %zu", s->n_classes, s->max_classes) &&
           TXS_REQUIRE(call, s->scale >= 0.0 && s->scale <= 1024.0,
                       "scale is %g; it must be 0 to 1024", s->scale) &&
           TXS_REQUIRE(call, s->smoothness >= 0.0 && s->smoothness <= 100.0,
                       "smoothness is %g; it must be 0 to 100", s->smoothness) &&
           TXS_REQUIRE(call,
                       isfinite(s->value_high - s->value_low) && s->value_low <= s->value_high,
                       "value_range must rise from one finite value to another");
}

/* Integers span their type. Floats are taken to span 0 to 1 if their values suggest it. */
static void choose_range(const texseg_texture_settings *settings, txs_model *model) {
    texseg_dtype dtype = model->dtype;
    model->value_low = settings->value_low;
    model->value_high = settings->value_high;
    if (model->value_low < model->value_high)
        return;
    if (dtype < TEXSEG_UINT32) {
        double values = dtype < TEXSEG_UINT16 ? 256.0 : 65536.0;
        model->value_low = dtype == TEXSEG_INT8 || dtype == TEXSEG_INT16 ? -values / 2.0 : 0.0;
        model->value_high = model->value_low + values - 1.0;
        return;
    }
    bool unit = dtype >= TEXSEG_FLOAT16;
    for (size_t band = 0; band < model->preprocessing.bands; band++) {
        const txs_scale *scale = &model->preprocessing.scales[band];
        unit &= scale->offset >= 0.0 && scale->offset <= 1.0 && scale->gain >= 1.0;
    }
    model->value_low = 0.0;
    model->value_high = unit;
}

bool txs_open_dataset(txs_call *call, const texseg_image *images, size_t count,
                      const texseg_texture_settings *given, txs_dataset *dataset) {
    *dataset = (txs_dataset){.settings = defaults,
                             .count = count,
                             .embedding_network = &txs_embedding_network,
                             .merge_network = &txs_merge_network,
                             .phase_network = &txs_phase_network};
    texseg_texture_settings *settings = &dataset->settings;
    if (!txs_read_settings(call, given, settings, sizeof defaults) ||
        !check_settings(call, settings) ||
        !txs_read_extra(call, settings->extra_features, &dataset->extra) ||
        !(dataset->sources = txs_open_sources(call, images, count)) ||
        !(dataset->content = txs_mask_fill(call, dataset->sources, count)))
        return false;
    txs_model *model = &dataset->blank;
    *model = (txs_model){.dtype = images->dtype,
                         .smoothness = (float)settings->smoothness,
                         .min_size = settings->min_size,
                         .preprocessing.ignore_brightness = settings->ignore_brightness,
                         .preprocessing.compress_outliers = true,
                         .borders = txs_border_network};
    if (!txs_choose_channels(call, dataset->content, count, &model->preprocessing))
        return false;
    for (size_t i = 0; i < count; i++)
        dataset->sources[i].scales = model->preprocessing.scales;
    choose_range(settings, model);
    if (!txs_choose_working_level(call, dataset->content, count, settings->scale,
                                  &model->preprocessing))
        return false;
    /* A copy, since a painter or a hierarchy outlives the call. */
    return count > 1 || (txs_fetch_extra(call, &dataset->extra, 0, 0, 0, dataset->sources) &&
                         txs_copy_extra(call, dataset->sources));
}
