/* The caller's texseg_outputs. */
#include "pipeline/stages.h"

bool txs_read_predict_outputs(txs_call *call, const texseg_outputs *given,
                              texseg_outputs *outputs) {
    *outputs = (texseg_outputs){0};
    bool read = TXS_REQUIRE(call, given, "outputs is NULL") &&
                TXS_REQUIRE(call,
                            given->size >= offsetof(texseg_outputs, confidence) &&
                                given->size <= sizeof *outputs,
                            "outputs.size is %zu; it must be sizeof(texseg_outputs), at most %zu",
                            given->size, sizeof *outputs) &&
                txs_read_settings(call, given, outputs, sizeof *outputs);
    if (read && outputs->hierarchy)
        *outputs->hierarchy = NULL;
    return TXS_REQUIRE(call, outputs->labels, "labels is NULL");
}

bool txs_read_outputs(txs_call *call, const texseg_outputs *given, texseg_outputs *outputs) {
    return txs_read_predict_outputs(call, given, outputs) &&
           TXS_REQUIRE(call, !outputs->novelty && !outputs->evidence,
                       "only texseg_predict_into gives novelty and evidence");
}

bool txs_new_labelling(txs_call *call, const txs_source *source, const texseg_outputs *outputs,
                       txs_labelling *labelling) {
    *labelling = (txs_labelling){.labels = outputs->labels, .confidence = outputs->confidence};
    if (outputs->probabilities) {
        size_t pixels = source->height * source->width;
        labelling->labels = TXS_NEW(call, uint16_t, pixels);
        labelling->confidence = TXS_NEW(call, float, pixels);
    }
    return txs_ok(call);
}

void txs_copy_labelling(const txs_source *source, const txs_labelling *labelling,
                        const texseg_outputs *outputs) {
    size_t pixels = source->height * source->width;
    if (labelling->labels == outputs->labels)
        return;
    memcpy(outputs->labels, labelling->labels, pixels * sizeof *outputs->labels);
    if (outputs->confidence)
        memcpy(outputs->confidence, labelling->confidence, pixels * sizeof *outputs->confidence);
}

bool txs_write_probabilities(txs_call *call, const txs_model *model, const txs_features *features,
                             const txs_labelling *labelling, const uint16_t *labelled_with,
                             const texseg_outputs *outputs) {
    if (!outputs->probabilities)
        return txs_ok(call);
    uint16_t ids[TEXSEG_MAX_CLASSES];
    uint8_t *of_label = TXS_ZEROS(call, uint8_t, UINT16_MAX + 1);
    if (!txs_ok(call))
        return false;
    txs_columns columns = {txs_list_model_ids(model, ids), model->gaussians.count,
                           .of_label = of_label};
    for (size_t k = 0; k < columns.n_classes; k++) {
        uint8_t column = 0;
        while (ids[column] < model->ids[k + 1])
            column++;
        columns.of_class[k] = of_label[labelled_with[k + 1]] = column;
    }
    float *out = txs_ask_for_probabilities(call, outputs, columns.count);
    return out && txs_pixel_probabilities(call, features, labelling, &columns, out);
}

bool txs_sort_columns(txs_call *call, size_t pixels, size_t classes, const uint16_t *ids,
                      float *probabilities) {
    size_t moved = 0;
    uint8_t columns[TEXSEG_MAX_CLASSES] = {0};
    for (size_t k = 0; probabilities && k < classes; k++) {
        for (size_t other = 0; other < classes; other++)
            columns[k] += ids[other] < ids[k];
        moved += columns[k] != k;
    }
    for (size_t i = 0; moved && i < pixels; i++, probabilities += classes) {
        float held[TEXSEG_MAX_CLASSES];
        memcpy(held, probabilities, classes * sizeof *held);
        for (size_t k = 0; k < classes; k++)
            probabilities[columns[k]] = held[k];
    }
    return txs_ok(call);
}

float *txs_ask_for_probabilities(txs_call *call, const texseg_outputs *outputs, size_t classes) {
    if (!outputs->probabilities || !txs_ok(call))
        return NULL;
    float *out = outputs->probabilities(outputs->user, classes);
    if (!out)
        txs_fail(call, TEXSEG_OUT_OF_MEMORY,
                 "no room was given for the probabilities of %zu classes", classes);
    return out;
}

bool txs_write_nothing(txs_call *call, size_t pixels, const texseg_outputs *outputs) {
    memset(outputs->labels, 0, pixels * sizeof *outputs->labels);
    if (outputs->confidence)
        memset(outputs->confidence, 0, pixels * sizeof *outputs->confidence);
    if (outputs->probabilities)
        outputs->probabilities(outputs->user, 0);
    return txs_report_end(call);
}
