/* A residual network of depthwise separable convolutions. For the inputs x of each node:
 *
 *     h  = relu(x A + a)
 *     h += relu(D(h) B + b)     for each block, where D is a dilated depthwise 3 x 3 filter
 *     y  = h C + c
 *
 * Only the listed nodes are computed, and all other places read as 0, so one routine serves masked
 * grids, narrow bands and plain lists.
 *
 * Reference: the separable blocks of Howard and others, MobileNets, 2017.
 * Cost: one product a weight for each node.
 */
#include "nn/network.h"

#include <string.h>

enum { TASKS = 16 }; /* of a step, at most */

size_t txs_weight_count(const txs_network *network) {
    size_t filtered = 0;
    for (size_t block = 0; block < network->blocks; block++)
        filtered += network->dilations[block] > 0;
    return TXS_WEIGHT_COUNT(network->inputs, network->width, network->outputs, network->blocks,
                            filtered);
}

txs_forward_pass txs_plan_pass(txs_dense dense, const txs_network *network, size_t height,
                               size_t width, size_t max_nodes) {
    size_t longest = TXS_MAX_BLUR_DILATION;
    for (size_t block = 0; block < network->blocks; block++)
        longest = txs_max(longest, network->dilations[block]);
    /* A step that leaves a thin grid may as well stop just outside it. Rows share their halos. */
    txs_forward_pass pass = {dense, network, txs_min(longest, height), txs_min(longest, width),
                             .max_nodes = max_nodes};
    pass.stride = width + pass.halo_columns;
    pass.places = (height + 2 * pass.halo_rows) * pass.stride + pass.halo_columns;
    pass.bytes =
        (pass.places + max_nodes) * network->width * sizeof(float) + max_nodes * sizeof(txs_run);
    return pass;
}

void txs_start_pass(txs_forward_pass *pass, void *memory) {
    size_t width = pass->network->width;
    pass->grid = memset(memory, 0, pass->places * width * sizeof(float));
    pass->packed = pass->grid + pass->places * width;
    pass->runs = (txs_run *)(pass->packed + pass->max_nodes * width);
}

static float *state_of(const txs_forward_pass *pass, const txs_run *run, size_t width) {
    return pass->grid +
           ((run->y + pass->halo_rows) * pass->stride + run->x + pass->halo_columns) * width;
}

static void run_layer(txs_dense dense, txs_product_plan plan, bool rectify, bool add) {
    plan.bias = plan.right + plan.inner * plan.columns;
    plan.rectify = rectify;
    plan.add = add;
    dense->multiply(&plan);
}

void txs_feed_nodes(const txs_forward_pass *pass, txs_run run, const float *inputs,
                    size_t node_step, size_t input_step) {
    const txs_network *network = pass->network;
    txs_product_plan plan = txs_plan(inputs, network->weights, run.count, network->inputs,
                                     network->width, state_of(pass, &run, network->width));
    plan.left_row_step = node_step;
    plan.left_inner_step = input_step;
    run_layer(pass->dense, plan, true, false);
}

void txs_add_nodes(txs_forward_pass *pass, txs_run run, const float *inputs, size_t node_step,
                   size_t input_step) {
    txs_feed_nodes(pass, run, inputs, node_step, input_step);
    pass->runs[pass->n_runs++] = run;
}

/* From the grid to the packed rows. */
static void convolve_neighbours(const txs_forward_pass *pass, size_t dilation, size_t width,
                                const float *taps) {
    size_t down = txs_min(dilation, pass->halo_rows) * pass->stride * width;
    size_t across = txs_min(dilation, pass->halo_columns) * width;
    float *out = pass->packed;
    TXS_EACH_RUN (run, pass) {
        const float *state = state_of(pass, run, width), *from[9];
        for (size_t k = 0; k < 9; k++)
            from[k] = state - down - across + k / 3 * down + k % 3 * across;
        if (dilation)
            pass->dense->depthwise_3x3(from, run->count, width, taps, out);
        else
            memcpy(out, state, run->count * width * sizeof *out);
        out += run->count * width;
    }
}

/* A pass is a row of steps: a block's filter, then its matrix, and in the end the last layer. The
 * runs of one step are independent. `first` counts the nodes before the pass's own runs. */
static void take_step(txs_forward_pass pass, size_t step, size_t first) {
    const txs_network *network = pass.network;
    size_t width = network->width, block = step / 2;
    const float *weights = network->weights + (network->inputs + 1) * width;
    for (size_t k = 0; k < block; k++)
        weights += (width + 1 + (network->dilations[k] ? 9 : 0)) * width;
    bool last = block == network->blocks;
    size_t columns = last ? network->outputs : width;
    float *rows = pass.packed += first * columns;
    if (!last && step % 2 == 0) {
        convolve_neighbours(&pass, network->dilations[block], width, weights);
        return;
    }
    weights += !last && network->dilations[block] ? 9 * width : 0;
    TXS_EACH_RUN (run, &pass) {
        float *state = state_of(&pass, run, width);
        run_layer(
            pass.dense,
            txs_plan(last ? state : rows, weights, run->count, width, columns, last ? rows : state),
            !last, !last);
        if (last)
            memset(state, 0, run->count * width * sizeof *state);
        rows += run->count * columns;
    }
}

float *txs_finish_pass(const txs_forward_pass *pass) {
    for (size_t step = 0; step <= 2 * pass->network->blocks; step++)
        take_step(*pass, step, 0);
    return pass->packed;
}

typedef struct step_job {
    const txs_forward_pass *pass;
    size_t step, runs_per_task;
} step_job;

static void take_part_of_step(void *argument, size_t index, size_t worker) {
    (void)worker;
    const step_job *job = argument;
    txs_forward_pass part = *job->pass;
    txs_span own = txs_task_span(index, job->runs_per_task, part.n_runs);
    size_t first = 0;
    for (size_t i = 0; i < own.begin; i++)
        first += part.runs[i].count;
    part.runs += own.begin, part.n_runs = own.end - own.begin;
    take_step(part, job->step, first);
}

float *txs_finish_pass_in_parallel(txs_call *call, const char *stage,
                                   const txs_forward_pass *pass) {
    step_job job = {pass, 0, pass->n_runs / TASKS + 1};
    for (; job.step <= 2 * pass->network->blocks; job.step++)
        txs_parallel(call, stage, txs_ceil_div(pass->n_runs, job.runs_per_task), take_part_of_step,
                     &job);
    return pass->packed;
}

void txs_blur_outputs(const txs_forward_pass *pass, size_t dilation) {
    size_t width = pass->network->outputs;
    const float *outputs = pass->packed;
    TXS_EACH_RUN (run, pass) {
        memcpy(state_of(pass, run, width), outputs, run->count * width * sizeof *outputs);
        outputs += run->count * width;
    }
    convolve_neighbours(pass, dilation, width, NULL);
    TXS_EACH_RUN (run, pass)
        memset(state_of(pass, run, width), 0, run->count * width * sizeof *outputs);
}
