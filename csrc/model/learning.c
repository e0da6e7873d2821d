/* Without seeds, the classes are found on all the images together. With seeds, each image's marks
 * first grow into the regions that they lie in, so that even one marked pixel gives a good sample;
 * the marked cells themselves weigh the most.
 *
 * Cost: linear in the pixels. One image is described at a time.
 */
#include "model/learning.h"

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

static bool check_count(txs_call *call, const txs_learning *learning) {
    const texseg_texture_settings *s = &learning->settings;
    size_t marked = learning->ids.count;
    if (learning->seeds)
        return TXS_REQUIRE(call, !s->n_classes || s->n_classes == marked,
                           "n_classes is %zu, but seeds marks %zu classes", s->n_classes, marked) &&
               TXS_REQUIRE(call, !s->max_classes || s->max_classes >= marked,
                           "max_classes is %zu, but seeds marks %zu classes", s->max_classes,
                           marked);
    const txs_source *only = learning->sources;
    return TXS_REQUIRE(
        call, s->n_classes < 2 || learning->count > 1 || !only->constant || !only->valid_count,
        "n_classes is %zu, but all the pixels that count are equal", s->n_classes);
}

/* Integers span their type. Floats are taken to span 0 to 1 if their values suggest it. */
static void choose_range(const txs_learning *learning, txs_model *model) {
    texseg_dtype dtype = model->dtype;
    model->value_low = learning->settings.value_low;
    model->value_high = learning->settings.value_high;
    if (model->value_low < model->value_high)
        return;
    if (dtype < TEXSEG_UINT32) {
        double values = dtype < TEXSEG_UINT16 ? 256.0 : 65536.0;
        model->value_low = dtype == TEXSEG_INT8 || dtype == TEXSEG_INT16 ? -values / 2.0 : 0.0;
        model->value_high = model->value_low + values - 1.0;
        return;
    }
    bool unit = dtype >= TEXSEG_FLOAT16;
    for (size_t band = 0; band < model->view.bands; band++) {
        const txs_scale *scale = &model->view.scales[band];
        unit &= scale->offset >= 0.0 && scale->offset <= 1.0 && scale->gain >= 1.0;
    }
    model->value_low = 0.0;
    model->value_high = unit;
}

bool txs_start_learning(txs_call *call, const texseg_image *images, const uint16_t *const *seeds,
                        size_t count, const texseg_texture_settings *settings,
                        txs_learning *learning) {
    *learning = (txs_learning){.settings = defaults, .count = count};
    if (!txs_read_settings(call, settings, &learning->settings, sizeof defaults) ||
        !check_settings(call, &learning->settings) ||
        !TXS_REQUIRE(call, images && count >= 1 && count <= TEXSEG_MAX_IMAGES,
                     "there must be 1 to %d images", TEXSEG_MAX_IMAGES))
        return false;
    txs_source *sources = learning->sources = TXS_NEW(call, txs_source, count);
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
        learning->seeds = seeds && seeds[i] ? seeds : learning->seeds;
    }
    txs_model *model = &learning->model;
    *model = (txs_model){.dtype = images->dtype,
                         .smoothness = (float)learning->settings.smoothness,
                         .min_size = learning->settings.min_size,
                         .view.ignore_light = learning->settings.ignore_brightness,
                         .borders = txs_border_network};
    if ((learning->seeds && !txs_list_seed_ids(call, sources, seeds, count, &learning->ids)) ||
        !check_count(call, learning) || !txs_choose_channels(call, sources, count, &model->view))
        return false;
    choose_range(learning, model);
    return txs_choose_level(call, sources, count, learning->settings.scale, &model->view);
}

static size_t budget(const txs_learning *learning) {
    return learning->count > 1 ? BUDGET_OF_SEVERAL : QUICK_BUDGET;
}

/* One image's scene is kept. Those of several are made anew when needed, to bound the memory. */
static void forget_scene(txs_call *call, const txs_learning *learning, size_t mark) {
    if (learning->count > 1)
        txs_release(call, mark);
}

