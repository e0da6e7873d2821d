/* Each node gets, for its four pixels, the two cues of the pair of looks and the sizes of the steps
 * to the next pixel across and down. It also gets where the cells put the border, and how well the
 * cues tell the looks apart. Cost: about 200 operations a pixel of the strip. */
#include "texture/strip.h"

#include "runtime/elementary.h"

enum { PER_PIXEL = 4, AT_PRIOR = 4 * PER_PIXEL, AT_SEPARATION = AT_PRIOR + 2 };

#define CUE_LIMIT 4.0f

typedef struct describing {
    const txs_window *window;
    size_t channels;
    txs_cue cues[2]; /* from all features, and from tones */
    float typical_step, separations[2];
    txs_strip *strip;
    txs_sums sums[TXS_DETAILS]; /* zeros between uses */
} describing;

/* Adds the cue's weights, from feature `at` on, times the sums to `out`. Clears the sums if told.
 */
static void weigh(describing *d, size_t cue, size_t at, size_t kinds, size_t count, bool clear,
                  float *out) {
    txs_product_plan plan = txs_plan(d->cues[cue].weights + at, d->sums[0], 1, kinds,
                                     txs_round_up(count, TXS_VECTOR), out);
    plan.right_step = TXS_ROW;
    plan.add = true;
    d->window->dense->multiply(&plan);
    for (size_t k = 0; clear && k < kinds; k++)
        memset(d->sums[k], 0, count * sizeof(float));
}

static void weigh_details(describing *d, size_t octave, size_t y, size_t x, size_t count,
                          float *out) {
    const txs_texture_features_kernels *kernels = d->window->kernels;
    size_t stride = txs_window_stride(octave);
    kernels->details(txs_window_at(d->window, 0, octave, y, x), stride, count, d->sums);
    weigh(d, 0, TXS_AT_DETAILS + octave * TXS_DETAILS, TXS_DETAILS, count, true, out);
    for (size_t channel = 1; channel < d->channels; channel++) {
        size_t at = TXS_PIXEL_MAIN + (channel - 1) * TXS_PIXEL_SIDE + TXS_SIDE_AT_DETAILS;
        kernels->side_details(txs_window_at(d->window, channel, octave, y, x), stride, count,
                              d->sums);
        weigh(d, 0, at + octave * TXS_SIDE_DETAILS, TXS_SIDE_DETAILS, count, true, out);
    }
}

/* `coarse` holds the part of the first cue that comes from octave 1. */
static void describe_pixels(describing *d, size_t y, size_t x, size_t count, const float *coarse,
                            txs_sums values[PER_PIXEL]) {
    const txs_window *window = d->window;
    for (size_t i = 0; i < count / 2; i++)
        values[0][2 * i] = values[0][2 * i + 1] = coarse[i];
    for (size_t k = 1; k < PER_PIXEL; k++)
        memset(values[k], 0, count * sizeof(float));
    weigh_details(d, 0, y, x, count, values[0]);
    window->kernels->tones(txs_window_at(window, 0, 0, y, x), count, d->sums);
    for (size_t cue = 0; cue < 2; cue++)
        weigh(d, cue, TXS_AT_TONES, TXS_TONES, count, cue == 1, values[cue]);
    for (size_t channel = 0; channel < d->channels; channel++) {
        const float *row = txs_window_at(window, channel, 0, y, x);
        size_t at = TXS_PIXEL_MAIN + (channel - 1) * TXS_PIXEL_SIDE;
        for (size_t cue = 0; channel && cue < 2; cue++)
            window->dense->add_scaled(row, d->cues[cue].weights[at], count, values[cue]);
        if (channel < 3)
            window->kernels->steps(row, TXS_WINDOW, count, values + 2);
    }
    float biases[2] = {d->cues[0].bias, d->cues[1].bias};
    window->kernels->bound(values, count, biases, CUE_LIMIT, d->typical_step);
}

/* Interpolates, down only, whether the cells of a column belong to a look. */
static float membership(const txs_cell_set *set, size_t row, size_t node_row, size_t column) {
    static const float own[TXS_CELL_NODES] = {0.625f, 0.875f, 0.875f, 0.625f};
    size_t other = node_row < TXS_CELL_NODES / 2 ? row - 1 : row + 1;
    return own[node_row] * (float)(set->rows[row] >> column & 1) +
           (1.0f - own[node_row]) * (float)(set->rows[other] >> column & 1);
}

