/* From features to a classifier, by way of training labels on cells.
 *
 * Without seeds, the labels are the regions that discover.c found. With seeds, each image's
 * seeded cells are the labels. They also grow into the regions that they lie in, so that even one
 * seeded pixel gives a good sample, though the grown cells weigh less.
 *
 * Cost: linear in the cells. Training takes a bounded sample of them.
 */
#include "classify/augment.h"
#include "discover/growth.h"
#include "pipeline/stages.h"

/* Rows of the training set, for one image and for several. Seeds get as many again for grown cells.
 */
enum { BUDGET_OF_ONE = 1536, BUDGET_OF_SEVERAL = 16384 };
/* Marks of the pixel classifier. */
enum { MARKS_FOR_THIS_IMAGE = 1024, MARKS_FOR_OTHER_IMAGES = 16384 };

#define SAMPLED_FOR_OTHERS 0.8 /* of the time to learn pixels; training takes the rest */
#define LABELS_SHARE 0.85      /* of the time, for progress reports; training takes the rest */

bool txs_open_seeds(txs_call *call, const txs_dataset *dataset, const uint16_t *const *images,
                    txs_seeds *seeds) {
    *seeds = (txs_seeds){0};
    for (size_t i = 0; images && i < dataset->count; i++)
        seeds->images = images[i] ? images : seeds->images;
    const texseg_texture_settings *s = &dataset->settings;
    const txs_source *first = dataset->sources;
    if (!seeds->images)
        return TXS_REQUIRE(
            call, s->n_classes < 2 || dataset->count > 1 || !first->constant || !first->valid_count,
            "n_classes is %zu, but all the pixels that count are equal", s->n_classes);
    if (!txs_list_seed_ids(call, dataset->sources, images, dataset->count, &seeds->ids))
        return false;
    size_t count = seeds->ids.count;
    return TXS_REQUIRE(call, !s->n_classes || s->n_classes == count,
                       "n_classes is %zu, but seeds marks %zu classes", s->n_classes, count) &&
           TXS_REQUIRE(call, !s->max_classes || s->max_classes >= count,
                       "max_classes is %zu, but seeds marks %zu classes", s->max_classes, count);
}

static size_t budget(const txs_dataset *dataset) {
    return dataset->count > 1 ? BUDGET_OF_SEVERAL : BUDGET_OF_ONE;
}

/* Gives image i its share of a pass over the images, which spans `from` to `to` of `whole`. */
static void set_image_progress(txs_call *call, const txs_dataset *dataset, size_t i,
                               txs_progress whole, double from, double to) {
    double each = (to - from) / (double)dataset->count;
    txs_set_progress(call, whole, from + each * (double)i, from + each * (double)(i + 1));
}

/* ---- Without seeds ---- */

static bool is_drawn(const txs_seeds *found, size_t image) {
    txs_span windows = txs_windows_of(found->atlas, image);
    return windows.begin < windows.end || image == found->filled_image;
}

static bool label_cells(txs_call *call, const txs_dataset *dataset, const txs_seeds *found,
                        size_t image, const txs_features *features, txs_label_map *classes) {
    if (!txs_copy_classes(call, found->atlas, &found->regions, image, &features->cells, classes))
        return false;
    if (found->filled_image != SIZE_MAX)
        txs_label_fill(dataset, image, (uint32_t)++classes->count, classes->labels);
    if (dataset->hooks.on_classes) {
        dataset->hooks.on_classes(dataset->hooks.user, classes);
        txs_renumber(call, classes, NULL);
    }
    return txs_ok(call);
}

static bool draw_found(txs_call *call, const txs_features *features, const txs_label_map *classes,
                       txs_learned *learned) {
    txs_draw_cells(features, classes, INFINITY, &learned->training_set);
    return txs_draw_patches(call, features, classes, &learned->patches);
}

static bool sample_one_image(txs_call *call, const txs_dataset *dataset,
                             const txs_features *features, const txs_seeds *found,
                             txs_learned *learned) {
    txs_label_map *classes = &learned->classes;
    if (!label_cells(call, dataset, found, 0, features, classes))
        return false;
    size_t labelled = 0;
    for (size_t cell = 0; cell < txs_cell_count(&features->cells); cell++)
        labelled += classes->labels[cell] > 0;
    learned->settled = labelled == txs_count_valid_cells(&features->cells) &&
                       txs_merges_in_detail(txs_count_valid_cells(&found->atlas->cells));
    return txs_new_training_set(call, features->preprocessing->channels, classes->count, 1,
                                budget(dataset), &learned->training_set) &&
           draw_found(call, features, classes, learned);
}

