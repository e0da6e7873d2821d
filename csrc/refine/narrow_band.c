/* Makes the border network's inputs, which kernels/narrow_band.h lists. The pixels say which class
 * they resemble and where edges lie, the cells say roughly where the border is, and the Fisher
 * ratios say how far the pixels can be trusted.
 *
 * Cost: about 200 operations a pixel of the band, and two discriminants for each band.
 */
#include "refine/narrow_band.h"

#include "features/cells.h"
#include "runtime/elementary.h"

_Static_assert((int)TXS_IN_END == (int)TXS_BORDER_INPUTS,
               "each input of the border network has a name");

/* A Fisher ratio is held within these bounds, and its log is scaled to about ±3. */
#define FISHER_RATIO_FLOOR 0.1f
#define MAX_FISHER_RATIO 1e4f
#define LOG_FISHER_RATIO_UNIT 3.0f

typedef struct band_job {
    const txs_narrow_band_kernels *kernels;
    const txs_tile_buffer *tile;
    const txs_band *band;
    txs_lda_plan plan;
    float fisher_ratios[2];
    float *inputs; /* of the next node */
} band_job;

/* The next cell's weight in linear interpolation at each node of a cell. */
static const float next_cell_shares[TXS_CELL_NODES] = {0.375f, 0.125f, 0.125f, 0.375f};

/* Whether the cells of a column are in a set, interpolated linearly at a row of nodes. */
static float membership(const txs_cell_set *set, size_t row, size_t node_row, size_t column) {
    float share = next_cell_shares[node_row];
    size_t other = node_row < TXS_CELL_NODES / 2 ? row - 1 : row + 1;
    return (1.0f - share) * (float)(set->rows[row] >> column & 1) +
           share * (float)(set->rows[other] >> column & 1);
}

/* Writes the inputs that come from no pixel: the memberships and the Fisher ratios. */
static void write_priors(const band_job *job, size_t row, size_t node_row, size_t column,
                         size_t cells) {
    float priors[2][TXS_SPAN + 2];
    for (size_t i = 0; i < cells + 2; i++) {
        float first = membership(job->band->members[0], row, node_row, column + i - 1);
        float second = membership(job->band->members[1], row, node_row, column + i - 1);
        priors[0][i] = first - second;
        priors[1][i] = first + second;
    }
    for (size_t k = 0; k < 2; k++)
        for (size_t cell = 0; cell < cells; cell++) {
            const float *near = priors[k] + cell, others[] = {near[0], near[0], near[2], near[2]};
            float *out = job->inputs + k * TXS_INPUT_STEP + cell * TXS_CELL_NODES;
            float own = near[1], fisher_ratio = job->fisher_ratios[k];
            for (size_t i = 0; i < TXS_CELL_NODES; i++) {
                out[TXS_IN_MEMBERSHIP * TXS_INPUT_STEP + i] =
                    own + next_cell_shares[i] * (others[i] - own);
                out[TXS_IN_FISHER_RATIO * TXS_INPUT_STEP + i] = fisher_ratio;
            }
        }
}

/* `row` and `column` count cells from the corner of a txs_cell_set. */
static void add_run(band_job *job, size_t row, size_t column, size_t cells) {
    size_t nodes = cells * TXS_CELL_NODES, x = (column - TXS_SET_HALO) * TXS_CELL_NODES;
    for (size_t node_row = 0; node_row < TXS_CELL_NODES; node_row++, job->inputs += nodes) {
        size_t y = (row - TXS_SET_HALO) * TXS_CELL_NODES + node_row;
        job->kernels->node_inputs(
            &job->plan, txs_tile_at(job->tile, 0, 0, 2 * y + TXS_CELL, 2 * x + TXS_CELL),
            txs_tile_at(job->tile, 0, 1, y + TXS_CELL_NODES, x + TXS_CELL_NODES), nodes,
            job->inputs);
        write_priors(job, row, node_row, column, cells);
        txs_add_nodes(job->band->pass, (txs_run){(uint32_t)y, (uint32_t)x, (uint32_t)nodes},
                      job->inputs, 1, TXS_INPUT_STEP);
    }
}

static void fit_lda(const band_job *job, const txs_gaussians *gaussians, bool intensities_only,
                    txs_pairwise_lda *lda) {
    size_t used[TXS_MAX_GAUSSIAN_COLUMNS], count = 0;
    for (size_t k = 0; k < txs_pointwise_count(job->plan.channels); k++)
        if (!intensities_only || txs_pointwise_is_intensity(k))
            used[count++] = k;
    txs_fit_pairwise_lda(job->tile->dense, gaussians, job->band->classes[0], job->band->classes[1],
                         used, count, lda);
}

void txs_add_band_nodes(const txs_narrow_band_kernels *kernels, const txs_tile_buffer *tile,
                        size_t channels, const txs_gaussians *gaussians, const txs_band *band) {
    band_job job = {kernels,
                    tile,
                    band,
                    {channels, TXS_TILE_CHANNEL, TXS_TILE_SIDE, .out_step = TXS_INPUT_STEP},
                    .inputs = band->inputs};
    txs_pairwise_lda ldas[2]; /* from all features, and from intensities */
    for (size_t k = 0; k < 2; k++) {
        fit_lda(&job, gaussians, k, &ldas[k]);
        job.plan.weights[k] = ldas[k].weights;
        job.plan.biases[k] = ldas[k].bias;
        job.fisher_ratios[k] =
            txs_fast_log(fminf(ldas[k].fisher_ratio, MAX_FISHER_RATIO) + FISHER_RATIO_FLOOR) /
            LOG_FISHER_RATIO_UNIT;
        /* The mean, over both classes, of the first differences across and down. */
        const float *differences =
            gaussians->means + band->classes[k] * gaussians->columns + TXS_AT_DERIVATIVES;
        job.plan.typical_step += 0.25f * (differences[0] + differences[1]);
    }
    band->pass->n_runs = 0;
    for (size_t row = TXS_SET_HALO; row < TXS_SET_HALO + TXS_SPAN; row++)
        for (size_t column = TXS_SET_HALO, cells; column < TXS_SET_HALO + TXS_SPAN;
             column += cells + !cells) {
            for (cells = 0;
                 cells < TXS_ROW / TXS_CELL && band->cells.rows[row] >> (column + cells) & 1;)
                cells++;
            if (cells)
                add_run(&job, row, column, cells);
        }
}
