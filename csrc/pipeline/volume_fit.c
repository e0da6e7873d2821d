/* From volumes to a model. Their marked slices, or else an even sample, are a dataset of images. */
#include "pipeline/volumes.h"

/* Where the stages end, as shares of the time, for progress reports. */
#define CHOSEN 0.15
#define LEARNED 0.85

/* Bounds on the slices to learn from, and on their pixels, between which their number is set. */
enum { MIN_MARKED = 32, MAX_MARKED = 1024, MARKED_PIXELS = 1 << 26 };
enum { MIN_UNMARKED = 8, MAX_UNMARKED = 16, UNMARKED_PIXELS = 1 << 21 };

enum {
    MIN_MEASURED = 2, /* slices that show the classes' extents, */
    MAX_MEASURED = 8,
    SLICES_PER_MEASURED = 8, /* and between those, one in so many */
    EXTENT_GAP = 3           /* slices: enough for a true change to outweigh a border's jitter */
};

typedef struct slice_list {
    size_t count;
    txs_slice_index *at;
} slice_list;

/* Says whether a slice has seeds. Unless `known` is NULL, it notes their ids there, and says
 * whether any was new. An id on masked voxels alone is noted apart, so that it is refused later. */
static bool scan_seeds(txs_call *call, const texseg_volume *volume, size_t z, const uint16_t *seeds,
                       uint8_t *known) {
    enum { MASKED = 1, COUNTS };
    size_t pixels = txs_slice_pixels(volume), mark = txs_mark(call), count;
    const txs_labels_kernels *kernels = TXS_KERNELS(call, labels);
    txs_span run = {0, 0};
    bool found = seeds && txs_next_seed_run(kernels, seeds += z * pixels, pixels, &run);
    if (!found || !known)
        return found;
    const uint8_t *valid = txs_find_valid_voxels(call, volume, z, &count);
    found = false;
    do {
        uint8_t state =
            !valid || memchr(valid + run.begin, 1, run.end - run.begin) ? COUNTS : MASKED;
        if (state > known[seeds[run.begin]])
            known[seeds[run.begin]] = state, found = true;
    } while (txs_next_seed_run(kernels, seeds, pixels, &run));
    txs_release(call, mark);
    return found;
}

/* Allocates the list of the slices that have seeds or, without `seeds`, voxels that count. */
static slice_list list_slices(txs_call *call, const texseg_volume *volumes,
                              const uint16_t *const *seeds, size_t count) {
    size_t total = 0, valid;
    for (size_t i = 0; i < count; i++)
        total += volumes[i].depth;
    slice_list list = {0, TXS_NEW(call, txs_slice_index, total)};
    for (size_t i = 0; i < count; i++)
        for (size_t z = 0; z < volumes[i].depth && txs_report(call, "slices", 0.0); z++) {
            if (!seeds)
                txs_free(call, (void *)txs_find_valid_voxels(call, &volumes[i], z, &valid));
            if (seeds ? scan_seeds(call, &volumes[i], z, seeds[i], NULL) : valid > 0)
                list.at[list.count++] = (txs_slice_index){i, z};
        }
    return list;
}

static bool is_due(size_t index, size_t count, size_t wanted) {
    return (index * wanted + count / 2) % count + wanted >= count;
}

/* Keeps an even sample of `wanted` slices, and any other that marks a class which those lack. */
static void thin_slices(txs_call *call, const texseg_volume *volumes, const uint16_t *const *seeds,
                        size_t wanted, slice_list *list) {
    if (list->count <= wanted)
        return;
    uint8_t *known = TXS_ZEROS(call, uint8_t, UINT16_MAX + 1);
    size_t kept = 0;
    for (size_t pass = !seeds; pass < 2; pass++)
        for (size_t i = 0; i < list->count && txs_report(call, "slices", 0.0); i++) {
            txs_slice_index at = list->at[i];
            bool due = is_due(i, list->count, wanted);
            bool adds = seeds && due == !pass &&
                        scan_seeds(call, &volumes[at.volume], at.z, seeds[at.volume], known);
            if (pass && (due || adds))
                list->at[kept++] = at;
        }
    list->count = kept;
}

static size_t bounded(size_t value, size_t low, size_t high) {
    return txs_min(txs_max(value, low), high);
}