static bool sample_several_images(txs_call *call, const txs_dataset *dataset,
                                  const txs_seeds *found, txs_learned *learned) {
    const txs_preprocessing *preprocessing = &dataset->blank.preprocessing;
    size_t draws = 0, classes = found->regions.count + (found->filled_image != SIZE_MAX);
    for (size_t i = 0; i < dataset->count; i++)
        draws += is_drawn(found, i);
    learned->patches.images = draws;
    if (!txs_new_training_set(call, preprocessing->channels, classes, draws, budget(dataset),
                              &learned->training_set))
        return false;
    txs_progress whole = call->progress;
    for (size_t i = 0, mark = txs_mark(call); i < dataset->count; i++, txs_release(call, mark)) {
        set_image_progress(call, dataset, i, whole, 0.0, 1.0);
        txs_features features;
        txs_label_map cells;
        if (is_drawn(found, i) &&
            (!txs_extract_features(call, &dataset->sources[i], preprocessing, false, &features) ||
             !label_cells(call, dataset, found, i, &features, &cells) ||
             !draw_found(call, &features, &cells, learned)))
            return false;
    }
    return true;
}

/* ---- With seeds ---- */

static bool grow_seeds(txs_call *call, const txs_dataset *dataset, const txs_features *features,
                       size_t n_classes, txs_learned *learned) {
    txs_merge_settings settings = txs_plan_merging(dataset);
    settings.max_classes = TXS_MAX_REGIONS;
    settings.seed_classes = n_classes;
    return txs_grow_seeds(call, &features->normalised, features->preprocessing->channels,
                          learned->seed_labels.cells, &settings, &learned->classes);
}

/* Makes up to two draws from one image: of the seeded cells, and of those that they grew into. */
static bool sample_seeded_image(txs_call *call, const txs_dataset *dataset,
                                const txs_features *features, const uint16_t *seeds,
                                const txs_seed_ids *ids, bool grow, txs_learned *learned) {
    const txs_cells *cells = &features->cells;
    txs_seed_labels *seeded = &learned->seed_labels;
    learned->classes = (txs_label_map){cells->height, cells->width, ids->count,
                                       .labels = TXS_NEW(call, uint32_t, txs_cell_count(cells))};
    if (!txs_label_seeded_cells(call, features->source, txs_cell_side(features->preprocessing),
                                seeds, ids, seeded))
        return false;
    for (size_t cell = 0; cell < txs_cell_count(cells); cell++)
        learned->classes.labels[cell] = seeded->cells[cell];
    txs_draw_cells(features, &learned->classes, INFINITY, &learned->training_set);
    for (uint32_t label = 1; label <= ids->count; label++)
        if (seeded->outnumbered[label])
            txs_take_cell(features, seeded->outnumbered[label] - 1, label, 1.0f, 1.0f,
                          &learned->training_set);

    /* Seeds that cover half the cells need no growing, and fine structure or phases have no regions
     * to grow into. */
    if (!seeded->marked || learned->pixel_fit.fine || !grow ||
        2 * seeded->marked > txs_count_valid_cells(cells))
        return true;
    if (grow_seeds(call, dataset, features, ids->count, learned))
        txs_draw_cells(features, &learned->classes, TXS_GROWN_WEIGHT, &learned->training_set);
    return txs_ok(call);
}

/* What a model for other images samples beside the cells, while it has each image's features. */
typedef struct more_samples {
    txs_pixel_samples pixels;
    txs_augmentation augmentation;
} more_samples;

static bool sample_image(txs_call *call, const txs_dataset *dataset, const txs_features *features,
                         const txs_seeds *seeds, size_t i, more_samples *more,
                         txs_learned *learned) {
    return sample_seeded_image(call, dataset, features, seeds->images[i], &seeds->ids,
                               !seeds->atlas, learned) &&
           txs_draw_patches(call, features, &learned->classes, &learned->patches) &&
           (!more ||
            (txs_sample_pixels(call, features, i, seeds->images[i], &seeds->ids, &more->pixels) &&
             txs_augment_image(call, features, i, learned->seed_labels.cells, &learned->classes,
                               &more->pixels, &more->augmentation)));
}

static bool sample_seeded(txs_call *call, const txs_dataset *dataset, const txs_features *given,
                          const txs_seeds *seeds, more_samples *more, txs_learned *learned) {
    const txs_preprocessing *preprocessing = &dataset->blank.preprocessing;
    if (!txs_new_training_set(call, preprocessing->channels, seeds->ids.count, 2 * dataset->count,
                              2 * budget(dataset), &learned->training_set))
        return false;
    if (given)
        return sample_image(call, dataset, given, seeds, 0, more, learned);
    txs_progress whole = call->progress;
    for (size_t i = 0, mark = txs_mark(call); i < dataset->count; i++, txs_release(call, mark)) {
        set_image_progress(call, dataset, i, whole, 0.0, 1.0);
        txs_features features;
        if (seeds->images[i] && (!txs_extract_features(call, &dataset->sources[i], preprocessing,
                                                       more != NULL, &features) ||
                                 !sample_image(call, dataset, &features, seeds, i, more, learned)))
            return false;
    }
    /* Those of the last image have been freed. */
    learned->seed_labels.cells = NULL;
    learned->classes.labels = NULL;
    return true;
}

static bool draw_marks(txs_call *call, const txs_dataset *dataset, const txs_seeds *seeds,
                       size_t count, txs_learned *learned, txs_pixel_samples *samples) {
    return txs_draw_marks(call, dataset->sources, seeds->images, dataset->count, &seeds->ids, count,
                          &learned->marks) &&
           txs_new_pixel_samples(call, &dataset->blank.preprocessing, &learned->marks,
                                 dataset->count, samples);
}