static void describe_priors(const describing *d, size_t row, size_t node_row, size_t column,
                            size_t cells, float *inputs) {
    float priors[2][TXS_SPAN + 2];
    for (size_t i = 0; i < cells + 2; i++) {
        float first = membership(d->strip->members[0], row, node_row, column + i - 1);
        float second = membership(d->strip->members[1], row, node_row, column + i - 1);
        priors[0][i] = first - second;
        priors[1][i] = first + second;
    }
    for (size_t i = 0; i < cells * TXS_CELL_NODES; i++, inputs += TXS_BORDER_INPUTS) {
        size_t cell = i / TXS_CELL_NODES + 1, other = i % 4 < 2 ? cell - 1 : cell + 1;
        float share = (i + 1) % 4 < 2 ? 0.375f : 0.125f;
        for (size_t k = 0; k < 2; k++) {
            inputs[AT_PRIOR + k] = priors[k][cell] + share * (priors[k][other] - priors[k][cell]);
            inputs[AT_SEPARATION + k] = d->separations[k];
        }
    }
}

/* `row` and `column` count cells from the rim of the sets. */
static void describe_run(describing *d, size_t row, size_t column, size_t cells) {
    txs_strip *strip = d->strip;
    size_t nodes = cells * TXS_CELL_NODES, x = (column - TXS_SET_RIM) * TXS_CELL_NODES;
    for (size_t node_row = 0; node_row < TXS_CELL_NODES; node_row++) {
        size_t y = (row - TXS_SET_RIM) * TXS_CELL_NODES + node_row;
        float coarse[TXS_ROW / 2] = {0}, *inputs = strip->inputs + strip->count * TXS_BORDER_INPUTS;
        weigh_details(d, 1, y + TXS_CELL_NODES, x + TXS_CELL_NODES, nodes, coarse);
        for (size_t half = 0; half < 2; half++) {
            txs_sums values[PER_PIXEL];
            describe_pixels(d, 2 * y + half + TXS_CELL, 2 * x + TXS_CELL, 2 * nodes, coarse,
                            values);
            for (size_t i = 0; i < nodes; i++)
                for (size_t k = 0; k < PER_PIXEL; k++)
                    memcpy(inputs + i * TXS_BORDER_INPUTS + 4 * k + 2 * half, values[k] + 2 * i,
                           2 * sizeof(float));
        }
        describe_priors(d, row, node_row, column, cells, inputs);
        for (size_t i = 0; i < nodes; i++) {
            size_t place = (y + TXS_NODE_RIM) * TXS_NODE_STRIDE + x + TXS_NODE_RIM + i;
            strip->places[strip->count] = (uint32_t)place;
            strip->grid[place] = (uint32_t)++strip->count;
        }
    }
}

void txs_describe_strip(const txs_window *window, size_t channels, const txs_looks *looks,
                        txs_strip *strip) {
    describing d = {.window = window, .channels = channels, .strip = strip};
    for (size_t k = 0; k < 2; k++) {
        txs_find_cue(window->dense, looks, channels, strip->looks[0], strip->looks[1], k,
                     &d.cues[k]);
        d.separations[k] = txs_fast_log(fminf(d.cues[k].separation, 1e4f) + 0.1f) / 3.0f;
        const float *slopes = looks->means + strip->looks[k] * looks->columns + TXS_AT_DETAILS;
        d.typical_step += 0.25f * (slopes[0] + slopes[1]);
    }
    strip->count = 0;
    memset(strip->grid, 0, TXS_NODE_STRIDE * TXS_NODE_STRIDE * sizeof *strip->grid);
    for (size_t row = TXS_SET_RIM; row < TXS_SET_RIM + TXS_SPAN; row++)
        for (size_t column = TXS_SET_RIM, cells; column < TXS_SET_RIM + TXS_SPAN;
             column += cells + !cells) {
            for (cells = 0;
                 cells < TXS_ROW / TXS_CELL && strip->cells.rows[row] >> (column + cells) & 1;)
                cells++;
            if (cells)
                describe_run(&d, row, column, cells);
        }
}
