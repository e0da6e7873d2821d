/* The default method on one image. Without seeds, the cells keep the classes that were found. With
 * seeds, a classifier trained on the marks has its say beside the regions that grew from them. */
#include "labels/labels.h"
#include "model/learning.h"
#include "model/pixels.h"
#include "texture/min_size.h"

/* Gives a class its cells back. */
static void restore_class(const txs_learning *learning, uint32_t label, uint16_t *labels) {
    const txs_source *source = learning->sources;
    size_t side = txs_from_working(&learning->model.view, TXS_CELL);
    for (size_t y = 0; y < source->height; y++) {
        const uint32_t *cells = learning->classes.labels + y / side * learning->classes.width;
        for (size_t x = 0; x < source->width; x++, labels++)
            *labels = *labels && cells[x / side] == label ? (uint16_t)label : *labels;
    }
}

/* Placing the borders may swallow a small class, which a given count does not allow. */
static bool keep_every_class(txs_call *call, const txs_learning *learning, uint16_t *labels) {
    size_t areas[TEXSEG_MAX_CLASSES + 1],
        pixels = learning->sources->height * learning->sources->width;
    for (bool restored = true; restored;) {
        if (!txs_count_areas(call, labels, pixels, learning->classes.count + 1, areas))
            return false;
        restored = false;
        for (uint32_t label = 1; label <= learning->classes.count; label++)
            if (!areas[label]) {
                restore_class(learning, label, labels);
                restored = true;
            }
    }
    return true;
}

/* In the model, a class that has lost all its pixels takes the id that they now have. */
static bool number_classes(txs_call *call, txs_learning *learning, uint16_t *labels) {
    const txs_source *source = learning->sources;
    uint16_t *ids = learning->model.looks.ids;
    size_t count, side = txs_from_working(&learning->model.view, TXS_CELL);
    if (!txs_number_by_area(call, labels, source->height * source->width,
                            learning->classes.count + 1, ids, &count))
        return false;
    for (size_t y = 0; count < learning->classes.count && y < source->height; y++) {
        const uint32_t *cells = learning->classes.labels + y / side * learning->classes.width;
        for (size_t x = 0; x < source->width; x++, labels++)
            if (*labels && !ids[cells[x / side]])
                ids[cells[x / side]] = *labels;
    }
    return true;
}

static bool segment(txs_call *call, txs_learning *learning, const uint16_t *seeds, uint16_t *labels,
                    float *confidence, bool needs_classifier) {
    const txs_source *source = learning->sources;
    txs_model *model = &learning->model;
    if (!txs_learn_classes(call, learning) ||
        (needs_classifier &&
         !txs_train_classifier(call, &learning->sample, seeds != NULL, &model->classifier)))
        return false;
    txs_hints hints = {seeds ? learning->marks.cells : NULL, learning->classes.labels};
    float *beliefs = seeds || confidence
                         ? txs_classify_cells(call, &model->classifier, &learning->scene,
                                              model->smoothness, hints)
                         : NULL;
    if (!txs_ok(call) ||
        (seeds && !txs_choose_classes(call, &learning->scene.cells, beliefs, model->looks.count,
                                      &learning->classes)) ||
        !txs_label_pixels(call, source, model, &learning->scene, &learning->classes, beliefs,
                          labels, confidence))
        return false;
    txs_close_scene(call, &learning->scene);
    bool counted = !seeds && learning->settings.n_classes;
    if (seeds)
        txs_keep_seeds(source, seeds, labels, confidence);
    return (!counted || keep_every_class(call, learning, labels)) &&
           txs_absorb_small_regions(call, labels, source->height, source->width, model->min_size,
                                    seeds, counted, confidence) &&
           (seeds || number_classes(call, learning, labels));
}

texseg_status texseg_segment(texseg_context *context, const texseg_image *image,
                             const uint16_t *seeds, const texseg_texture_settings *settings,
                             uint16_t *labels, float *confidence, texseg_model **model) {
    txs_call call;
    txs_learning learning;
    if (model)
        *model = NULL;
    if (!txs_begin(&call, context) ||
        !TXS_REQUIRE(&call, image && labels, "image or labels is NULL") ||
        !txs_start_learning(&call, image, &seeds, 1, settings, &learning))
        return txs_end(&call);
    if (!learning.sources->valid_count) {
        memset(labels, 0, image->height * image->width * sizeof *labels);
        if (confidence)
            memset(confidence, 0, image->height * image->width * sizeof *confidence);
    } else if (segment(&call, &learning, seeds, labels, confidence, seeds || confidence || model) &&
               model) {
        txs_pack_model(&call, &learning.model, model);
    }
    return txs_end(&call);
}