static bool check_volumes(txs_call *call, const texseg_volume *volumes, size_t count) {
    if (!TXS_REQUIRE(call, volumes && count >= 1 && count <= TEXSEG_MAX_IMAGES,
                     "there must be 1 to %d volumes", TEXSEG_MAX_IMAGES))
        return false;
    for (const texseg_volume *v = volumes; v < volumes + count; v++)
        if (!txs_check_volume(call, v) ||
            !TXS_REQUIRE(call,
                         v->slice.bands == volumes->slice.bands &&
                             v->slice.dtype == volumes->slice.dtype &&
                             txs_is_same_spacing(v->spacing, volumes->spacing),
                         "volume %zu differs from the first in its dtype, bands or spacing",
                         (size_t)(v - volumes)))
            return false;
    return true;
}

static bool open_slices(txs_call *call, const texseg_volume *volumes, slice_list slices,
                        const texseg_texture_settings *settings, txs_dataset *dataset) {
    texseg_image *images = TXS_NEW(call, texseg_image, slices.count);
    for (size_t i = 0; images && i < slices.count; i++)
        images[i] = txs_slice_of(&volumes[slices.at[i].volume], slices.at[i].z);
    return txs_ok(call) && txs_open_dataset(call, images, slices.count, settings, dataset);
}

static bool add_depth_channels(txs_call *call, const texseg_volume *volumes, slice_list slices,
                               bool seeded, txs_dataset *dataset) {
    txs_preprocessing *preprocessing = &dataset->blank.preprocessing;
    if (!txs_choose_depth_channels(call, volumes, slices.at, slices.count, seeded, preprocessing))
        return false;
    for (size_t i = 0; i < slices.count && txs_ok(call); i++) {
        txs_source *source = &dataset->sources[i];
        txs_planes planes = txs_new_planes(call, source, 0, preprocessing->depth.channels);
        size_t mark = txs_mark(call);
        txs_slice_reader reader =
            txs_new_slice_reader(call, &volumes[slices.at[i].volume], preprocessing);
        txs_add_depth_bands(call, &reader, slices.at[i].z, planes, source);
        txs_release(call, mark);
        txs_source *content = &dataset->content[i];
        content->bands = source->bands;
        content->scales = source->scales;
        content->depth_bands = source->depth_bands;
    }
    return txs_ok(call);
}

/* Allocates a slice's labels, as they are before any smoothing along z. */
static const uint16_t *label_slice(txs_call *call, const txs_model *model, txs_slice_reader *reader,
                                   size_t z) {
    texseg_outputs outputs = {.labels = TXS_NEW(call, uint16_t, txs_slice_pixels(reader->volume))};
    size_t mark = txs_mark(call);
    txs_source source;
    if (txs_open_slice(call, reader, z, &source))
        txs_predict_source(call, model, &source, txs_whole(&source), false, outputs);
    txs_release(call, mark);
    return outputs.labels;
}

static bool choose_smoothing(txs_call *call, const texseg_volume *volumes, slice_list slices,
                             txs_model *model) {
    size_t mark = txs_mark(call), classes = model->gaussians.count, highest = 0;
    for (size_t k = 1; k <= classes; k++)
        highest = txs_max(highest, model->ids[k]);
    txs_class_extent *extents = TXS_ZEROS(call, txs_class_extent, highest + 1);
    size_t wanted =
        bounded(txs_count_slices(volumes, slices.at, slices.count) / SLICES_PER_MEASURED,
                MIN_MEASURED, MAX_MEASURED);
    txs_progress whole = call->progress;
    for (size_t i = 0, each = txs_mark(call); i < slices.count; i++, txs_release(call, each)) {
        if (wanted < slices.count && !is_due(i, slices.count, wanted))
            continue;
        txs_set_progress(call, whole, (double)i / (double)slices.count,
                         (double)(i + 1) / (double)slices.count);
        const texseg_volume *volume = &volumes[slices.at[i].volume];
        size_t z = slices.at[i].z, above = volume->depth - 1 - z;
        size_t gap = txs_min(EXTENT_GAP, txs_max(z, above));
        txs_slice_reader reader = txs_new_slice_reader(call, volume, &model->preprocessing);
        const uint16_t *labels = label_slice(call, model, &reader, z);
        const uint16_t *other =
            gap ? label_slice(call, model, &reader, above >= z ? z + gap : z - gap) : NULL;
        if (!txs_ok(call))
            return false;
        txs_add_extents(labels, other, gap, volume->slice.height, volume->slice.width, extents);
    }
    for (size_t k = 0; k < classes && txs_ok(call); k++)
        model->depth_deviations[k] = txs_smoothing_deviation(
            extents[model->ids[k + 1]], txs_aspect(volumes), model->smoothness);
    txs_release(call, mark);
    return txs_ok(call);
}

