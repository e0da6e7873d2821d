/* Labels a volume by a model, a slice at a time. */
#include "labels/corrections.h"
#include "labels/labels.h"
#include "labels/sieve.h"
#include "pipeline/volumes.h"

#define LABELLED 0.95   /* of the time, for progress reports; min_size takes the rest */
#define FIT_SLICES 12.0 /* take about as long to label as a fit does */

typedef struct labelling {
    const txs_model *model;
    const texseg_volume *volume;
    const uint16_t *seeds; /* may be NULL */
    bool corrects;         /* whether they spread, as corrections do */
    texseg_predict_settings settings;
    texseg_extra_features extra;
    texseg_outputs outputs;
    float *probabilities; /* the whole volume's, or NULL */
    size_t classes;
    uint16_t ids[TEXSEG_MAX_CLASSES];
} labelling;

static float *given_room(void *user, size_t classes) {
    (void)classes;
    return user;
}

/* The part of the outputs that a slice fills. */
static texseg_outputs outputs_of(const labelling *l, size_t z) {
    size_t first = z * txs_slice_pixels(l->volume);
    const texseg_outputs *all = &l->outputs;
    return (texseg_outputs){.labels = all->labels + first,
                            .confidence = all->confidence ? all->confidence + first : NULL,
                            .probabilities = l->probabilities ? given_room : NULL,
                            .user = l->probabilities ? l->probabilities + first * l->classes : NULL,
                            .novelty = all->novelty ? all->novelty + first : NULL};
}

static bool predict_slice(txs_call *call, const labelling *l, txs_slice_reader *reader, size_t z,
                          texseg_outputs outputs) {
    const texseg_predict_settings *s = &l->settings;
    texseg_evidence evidence = {0};
    if (l->outputs.evidence && (!s->inner_depth || z - s->inner_z < s->inner_depth))
        outputs.evidence = &evidence;
    size_t mark = txs_mark(call);
    txs_source source;
    txs_rectangle inner;
    if (txs_open_slice(call, reader, z, &source) && txs_read_inner(call, s, &source, &inner) &&
        txs_fetch_extra(call, &l->extra, 0, z, l->model->expert.n_features, &source) &&
        txs_predict_source(call, l->model, &source, inner, s->reject_unknown, outputs) &&
        outputs.evidence)
        texseg_evidence_add(l->outputs.evidence, &evidence);
    txs_release(call, mark);
    return txs_ok(call);
}

/* `confidence` may be NULL only if the seeds do not spread. */
static bool obey_seeds(txs_call *call, const labelling *l, size_t z, float *confidence) {
    size_t mark = txs_mark(call), pixels = txs_slice_pixels(l->volume);
    const uint16_t *seeds = l->seeds ? l->seeds + z * pixels : NULL;
    uint16_t *labels = l->outputs.labels + z * pixels;
    texseg_image slice = txs_slice_of(l->volume, z);
    txs_source source;
    if (seeds && txs_next_seed_run(TXS_KERNELS(call, labels), seeds, pixels, &(txs_span){0, 0}) &&
        txs_open_source(call, &slice, &source) &&
        (!l->corrects || txs_spread_corrections(call, &source, seeds, labels, confidence)))
        txs_impose_seeds(call, &source, seeds, NULL, labels, confidence);
    txs_release(call, mark);
    return txs_ok(call);
}

static txs_depth_smoother new_smoother(txs_call *call, const labelling *l) {
    float deviations[TEXSEG_MAX_CLASSES] = {0};
    for (size_t k = 0; k < l->model->gaussians.count; k++)
        for (size_t column = 0; column < l->classes; column++)
            if (l->ids[column] == l->model->ids[k + 1])
                deviations[column] = l->model->depth_deviations[k];
    size_t shape[3] = {l->volume->depth, l->volume->slice.height, l->volume->slice.width};
    return txs_new_depth_smoother(call, shape, l->classes, l->ids, deviations);
}

/* Everything but min_size. A slice is finished once the last one within its reach is in. */
static bool label_slices(txs_call *call, labelling *l) {
    size_t depth = l->volume->depth, pixels = txs_slice_pixels(l->volume), mark = txs_mark(call);
    l->classes = txs_list_model_ids(l->model, l->ids);
    l->probabilities = txs_ask_for_probabilities(call, &l->outputs, l->classes);
    bool smooths = txs_smoothing_reach(l->model->depth_deviations, l->model->gaussians.count);
    txs_slice_reader reader = txs_new_slice_reader(call, l->volume, &l->model->preprocessing);
    txs_depth_smoother smoother = smooths ? new_smoother(call, l) : (txs_depth_smoother){0};
    float *unsmoothed = smooths ? TXS_NEW(call, float, txs_product(pixels, l->classes)) : NULL;
    float *spare = l->corrects && !l->outputs.confidence ? TXS_NEW(call, float, pixels) : NULL;
    txs_progress whole = call->progress;
    txs_set_repeating(call, true);
    for (size_t z = 0, turns = depth + smoother.reach; z < turns && txs_ok(call); z++) {
        txs_set_progress(call, whole, (double)z / (double)turns, (double)(z + 1) / (double)turns);
        if (z < depth) {
            texseg_outputs outputs = outputs_of(l, z);
            outputs.confidence = spare ? spare : outputs.confidence;
            if (smooths)
                outputs.probabilities = given_room, outputs.user = unsmoothed;
            if (predict_slice(call, l, &reader, z, outputs) && smooths)
                txs_add_slice(call, &smoother, z, unsmoothed);
        }
        if (z < smoother.reach)
            continue;
        texseg_outputs done = outputs_of(l, z - smoother.reach);
        float *confidence = spare ? spare : done.confidence;
        if (!smooths || txs_smooth_slice(call, &smoother, z - smoother.reach, l->outputs.labels,
                                         confidence, done.user))
            obey_seeds(call, l, z - smoother.reach, confidence);
    }
    txs_set_repeating(call, false);
    txs_release(call, mark);
    return txs_ok(call);
}

