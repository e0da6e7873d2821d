/* Each node gets, for its four pixels, the two cues of the pair of looks and the sizes of the steps
 * to the next pixel across and down. It also gets where the cells put the border, and how well the
 * cues tell the looks apart. Cost: about 200 operations a pixel of the strip. */
#include "refine/narrow_band.h"

#include "runtime/elementary.h"

enum { AT_PRIOR = TXS_PIXEL_INPUTS, AT_FISHER_RATIO = AT_PRIOR + 2 };

typedef struct band_job {
    const txs_tile_buffer *tile;
    const txs_band *band;
    txs_lda_plan plan;
    float fisher_ratios[2];
    float *inputs; /* of the next node */
} band_job;

/* Interpolates, down only, whether the cells of a column belong to a look. */
static float membership(const txs_cell_set *set, size_t row, size_t node_row, size_t column) {
    static const float own[TXS_CELL_NODES] = {0.625f, 0.875f, 0.875f, 0.625f};
    size_t other = node_row < TXS_CELL_NODES / 2 ? row - 1 : row + 1;
    return own[node_row] * (float)(set->rows[row] >> column & 1) +
           (1.0f - own[node_row]) * (float)(set->rows[other] >> column & 1);
}

static void write_priors(const band_job *d, size_t row, size_t node_row, size_t column,
                         size_t cells) {
    float priors[2][TXS_SPAN + 2];
    for (size_t i = 0; i < cells + 2; i++) {
        float first = membership(d->band->members[0], row, node_row, column + i - 1);
        float second = membership(d->band->members[1], row, node_row, column + i - 1);
        priors[0][i] = first - second;
        priors[1][i] = first + second;
    }
    static const float shares[TXS_CELL_NODES] = {0.375f, 0.125f, 0.125f, 0.375f};
    for (size_t k = 0; k < 2; k++)
        for (size_t cell = 0; cell < cells; cell++) {
            const float *near = priors[k] + cell, others[] = {near[0], near[0], near[2], near[2]};
            float *out = d->inputs + k * TXS_INPUT_STEP + cell * TXS_CELL_NODES;
            float own = near[1], fisher_ratio = d->fisher_ratios[k];
            for (size_t i = 0; i < TXS_CELL_NODES; i++) {
                out[AT_PRIOR * TXS_INPUT_STEP + i] = own + shares[i] * (others[i] - own);
                out[AT_FISHER_RATIO * TXS_INPUT_STEP + i] = fisher_ratio;
            }
        }
}

/* `row` and `column` count cells from the rim of the sets. */
static void add_run(band_job *d, size_t row, size_t column, size_t cells) {
    size_t nodes = cells * TXS_CELL_NODES, x = (column - TXS_SET_HALO) * TXS_CELL_NODES;
    for (size_t node_row = 0; node_row < TXS_CELL_NODES; node_row++, d->inputs += nodes) {
        size_t y = (row - TXS_SET_HALO) * TXS_CELL_NODES + node_row;
        d->tile->bands->node_inputs(
            &d->plan, txs_tile_at(d->tile, 0, 0, 2 * y + TXS_CELL, 2 * x + TXS_CELL),
            txs_tile_at(d->tile, 0, 1, y + TXS_CELL_NODES, x + TXS_CELL_NODES), nodes, d->inputs);
        write_priors(d, row, node_row, column, cells);
        txs_add_nodes(d->band->pass, (txs_run){(uint32_t)y, (uint32_t)x, (uint32_t)nodes},
                      d->inputs, 1, TXS_INPUT_STEP);
    }
}

void txs_add_band_nodes(const txs_tile_buffer *tile, size_t channels,
                        const txs_gaussians *gaussians, const txs_band *band) {
    band_job d = {tile,
                  band,
                  {channels, TXS_TILE_CHANNEL, TXS_TILE_SIDE, .out_step = TXS_INPUT_STEP},
                  .inputs = band->inputs};
    txs_pairwise_lda ldas[2]; /* from all features, and from tones */
    for (size_t k = 0; k < 2; k++) {
        txs_fit_pairwise_lda(tile->dense, gaussians, channels, band->classes[0], band->classes[1],
                             k, &ldas[k]);
        d.plan.weights[k] = ldas[k].weights;
        d.plan.biases[k] = ldas[k].bias;
        d.fisher_ratios[k] = txs_fast_log(fminf(ldas[k].fisher_ratio, 1e4f) + 0.1f) / 3.0f;
        const float *slopes =
            gaussians->means + band->classes[k] * gaussians->columns + TXS_AT_DERIVATIVES;
        d.plan.typical_step += 0.25f * (slopes[0] + slopes[1]);
    }
    band->pass->n_runs = 0;
    for (size_t row = TXS_SET_HALO; row < TXS_SET_HALO + TXS_SPAN; row++)
        for (size_t column = TXS_SET_HALO, cells; column < TXS_SET_HALO + TXS_SPAN;
             column += cells + !cells) {
            for (cells = 0;
                 cells < TXS_ROW / TXS_CELL && band->cells.rows[row] >> (column + cells) & 1;)
                cells++;
            if (cells)
                add_run(&d, row, column, cells);
        }
}
