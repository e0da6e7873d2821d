/* Without seeds, the classes are found on all the images together. With seeds, each image's marks
 * first grow into the regions that they lie in, so that even one marked pixel gives a good sample;
 * the marked cells themselves weigh the most.
 *
 * Cost: linear in the pixels. One image is described at a time.
 */
#include "pipeline/learn.h"

enum { QUICK_BUDGET = 1536, BUDGET_OF_SEVERAL = 16384 };

/* The cells of a doubled image hold so few pixels that chance makes them differ more, and the more
 * so where there are only about this many. */
#define FEW_CELLS 110.0f
#define GROWN_WEIGHT 20.0f /* of all that a class grew into, in marked cells */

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

static bool check_count(txs_call *call, const txs_fit_state *state) {
    const texseg_texture_settings *s = &state->settings;
    size_t marked = state->ids.count;
    if (state->seeds)
        return TXS_REQUIRE(call, !s->n_classes || s->n_classes == marked,
                           "n_classes is %zu, but seeds marks %zu classes", s->n_classes, marked) &&
               TXS_REQUIRE(call, !s->max_classes || s->max_classes >= marked,
                           "max_classes is %zu, but seeds marks %zu classes", s->max_classes,
                           marked);
    const txs_source *only = state->sources;
    return TXS_REQUIRE(
        call, s->n_classes < 2 || state->count > 1 || !only->constant || !only->valid_count,
        "n_classes is %zu, but all the pixels that count are equal", s->n_classes);
}