static bool train_pixels(txs_call *call, const txs_dataset *dataset, txs_pixel_samples *samples,
                         bool for_others, txs_learned *learned) {
    txs_pixel_fit *fit = &learned->pixel_fit;
    if (!txs_train_pixel_classifier(call, &dataset->blank.preprocessing, dataset->count, samples,
                                    for_others, fit))
        return false;
    learned->model.pixels = fit->classifier;
    learned->model.skips_borders = fit->fine;
    learned->model.withstands = fit->withstands;
    learned->model.validation = fit->validation;
    return true;
}

/* Both of these train the pixel classifier, and fill the region classifier's training set. For a
 * marked image the pixels go first, since they may show that seeds need not be grown. */
static bool learn_marked_image(txs_call *call, const txs_dataset *dataset,
                               const txs_features *features, const txs_seeds *seeds,
                               txs_learned *learned) {
    txs_pixel_samples samples;
    txs_progress whole = call->progress;
    txs_set_progress(call, whole, 0.0, 0.0);
    if (!draw_marks(call, dataset, seeds, MARKS_FOR_THIS_IMAGE, learned, &samples) ||
        !txs_sample_pixels(call, features, 0, seeds->images[0], &seeds->ids, &samples))
        return false;
    txs_set_progress(call, whole, 0.0, 0.5);
    if (!train_pixels(call, dataset, &samples, false, learned))
        return false;
    txs_set_progress(call, whole, 0.5, 1.0);
    return sample_seeded(call, dataset, features, seeds, NULL, learned);
}

static bool learn_for_others(txs_call *call, const txs_dataset *dataset,
                             const txs_features *features, const txs_seeds *seeds,
                             txs_learned *learned) {
    const txs_preprocessing *preprocessing = &dataset->blank.preprocessing;
    more_samples more = {0};
    txs_progress whole = call->progress;
    txs_set_progress(call, whole, 0.0, SAMPLED_FOR_OTHERS);
    if (!draw_marks(call, dataset, seeds, MARKS_FOR_OTHER_IMAGES, learned, &more.pixels) ||
        (!dataset->for_itself &&
         !txs_plan_augmentation(call, dataset->sources, dataset->count, preprocessing, &more.pixels,
                                &more.augmentation)) ||
        !sample_seeded(call, dataset, features, seeds, &more, learned))
        return false;
    txs_set_progress(call, whole, SAMPLED_FOR_OTHERS, 1.0);
    if (!train_pixels(call, dataset, &more.pixels, true, learned))
        return false;
    txs_set_progress(call, whole, 1.0, 1.0);
    return txs_add_copied_cells(call, &more.augmentation, learned->pixel_fit.withstands,
                                preprocessing->channels, &learned->training_set);
}

bool txs_learn(txs_call *call, const txs_dataset *dataset, const txs_features *features,
               const txs_seeds *seeds, txs_purpose purpose, txs_learned *learned) {
    *learned = (txs_learned){.model = dataset->blank};
    txs_model *model = &learned->model;
    txs_progress whole = call->progress;
    txs_set_progress(call, whole, 0.0, LABELS_SHARE);
    bool for_others = purpose == TXS_FOR_OTHER_IMAGES;
    if (purpose != TXS_FOR_LABELS)
        learned->patches = txs_plan_patches(dataset->count, !for_others);
    if (!(txs_needs_pixels(seeds) ? (for_others ? learn_for_others : learn_marked_image)(
                                        call, dataset, features, seeds, learned)
          : seeds->images         ? sample_seeded(call, dataset, features, seeds, NULL, learned)
          : features              ? sample_one_image(call, dataset, features, seeds, learned)
                                  : sample_several_images(call, dataset, seeds, learned)) ||
        !txs_learn_familiar(call, &learned->patches, &model->familiar) ||
        !txs_fit_class_gaussians(call, &learned->training_set, &model->gaussians))
        return false;
    for (uint16_t label = 1; label <= model->gaussians.count; label++)
        model->ids[label] = seeds->images ? seeds->ids.ids[label] : label;

    txs_set_progress(call, whole, LABELS_SHARE, LABELS_SHARE);
    txs_extra_images images = txs_extra_images_of(dataset);
    if (txs_has_extra(&dataset->extra) && (purpose != TXS_FOR_LABELS || txs_needs_pixels(seeds)) &&
        !txs_learn_expert(call, &images, seeds->images, &seeds->ids, &learned->pixel_fit,
                          for_others, &model->expert))
        return false;

    txs_set_progress(call, whole, LABELS_SHARE, 1.0);
    if (seeds->images)
        txs_augment_context(&learned->training_set);
    if (learned->settled && purpose == TXS_FOR_LABELS)
        return txs_ok(call);
    /* LDA is enough for classes that are settled, where cells have little say, and on a marked
     * image that the pixel classifier labels too. */
    bool mlp =
        for_others ? !learned->pixel_fit.fine : !learned->settled && !txs_needs_pixels(seeds);
    return txs_train_region_classifier(call, &learned->training_set, mlp, &model->classifier);
}
