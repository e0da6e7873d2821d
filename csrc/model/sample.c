/* Cost: two passes over the labels of a draw. */
#include "model/sample.h"

enum { LEAST_QUOTA = 16 };

/* The most that another class adds to the two blurs of a cell. */
#define NEAR_BLEND 0.5f
#define FAR_BLEND 0.7f

bool txs_new_sample(txs_call *call, size_t channels, size_t classes, size_t draws, size_t budget,
                    txs_sample *sample) {
    size_t quota = txs_max(budget / (classes * draws), txs_ceil_div(4 * LEAST_QUOTA, draws));
    size_t room = draws * classes * (quota + 1);
    *sample = (txs_sample){.classes = classes,
                           .quota = quota,
                           .input_columns = txs_input_count(channels),
                           .pixel_columns = txs_pixel_features(channels)};
    sample->inputs = TXS_NEW(call, float, room * sample->input_columns);
    sample->pixel_features = TXS_NEW(call, float, room * sample->pixel_columns);
    sample->labels = TXS_NEW(call, uint32_t, room);
    sample->weights = TXS_NEW(call, float, room);
    sample->purities = TXS_NEW(call, float, room);
    sample->alone = TXS_ZEROS(call, bool, room);
    return txs_ok(call);
}

void txs_take_cell(const txs_scene *scene, size_t cell, uint32_t label, float weight, float purity,
                   txs_sample *sample) {
    size_t row = sample->count++;
    txs_cell_inputs(scene, cell, sample->inputs + row * sample->input_columns);
    txs_take_pixel_features(scene->cells.features + cell * scene->cells.columns, scene->channels,
                            sample->pixel_features + row * sample->pixel_columns);
    sample->labels[row] = label;
    sample->weights[row] = weight;
    sample->purities[row] = purity * scene->cells.weights[cell];
}

void txs_draw_cells(const txs_scene *scene, const txs_partition *classes, float most_weight,
                    txs_sample *sample) {
    size_t sizes[TEXSEG_MAX_CLASSES + 1] = {0}, credit[TEXSEG_MAX_CLASSES + 1] = {0};
    for (size_t cell = 0; cell < txs_cell_count(&scene->cells); cell++)
        sizes[classes->labels[cell]]++;
    size_t present = 0;
    for (size_t label = 1; label <= sample->classes; label++)
        present += sizes[label] > 0;
    for (size_t y = 0, cell = 0; y < classes->height; y++)
        for (size_t x = 0; x < classes->width; x++, cell++) {
            uint32_t label = classes->labels[cell];
            size_t taken = txs_min(sizes[label], sample->quota);
            if (!label || (credit[label] += taken) < sizes[label])
                continue;
            credit[label] -= sizes[label];
            float weight = fminf((float)sizes[label], most_weight) / (float)taken;
            sample->alone[sample->count] = present == 1;
            txs_take_cell(scene, cell, label, weight, txs_purity(classes, y, x), sample);
        }
}

void txs_imagine_borders(txs_sample *sample) {
    size_t columns = sample->input_columns;
    float *blurs = sample->inputs + columns - 2 * TXS_SURROUNDING;
    uint32_t random = 1;
    for (size_t row = 0; row < sample->count; row++) {
        size_t other = (size_t)((double)txs_random_unit(&random) * (double)sample->count);
        float closeness = txs_random_unit(&random);
        for (size_t k = 0; sample->alone[row] && k < 2 * TXS_SURROUNDING; k++) {
            float share =
                k < TXS_SURROUNDING ? NEAR_BLEND * closeness * closeness : FAR_BLEND * closeness;
            blurs[row * columns + k] +=
                share * (blurs[other * columns + k] - blurs[row * columns + k]);
        }
    }
}

bool txs_sample_looks(txs_call *call, const txs_sample *sample, txs_looks *looks) {
    txs_rows rows = {sample->count, sample->pixel_columns, sample->pixel_features, sample->labels,
                     sample->purities};
    return txs_measure_looks(call, &rows, sample->classes, looks);
}