static bool fit_slices(txs_call *call, const texseg_volume *volumes, const uint16_t *const *seeds,
                       slice_list slices, txs_dataset *dataset, txs_model *model) {
    const uint16_t **marks = TXS_ZEROS(call, const uint16_t *, slices.count);
    for (size_t i = 0; marks && seeds && i < slices.count; i++) {
        txs_slice_index at = slices.at[i];
        marks[i] = seeds[at.volume] + at.z * txs_slice_pixels(&volumes[at.volume]);
    }
    txs_progress whole = call->progress;
    txs_seeds opened;
    txs_learned learned;
    txs_set_progress(call, whole, 0.0, CHOSEN);
    if (!txs_ok(call) || !txs_open_seeds(call, dataset, marks, &opened) ||
        !add_depth_channels(call, volumes, slices, opened.ids.count > 1, dataset))
        return false;
    txs_set_progress(call, whole, CHOSEN, LEARNED);
    if (!txs_fit(call, dataset, &opened, &learned, NULL))
        return false;
    *model = learned.model;
    model->for_volumes = true;
    /* It must name a volume, not a slice. */
    size_t *weakest = &model->validation.weakest_image;
    bool several = slices.at[0].volume != slices.at[slices.count - 1].volume;
    *weakest = *weakest && several ? slices.at[*weakest - 1].volume + 1 : 0;
    txs_set_progress(call, whole, LEARNED, 1.0);
    return choose_smoothing(call, volumes, slices, model);
}

bool txs_fit_volumes(txs_call *call, const texseg_volume *volumes, const uint16_t *const *seeds,
                     size_t count, const texseg_texture_settings *settings, bool for_itself,
                     txs_volume_fit *fit) {
    *fit = (txs_volume_fit){0};
    if (!check_volumes(call, volumes, count))
        return false;
    bool seeded = false;
    for (size_t i = 0; seeds && i < count; i++)
        seeded |= seeds[i] != NULL;
    seeds = seeded ? seeds : NULL;
    slice_list slices = list_slices(call, volumes, seeds, count);
    size_t pixels = txs_slice_pixels(volumes);
    size_t wanted = seeds ? bounded(MARKED_PIXELS / pixels, MIN_MARKED, MAX_MARKED)
                          : bounded(UNMARKED_PIXELS / pixels, MIN_UNMARKED, MAX_UNMARKED);
    thin_slices(call, volumes, seeds, txs_max(wanted, txs_min(count, MAX_MARKED)), &slices);
    if (!TXS_REQUIRE(call, slices.count || !seeds, "seeds marks no voxel: it is 0 everywhere"))
        return false;
    /* The dataset is given the extra features only once it knows which slices it holds. */
    texseg_texture_settings plain;
    texseg_texture_defaults(&plain, sizeof plain);
    if (!txs_read_settings(call, settings, &plain, sizeof plain) ||
        !txs_read_extra(call, plain.extra_features, &fit->extra))
        return false;
    plain.extra_features = NULL;
    txs_dataset dataset;
    if (!slices.count) /* the settings are still checked */
        return txs_open_dataset(call, &volumes->slice, 1, &plain, &dataset);
    if (!open_slices(call, volumes, slices, &plain, &dataset))
        return false;
    dataset.extra = fit->extra;
    dataset.slices = slices.at;
    dataset.for_itself = for_itself;
    fit->n_classes = seeds ? 0 : dataset.settings.n_classes;
    if (!fit_slices(call, volumes, seeds, slices, &dataset, &fit->model))
        return false;
    fit->spacing = txs_metadata_of_spacing(volumes->spacing, fit->model.gaussians.count);
    fit->model.metadata = &fit->spacing;
    return txs_ok(call);
}

texseg_status texseg_fit_volumes(texseg_context *context, const texseg_volume *volumes,
                                 const uint16_t *const *seeds, size_t count,
                                 const texseg_texture_settings *settings, texseg_model **model) {
    txs_call call;
    txs_volume_fit fit;
    if (model)
        *model = NULL;
    if (txs_begin(&call, context) && TXS_REQUIRE(&call, model, "model is NULL")) {
        txs_set_progress(&call, TXS_WHOLE_CALL, 0.0, 1.0);
        if (txs_fit_volumes(&call, volumes, seeds, count, settings, false, &fit) &&
            TXS_REQUIRE(&call, fit.model.gaussians.count,
                        "there is nothing to fit: every voxel is masked") &&
            txs_report_end(&call))
            txs_pack_model(&call, &fit.model, model);
    }
    return txs_end(&call);
}
