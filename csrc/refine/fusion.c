/* With p the pixel classifier's probability of a class at a pixel, and r = 1 if the region
 * classifier chose that class there, the class's logit is
 *
 *     z = g0 + g1 ln p + g2 p + g3 r
 *
 * The gates g change smoothly over the image. One small network gives them for every class, on
 * nodes of 4 x 4 pixels, from both opinions pooled over 4 to 32 pixels and from the distances to
 * the seeds. Each class has its own biases in it (reliability.c). No blur touches p or r
 * themselves, so a line one pixel wide survives where g1 and g2 are high, and a border stays clean
 * where g3 is.
 *
 * The network was trained at a smoothness of 1. Above that, a second pass adds Potts terms: the
 * class's share among the first pass's labels nearby. Below it, g1 is raised.
 *
 * Reference: Jacobs, Jordan, Nowlan and Hinton, Adaptive mixtures of local experts, 1991.
 * Cost: about 50 operations for each class of each pixel.
 */
#include "refine/fusion.h"

#include "classify/hypercolumns.h"
#include "refine/distances.h"
#include "runtime/elementary.h"

#define POTTS_WEIGHT 6.0f /* in logits, for each factor e of smoothness */
#define ROUGH_GATE 0.5f   /* added to g1 at a smoothness of 0 */

/* The smoothness at which the Potts term of each pooled level sets in: over 4, 8 and 16 pixels. */
enum { POTTS_LEVELS = 3 };
static const float potts_onsets[POTTS_LEVELS] = {1.0f, 3.0f, 9.0f};

typedef struct fusion_job {
    const txs_fusion_kernels *kernels;
    const txs_opinions *opinions;
    const txs_fusion *fusion;
    txs_hypercolumn_pass pass;
    txs_collapse gates;
    float roughness;
    size_t potts_levels; /* 0 in the first pass */
    float potts_weights[POTTS_LEVELS];
    txs_planes shares[POTTS_LEVELS];
    txs_fused out;
    txs_scratch passes, collapses, contests;
} fusion_job;

/* One class of one strip. */
typedef struct gating {
    const fusion_job *job;
    size_t label;
    txs_grid grids[TXS_GATE_GRIDS];
    txs_hypercolumn_pass pass;
} gating;

typedef struct contest_memory {
    float best[TXS_FUSION_ROWS][TXS_STRIP_WIDTH], total[TXS_FUSION_ROWS][TXS_STRIP_WIDTH];
    float ids[TXS_FUSION_ROWS][TXS_STRIP_WIDTH];
    float work[]; /* [classes][TXS_STRIP_WIDTH] */
} contest_memory;

size_t txs_list_gate_inputs(const txs_opinions *opinions, size_t k,
                            txs_grid grids[TXS_GATE_GRIDS]) {
    for (size_t i = 0; i < TXS_POOLED_LEVELS; i++)
        grids[i] = txs_grid_of_planes(&opinions->pooled[i], k * TXS_VOTES, TXS_VOTES);
    if (!opinions->distances.values)
        return TXS_POOLED_LEVELS;
    grids[TXS_POOLED_LEVELS] =
        txs_grid_of_planes(&opinions->distances, k * TXS_DISTANCES, TXS_DISTANCES);
    return TXS_GATE_GRIDS;
}

static txs_mlp gate_network(const txs_fusion *fusion, size_t k) {
    const float *biases = fusion->biases + k * TXS_GATE_BIASES;
    return (txs_mlp){TXS_GATE_INPUTS,
                     TXS_GATE_HIDDEN,
                     TXS_GATES,
                     TXS_VECTOR,
                     fusion->gates,
                     biases,
                     fusion->gates + TXS_GATE_INPUTS * TXS_GATE_HIDDEN,
                     biases + TXS_GATE_HIDDEN};
}

_Static_assert(TXS_GATE_INPUTS == TXS_POOLED_LEVELS * TXS_VOTES + TXS_DISTANCES,
               "the gates' inputs are miscounted");

static void sum_gates(void *user, size_t level, size_t y, txs_span xs, txs_blend above,
                      float *gates) {
    gating *g = user;
    const fusion_job *job = g->job;
    size_t count = xs.end - xs.begin, columns = txs_round_up(count, TXS_VECTOR);
    float *biases = gates + TXS_GATE_BIAS * TXS_ROW_STRIDE;
    if (level < TXS_GATE_LEVEL) {
        job->gates.kernels->blend(
            above, (txs_block_shape){TXS_GATES, columns, TXS_ROW_STRIDE, TXS_ROW_STRIDE}, gates);
        return;
    }
    /* Above the network's level there are only Potts terms, which go to the bias. */
    if (level == TXS_GATE_LEVEL)
        txs_run_hypercolumns(&g->pass, y, gates);
    else
        memset(biases, 0, columns * sizeof *biases);
    for (size_t x = 0; level == TXS_GATE_LEVEL && job->roughness > 0.0f && x < count; x++)
        gates[TXS_GATE_LOG_PIXEL * TXS_ROW_STRIDE + x] += job->roughness;
    for (size_t x = 0, at = TXS_GATE_BIAS * TXS_ROW_STRIDE; above.before && x < count; x++, at++)
        biases[x] += above.before[at] + above.share * (above.after[at] - above.before[at]);
    if (level < TXS_GATE_LEVEL + job->potts_levels) {
        float weight = job->potts_weights[level - TXS_GATE_LEVEL];
        const int16_t *shares =
            txs_plane_row(&job->shares[level - TXS_GATE_LEVEL], g->label, y) + xs.begin;
        for (size_t x = 0; x < count; x++)
            biases[x] += weight * TXS_QUANTUM * (float)shares[x];
    }
}