/* Integers span their type. Floats are taken to span 0 to 1 if their values suggest it. */
static void choose_range(const txs_fit_state *state, txs_model *model) {
    texseg_dtype dtype = model->dtype;
    model->value_low = state->settings.value_low;
    model->value_high = state->settings.value_high;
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

bool txs_start_fit(txs_call *call, const texseg_image *images, const uint16_t *const *seeds,
                   size_t count, const texseg_texture_settings *settings, txs_fit_state *state) {
    *state = (txs_fit_state){.settings = defaults, .count = count};
    if (!txs_read_settings(call, settings, &state->settings, sizeof defaults) ||
        !check_settings(call, &state->settings) ||
        !TXS_REQUIRE(call, images && count >= 1 && count <= TEXSEG_MAX_IMAGES,
                     "there must be 1 to %d images", TEXSEG_MAX_IMAGES))
        return false;
    txs_source *sources = state->sources = TXS_NEW(call, txs_source, count);
    size_t largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = txs_max(largest, txs_sample_count(&images[i]));
    txs_limit_workers(call, largest);
    for (size_t i = 0; i < count; i++) {
        if (!TXS_REQUIRE(call, images[i].bands == images->bands && images[i].dtype == images->dtype,
                         "image %zu differs from the first in its dtype or its number of bands",
                         i) ||
            !txs_open_source(call, &images[i], &sources[i]))
            return false;
        state->seeds = seeds && seeds[i] ? seeds : state->seeds;
    }
    txs_model *model = &state->model;
    *model = (txs_model){.dtype = images->dtype,
                         .smoothness = (float)state->settings.smoothness,
                         .min_size = state->settings.min_size,
                         .preprocessing.ignore_brightness = state->settings.ignore_brightness,
                         .borders = txs_border_network};
    if ((state->seeds && !txs_list_seed_ids(call, sources, seeds, count, &state->ids)) ||
        !check_count(call, state) ||
        !txs_choose_channels(call, sources, count, &model->preprocessing))
        return false;
    choose_range(state, model);
    return txs_choose_pyramid_level(call, sources, count, state->settings.scale,
                                    &model->preprocessing);
}

static size_t budget(const txs_fit_state *state) {
    return state->count > 1 ? BUDGET_OF_SEVERAL : QUICK_BUDGET;
}

/* One image's scene is kept. Those of several are made anew when needed, to bound the memory. */
static void forget_features(txs_call *call, const txs_fit_state *state, size_t mark) {
    if (state->count > 1)
        txs_release(call, mark);
}

static bool find_classes(txs_call *call, txs_fit_state *state) {
    const txs_preprocessing *preprocessing = &state->model.preprocessing;
    const texseg_texture_settings *s = &state->settings;
    txs_features *features = &state->features;
    txs_atlas atlas;
    txs_new_atlas(call, state->sources, state->count, preprocessing, false, &atlas);
    for (size_t i = 0, mark = txs_mark(call); i < state->count;
         i++, forget_features(call, state, mark))
        if (!txs_ok(call) ||
            !txs_extract_features(call, &state->sources[i], preprocessing, features) ||
            !txs_paste_cells(call, &features->normalised, NULL, i, &atlas))
            return false;
    size_t most = s->n_classes     ? s->n_classes
                  : s->max_classes ? s->max_classes
                                   : TEXSEG_MAX_CLASSES;
    txs_merge_settings merge_settings = {
        txs_max(s->n_classes, 1), most, .smoothness = state->model.smoothness,
        .merge_bias = preprocessing->pyramid_level < 0
                          ? 1.0f + FEW_CELLS / (float)txs_count_valid_cells(&atlas.cells)
                          : 0.0f};
    if (!txs_classify_atlas(call, preprocessing->channels, &merge_settings, &atlas) ||
        !txs_new_training_set(call, preprocessing->channels, atlas.classes.count, state->count,
                              budget(state), &state->training_set))
        return false;
    for (size_t i = 0, mark = txs_mark(call); i < state->count;
         i++, forget_features(call, state, mark)) {
        if ((state->count > 1 &&
             !txs_extract_features(call, &state->sources[i], preprocessing, features)) ||
            !txs_copy_classes_down(call, &atlas, i, &features->normalised,
                                   merge_settings.smoothness, &state->classes) ||
            !txs_add_context(call, features))
            return false;
        txs_draw_cells(features, &state->classes, INFINITY, &state->training_set);
    }
    return true;
}

/* Regions that no mark lies in, and that resemble none with a mark, are left at 0. */
static bool grow_seeds(txs_call *call, txs_fit_state *state, const txs_source *source) {
    const txs_preprocessing *preprocessing = &state->model.preprocessing;
    const txs_cells *normalised = &state->features.normalised;
    txs_atlas atlas;
    txs_merge_settings merge_settings = {1, TXS_MAX_REGIONS, state->ids.count,
                                         .smoothness = state->model.smoothness};
    if (!txs_new_atlas(call, source, 1, preprocessing, true, &atlas) ||
        !txs_paste_cells(call, normalised, state->seed_labels.cells, 0, &atlas) ||
        !txs_classify_atlas(call, preprocessing->channels, &merge_settings, &atlas) ||
        !txs_copy_classes_down(call, &atlas, 0, normalised, merge_settings.smoothness,
                               &state->classes))
        return false;
    for (size_t cell = 0; cell < txs_cell_count(normalised); cell++)
        state->classes.labels[cell] = atlas.classes.ids[state->classes.labels[cell]];
    state->classes.count = state->ids.count;
    return true;
}

static bool sample_seeds(txs_call *call, txs_fit_state *state, const txs_source *source,
                         const uint16_t *seeds) {
    txs_features *features = &state->features;
    txs_seed_labels *seed_labels = &state->seed_labels;
    if (!txs_extract_features(call, source, &state->model.preprocessing, features) ||
        !txs_add_context(call, features) ||
        !txs_label_seeded_cells(call, source, &state->model.preprocessing, seeds, &state->ids,
                                seed_labels))
        return false;
    size_t count = txs_cell_count(&features->cells);
    txs_label_map marked = {features->cells.height, features->cells.width, state->ids.count,
                            .labels = TXS_NEW(call, uint32_t, count)};
    if (!txs_ok(call))
        return false;
    for (size_t cell = 0; cell < count; cell++)
        marked.labels[cell] = seed_labels->cells[cell];
    txs_draw_cells(features, &marked, INFINITY, &state->training_set);
    for (uint32_t mark = 1; mark <= state->ids.count; mark++)
        if (seed_labels->outnumbered[mark])
            txs_take_cell(features, seed_labels->outnumbered[mark] - 1, mark, 1.0f, 1.0f,
                          &state->training_set);
    state->classes = marked;
    if (!seed_labels->marked || 2 * seed_labels->marked > txs_count_valid_cells(&features->cells) ||
        !grow_seeds(call, state, source))
        return txs_ok(call);
    txs_draw_cells(features, &state->classes, GROWN_WEIGHT, &state->training_set);
    return true;
}

bool txs_learn_classes(txs_call *call, txs_fit_state *state) {
    if (!state->seeds)
        return find_classes(call, state) &&
               txs_fit_class_gaussians(call, &state->training_set, &state->model.gaussians);
    txs_new_training_set(call, state->model.preprocessing.channels, state->ids.count,
                         2 * state->count, 2 * budget(state), &state->training_set);
    for (size_t i = 0, mark = txs_mark(call); i < state->count;
         i++, forget_features(call, state, mark))
        if (!txs_ok(call) ||
            (state->seeds[i] && !sample_seeds(call, state, &state->sources[i], state->seeds[i])))
            return false;
    if (!txs_fit_class_gaussians(call, &state->training_set, &state->model.gaussians))
        return false;
    txs_augment_context(&state->training_set);
    memcpy(state->model.gaussians.ids, state->ids.ids, (state->ids.count + 1) * sizeof(uint16_t));
    return true;
}
