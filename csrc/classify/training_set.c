/* Stratified sampling of cells. A draw takes up to a quota from each class, at even intervals in
 * scan order, and weighs each row by the cells that it stands for. So the cost of training is
 * bounded, and a small class is still seen.
 *
 * Cost: two passes over the labels of a draw.
 */
#include "classify/training_set.h"

enum { MIN_CLASS_ROWS = 64 }; /* that there is room for, however many classes share the budget */

/* The largest share of a cell's near and far context that lies across a border beside it. */
#define NEAR_BLEND 0.5f
#define FAR_BLEND 0.7f

bool txs_new_training_set(txs_call *call, size_t channels, size_t classes, size_t draws,
                          size_t budget, txs_training_set *training_set) {
    size_t quota = txs_max(budget / (classes * draws), txs_ceil_div(MIN_CLASS_ROWS, draws));
    size_t room = draws * classes * (quota + 1);
    *training_set = (txs_training_set){.classes = classes,
                                       .quota = quota,
                                       .input_columns = txs_input_count(channels),
                                       .pointwise_columns = txs_pointwise_columns(channels)};
    training_set->inputs = TXS_NEW(call, float, room * training_set->input_columns);
    training_set->pointwise = TXS_NEW(call, float, room * training_set->pointwise_columns);
    training_set->labels = TXS_NEW(call, uint32_t, room);
    training_set->weights = TXS_NEW(call, float, room);
    training_set->gaussian_weights = TXS_NEW(call, float, room);
    training_set->alone = TXS_ZEROS(call, bool, room);
    return txs_ok(call);
}

void txs_take_cell(const txs_features *features, size_t cell, uint32_t label, float weight,
                   float gaussian_weight, txs_training_set *training_set) {
    size_t row = training_set->count++;
    txs_cell_inputs(features, cell, training_set->inputs + row * training_set->input_columns);
    txs_take_pointwise(features->cells.features + cell * features->cells.columns,
                       features->preprocessing->channels,
                       training_set->pointwise + row * training_set->pointwise_columns);
    training_set->labels[row] = label;
    training_set->weights[row] = weight;
    training_set->gaussian_weights[row] = gaussian_weight * features->cells.weights[cell];
}

void txs_copy_row(const txs_training_set *from, size_t row, txs_training_set *to) {
    size_t inputs = from->input_columns, pointwise = from->pointwise_columns, last = to->count++;
    memcpy(to->inputs + last * inputs, from->inputs + row * inputs, inputs * sizeof(float));
    memcpy(to->pointwise + last * pointwise, from->pointwise + row * pointwise,
           pointwise * sizeof(float));
    to->labels[last] = from->labels[row];
    to->weights[last] = from->weights[row];
    to->gaussian_weights[last] = from->gaussian_weights[row];
    to->alone[last] = from->alone[row];
}

void txs_draw_cells(const txs_features *features, const txs_label_map *classes, float max_weight,
                    txs_training_set *training_set) {
    size_t sizes[TEXSEG_MAX_CLASSES + 1] = {0}, credit[TEXSEG_MAX_CLASSES + 1] = {0};
    for (size_t cell = 0; cell < txs_cell_count(&features->cells); cell++)
        sizes[classes->labels[cell]]++;
    size_t present = 0;
    for (size_t label = 1; label <= training_set->classes; label++)
        present += sizes[label] > 0;
    for (size_t y = 0, cell = 0; y < classes->height; y++)
        for (size_t x = 0; x < classes->width; x++, cell++) {
            uint32_t label = classes->labels[cell];
            size_t taken = txs_min(sizes[label], training_set->quota);
            if (!label || (credit[label] += taken) < sizes[label])
                continue;
            credit[label] -= sizes[label];
            float weight = fminf((float)sizes[label], max_weight) / (float)taken;
            training_set->alone[training_set->count] = present == 1;
            txs_take_cell(features, cell, label, weight, txs_sample_weight(classes, y, x),
                          training_set);
        }
}

void txs_augment_context(txs_training_set *training_set) {
    size_t columns = training_set->input_columns;
    float *context = training_set->inputs + columns - 2 * TXS_CONTEXT_FEATURES;
    uint32_t random = 1;
    for (size_t row = 0; row < training_set->count; row++) {
        size_t other = (size_t)((double)txs_random_unit(&random) * (double)training_set->count);
        float closeness = txs_random_unit(&random);
        for (size_t k = 0; training_set->alone[row] && k < 2 * TXS_CONTEXT_FEATURES; k++) {
            float share = k < TXS_CONTEXT_FEATURES ? NEAR_BLEND * closeness * closeness
                                                   : FAR_BLEND * closeness;
            context[row * columns + k] +=
                share * (context[other * columns + k] - context[row * columns + k]);
        }
    }
}

bool txs_fit_class_gaussians(txs_call *call, const txs_training_set *training_set,
                             txs_gaussians *gaussians) {
    txs_rows rows = {training_set->count, training_set->pointwise_columns, training_set->pointwise,
                     training_set->labels, training_set->gaussian_weights};
    return txs_fit_gaussians(call, &rows, training_set->classes, gaussians);
}