static bool find_classes(txs_call *call, txs_learning *learning) {
    const txs_view *view = &learning->model.view;
    const texseg_texture_settings *s = &learning->settings;
    txs_scene *scene = &learning->scene;
    txs_canvas canvas;
    txs_new_canvas(call, learning->sources, learning->count, view, false, &canvas);
    for (size_t i = 0, mark = txs_mark(call); i < learning->count;
         i++, forget_scene(call, learning, mark))
        if (!txs_ok(call) || !txs_open_scene(call, &learning->sources[i], view, scene) ||
            !txs_paste_cells(call, &scene->seen, NULL, i, &canvas))
            return false;
    size_t most = s->n_classes     ? s->n_classes
                  : s->max_classes ? s->max_classes
                                   : TEXSEG_MAX_CLASSES;
    txs_merging merging = {
        txs_max(s->n_classes, 1), most, .smoothness = learning->model.smoothness,
        .leniency =
            view->level < 0 ? 1.0f + FEW_CELLS / (float)txs_count_cells(&canvas.cells) : 0.0f};
    if (!txs_classify_canvas(call, view->channels, &merging, &canvas) ||
        !txs_new_sample(call, view->channels, canvas.classes.count, learning->count,
                        budget(learning), &learning->sample))
        return false;
    for (size_t i = 0, mark = txs_mark(call); i < learning->count;
         i++, forget_scene(call, learning, mark)) {
        if ((learning->count > 1 && !txs_open_scene(call, &learning->sources[i], view, scene)) ||
            !txs_copy_classes_down(call, &canvas, i, &scene->seen, merging.smoothness,
                                   &learning->classes) ||
            !txs_blur_scene(call, scene))
            return false;
        txs_draw_cells(scene, &learning->classes, INFINITY, &learning->sample);
    }
    return true;
}

/* Regions that no mark lies in, and that resemble none with a mark, are left at 0. */
static bool grow_marks(txs_call *call, txs_learning *learning, const txs_source *source) {
    const txs_view *view = &learning->model.view;
    const txs_cells *seen = &learning->scene.seen;
    txs_canvas canvas;
    txs_merging merging = {1, TXS_MOST_REGIONS, learning->ids.count,
                           .smoothness = learning->model.smoothness};
    if (!txs_new_canvas(call, source, 1, view, true, &canvas) ||
        !txs_paste_cells(call, seen, learning->marks.cells, 0, &canvas) ||
        !txs_classify_canvas(call, view->channels, &merging, &canvas) ||
        !txs_copy_classes_down(call, &canvas, 0, seen, merging.smoothness, &learning->classes))
        return false;
    for (size_t cell = 0; cell < txs_cell_count(seen); cell++)
        learning->classes.labels[cell] = canvas.classes.ids[learning->classes.labels[cell]];
    learning->classes.count = learning->ids.count;
    return true;
}

static bool sample_marks(txs_call *call, txs_learning *learning, const txs_source *source,
                         const uint16_t *seeds) {
    txs_scene *scene = &learning->scene;
    txs_marks *marks = &learning->marks;
    if (!txs_open_scene(call, source, &learning->model.view, scene) ||
        !txs_blur_scene(call, scene) ||
        !txs_mark_cells(call, source, &learning->model.view, seeds, &learning->ids, marks))
        return false;
    size_t count = txs_cell_count(&scene->cells);
    txs_partition marked = {scene->cells.height, scene->cells.width, learning->ids.count,
                            .labels = TXS_NEW(call, uint32_t, count)};
    if (!txs_ok(call))
        return false;
    for (size_t cell = 0; cell < count; cell++)
        marked.labels[cell] = marks->cells[cell];
    txs_draw_cells(scene, &marked, INFINITY, &learning->sample);
    for (uint32_t mark = 1; mark <= learning->ids.count; mark++)
        if (marks->outnumbered[mark])
            txs_take_cell(scene, marks->outnumbered[mark] - 1, mark, 1.0f, 1.0f, &learning->sample);
    learning->classes = marked;
    if (!marks->marked || 2 * marks->marked > txs_count_cells(&scene->cells) ||
        !grow_marks(call, learning, source))
        return txs_ok(call);
    txs_draw_cells(scene, &learning->classes, GROWN_WEIGHT, &learning->sample);
    return true;
}

bool txs_learn_classes(txs_call *call, txs_learning *learning) {
    if (!learning->seeds)
        return find_classes(call, learning) &&
               txs_sample_looks(call, &learning->sample, &learning->model.looks);
    txs_new_sample(call, learning->model.view.channels, learning->ids.count, 2 * learning->count,
                   2 * budget(learning), &learning->sample);
    for (size_t i = 0, mark = txs_mark(call); i < learning->count;
         i++, forget_scene(call, learning, mark))
        if (!txs_ok(call) ||
            (learning->seeds[i] &&
             !sample_marks(call, learning, &learning->sources[i], learning->seeds[i])))
            return false;
    if (!txs_sample_looks(call, &learning->sample, &learning->model.looks))
        return false;
    txs_imagine_borders(&learning->sample);
    memcpy(learning->model.looks.ids, learning->ids.ids,
           (learning->ids.count + 1) * sizeof(uint16_t));
    return true;
}