/* A model of images sees each slice as one. */
static bool sieve(txs_call *call, const labelling *l, uint64_t min_size, bool keep_classes) {
    const texseg_volume *volume = l->volume;
    size_t shape[3] = {l->model->for_volumes ? volume->depth : 1, volume->slice.height,
                       volume->slice.width};
    txs_set_progress(call, TXS_WHOLE_CALL, LABELLED, 1.0);
    for (size_t z = 0; z < volume->depth && txs_ok(call); z += shape[0]) {
        texseg_outputs part = outputs_of(l, z);
        txs_sieve(call, part.labels, shape, min_size,
                  l->seeds ? l->seeds + z * txs_slice_pixels(volume) : NULL, keep_classes,
                  !l->model->four_connected, part.confidence);
    }
    return txs_ok(call);
}

static bool predict(txs_call *call, const texseg_model *packed, labelling *l) {
    const texseg_volume *volume = l->volume;
    const texseg_predict_settings *s = &l->settings;
    txs_model model;
    txs_source first;
    if (!txs_check_volume(call, volume) || !txs_unpack_model(call, packed, &model) ||
        !txs_check_spacing(call, &packed->metadata, volume->spacing) ||
        !TXS_REQUIRE(call,
                     s->inner_z <= volume->depth && s->inner_depth <= volume->depth - s->inner_z,
                     "the inner slices must lie within the volume") ||
        !txs_open_source(call, &volume->slice, &first) ||
        !txs_prepare_prediction(call, &model, s, &first, &l->extra, &l->outputs))
        return false;
    for (size_t z = 0; l->seeds && z < volume->depth; z++)
        if (!txs_check_corrections(call, &packed->info, &first,
                                   l->seeds + z * txs_slice_pixels(volume)))
            return false;
    l->model = &model;
    txs_set_progress(call, TXS_WHOLE_CALL, 0.0, LABELLED);
    return label_slices(call, l) &&
           sieve(call, l, s->min_size ? s->min_size : model.min_size, false) &&
           txs_report_end(call);
}

texseg_status texseg_predict_volume(texseg_context *context, const texseg_model *model,
                                    const texseg_volume *volume, const uint16_t *seeds,
                                    const texseg_predict_settings *settings,
                                    const texseg_outputs *outputs) {
    txs_call call;
    labelling l = {.volume = volume, .seeds = seeds, .corrects = seeds != NULL};
    texseg_predict_defaults(&l.settings, sizeof l.settings);
    if (txs_begin(&call, context) &&
        txs_read_settings(&call, settings, &l.settings, sizeof l.settings) &&
        txs_read_predict_outputs(&call, outputs, &l.outputs))
        predict(&call, model, &l);
    return txs_end(&call);
}

/* Numbers discovered classes by their falling volume, as the sample of slices could not. */
static bool number_classes(txs_call *call, const labelling *l, txs_model *model) {
    size_t voxels = l->volume->depth * txs_slice_pixels(l->volume), found;
    uint16_t new_ids[TEXSEG_MAX_CLASSES + 1];
    if (!txs_number_by_area(call, l->outputs.labels, voxels, l->classes + 1, new_ids, &found))
        return false;
    for (size_t id = 1; id <= l->classes; id++)
        new_ids[id] = new_ids[id] ? new_ids[id] : (uint16_t)++found;
    for (size_t k = 1; k <= model->gaussians.count; k++)
        model->ids[k] = new_ids[model->ids[k]];
    return txs_sort_columns(call, voxels, l->classes, new_ids + 1, l->probabilities);
}

static bool segment(txs_call *call, const texseg_texture_settings *settings, labelling *l,
                    texseg_model **packed) {
    txs_volume_fit fit;
    if (!txs_check_volume(call, l->volume))
        return false;
    double fitted = LABELLED * FIT_SLICES / (FIT_SLICES + (double)l->volume->depth);
    txs_set_progress(call, TXS_WHOLE_CALL, 0.0, fitted);
    if (!txs_fit_volumes(call, l->volume, &l->seeds, 1, settings, true, &fit))
        return false;
    if (!fit.model.gaussians.count)
        return txs_write_nothing(call, l->volume->depth * txs_slice_pixels(l->volume), &l->outputs);
    l->model = &fit.model;
    l->extra = fit.extra;
    txs_set_progress(call, TXS_WHOLE_CALL, fitted, LABELLED);
    return label_slices(call, l) && sieve(call, l, fit.model.min_size, fit.n_classes > 0) &&
           (l->seeds || number_classes(call, l, &fit.model)) && txs_report_end(call) &&
           (!packed || txs_pack_model(call, &fit.model, packed));
}

texseg_status texseg_segment_volume(texseg_context *context, const texseg_volume *volume,
                                    const uint16_t *seeds, const texseg_texture_settings *settings,
                                    const texseg_outputs *outputs, texseg_model **model) {
    txs_call call;
    labelling l = {.volume = volume, .seeds = seeds};
    if (model)
        *model = NULL;
    if (txs_begin(&call, context) && txs_read_outputs(&call, outputs, &l.outputs))
        segment(&call, settings, &l, model);
    return txs_end(&call);
}