/* Writes `count` pixels from `first`, whose probabilities hold their logits so far. */
static void finish_row(const fusion_job *job, txs_contest contest, size_t first, size_t count,
                       float *work) {
    const uint8_t *valid = job->opinions->source->valid;
    size_t classes = job->opinions->classes;
    for (size_t x = 0; valid && x < count; x++)
        if (!valid[first + x]) {
            contest.ids[x] = 0.0f;
            if (contest.total)
                contest.total[x] = INFINITY;
        }
    job->kernels->write_ids(contest.ids, count, job->out.labels + first);
    for (size_t x = 0; job->out.confidence && x < count; x++)
        job->out.confidence[first + x] = 1.0f / contest.total[x];
    if (job->out.probabilities)
        job->kernels->normalise(contest, classes, count, work,
                                job->out.probabilities + first * classes);
}

static void fuse_strip(void *argument, size_t index, size_t worker) {
    const fusion_job *job = argument;
    const txs_opinions *opinions = job->opinions;
    contest_memory *memory = txs_scratch_of(job->contests, worker);
    txs_span ys, xs;
    txs_place_strip(opinions->source, index, &ys, &xs);
    size_t count = xs.end - xs.begin, width = opinions->source->width, classes = opinions->classes;
    bool totals = job->out.confidence || job->out.probabilities;
    gating g = {job, .pass = job->pass};
    txs_collapse gates = job->gates;
    gates.user = &g;
    gates.memory = txs_scratch_of(job->collapses, worker);
    g.pass.grids = g.grids;
    for (size_t k = 0; k < classes; k++) {
        txs_list_gate_inputs(opinions, g.label = k, g.grids);
        g.pass.mlp = gate_network(job->fusion, k);
        txs_start_collapse(&gates, xs);
        txs_start_hypercolumns(&g.pass, txs_scratch_of(job->passes, worker),
                               gates.xs[TXS_GATE_LEVEL]);
        for (size_t y = ys.begin, i = 0; y < ys.end; y++, i++) {
            size_t first = y * width + xs.begin;
            txs_contest contest = {memory->best[i], totals ? memory->total[i] : NULL,
                                   memory->ids[i]};
            float *logits = job->out.probabilities
                                ? job->out.probabilities + first * classes + k * count
                                : memory->work;
            txs_prefetch(txs_surprisal_row(opinions, k, y) + xs.begin, 2 * classes * width, count);
            txs_prefetch(opinions->region_labels + first, 2 * width * sizeof(uint16_t),
                         count * sizeof(uint16_t));
            job->kernels->apply_gates(
                txs_collapse_row(&gates, y), txs_surprisal_row(opinions, k, y) + xs.begin,
                opinions->region_labels + first, opinions->ids[k], count, logits);
            job->kernels->compete(logits, opinions->ids[k], k == 0, count, contest);
            if (k + 1 == classes)
                finish_row(job, contest, first, count, memory->work);
        }
    }
}

static bool fuse(txs_call *call, fusion_job job) {
    const txs_source *source = job.opinions->source;
    size_t mark = txs_mark(call), top = TXS_GATE_LEVEL + txs_max(job.potts_levels, 1) - 1;
    txs_grid grids[TXS_GATE_GRIDS];
    job.pass =
        txs_plan_hypercolumns(call, source, grids, txs_list_gate_inputs(job.opinions, 0, grids),
                              gate_network(job.fusion, 0));
    job.gates = (txs_collapse){
        TXS_KERNELS(call, planes), source->height, source->width, TXS_GATES, .top = top,
        .sum_level = sum_gates};
    job.passes = txs_new_zeroed_scratch(call, job.pass.bytes, 1);
    job.collapses = txs_new_zeroed_scratch(call, txs_collapse_floats(&job.gates), sizeof(float));
    job.contests = txs_new_scratch(
        call, 1, sizeof(contest_memory) + job.opinions->classes * TXS_STRIP_WIDTH * sizeof(float));
    txs_parallel(call, "fusion", txs_strip_count(source), fuse_strip, &job);
    txs_release(call, mark);
    return txs_ok(call);
}

bool txs_fuse(txs_call *call, const txs_opinions *opinions, const txs_fusion *fusion,
              float smoothness, txs_fused out) {
    fusion_job job = {TXS_KERNELS(call, fusion), opinions, fusion,
                      .roughness = ROUGH_GATE * (1.0f - smoothness)};
    size_t mark = txs_mark(call);
    if (smoothness > potts_onsets[0]) {
        job.out.labels =
            TXS_NEW(call, uint16_t, opinions->source->height * opinions->source->width);
        if (!fuse(call, job) || !txs_pool_labels(call, opinions, job.out.labels, job.shares))
            return false;
    }
    for (size_t i = 0; i < POTTS_LEVELS && smoothness > potts_onsets[i]; job.potts_levels = ++i) {
        if (i)
            txs_downsample_planes(call, opinions->source, &job.shares[i - 1], &job.shares[i]);
        job.potts_weights[i] = POTTS_WEIGHT * txs_fast_log(smoothness / potts_onsets[i]);
    }
    job.out = out;
    fuse(call, job);
    txs_release(call, mark);
    return txs_ok(call);
}
