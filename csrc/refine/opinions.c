/* The finest pooled level holds means over boxes of 4 x 4 pixels, and each further one is the level
 * before, filtered and halved. Where pixels do not count the region classifier has no opinion, so
 * the pixel classifier's stands in, which it forms on the mirrored fill.
 *
 * Cost: that of the pixel classifier, and a byte for each class of each pixel.
 */
#include "refine/opinions.h"

#include "classify/hypercolumns.h"

enum { BOX = 1 << TXS_GATE_LEVEL };

size_t txs_strip_count(const txs_source *source) {
    return txs_ceil_div(source->height, TXS_FUSION_ROWS) *
           txs_ceil_div(source->width, TXS_STRIP_WIDTH);
}

void txs_place_strip(const txs_source *source, size_t index, txs_span *ys, txs_span *xs) {
    size_t across = txs_ceil_div(source->width, TXS_STRIP_WIDTH);
    *ys = txs_task_span(index / across, TXS_FUSION_ROWS, source->height);
    *xs = txs_task_span(index % across, TXS_STRIP_WIDTH, source->width);
}

/* Stores the means of boxes from `sums`, a row of sums over `rows` rows, and clears it. */
static void store_boxes(const txs_planes_kernels *kernels, float *sums, size_t rows, txs_span xs,
                        int16_t *out) {
    size_t count = xs.end - xs.begin, boxes = txs_ceil_div(count, BOX);
    float means[TXS_STRIP_WIDTH / BOX], scale = 1.0f / (float)(BOX * rows);
    for (size_t x = count; x < boxes * BOX; x++)
        sums[x] = sums[count - 1];
    for (size_t x = 0; x < boxes; x++)
        means[x] = scale * ((sums[4 * x] + sums[4 * x + 1]) + (sums[4 * x + 2] + sums[4 * x + 3]));
    kernels->pack(means, TXS_ONE, (txs_block_shape){1, boxes, 0, 0}, out + xs.begin / BOX);
    memset(sums, 0, boxes * BOX * sizeof *sums);
}

typedef struct opinion_job {
    const txs_fusion_kernels *kernels;
    const txs_opinions *opinions;
    txs_hypercolumn_pass pass;
    txs_scratch memory, rows;
} opinion_job;

static void classify_strip(void *argument, size_t index, size_t worker) {
    const opinion_job *job = argument;
    const txs_opinions *opinions = job->opinions;
    size_t classes = opinions->classes, width = opinions->source->width;
    txs_span ys, xs;
    txs_place_strip(opinions->source, index, &ys, &xs);
    txs_hypercolumn_pass pass = job->pass;
    txs_start_hypercolumns(&pass, txs_scratch_of(job->memory, worker), xs);
    float *logits = txs_scratch_of(job->rows, worker), *chances = logits + classes * TXS_ROW_STRIDE,
          *sums = chances + classes * TXS_ROW_STRIDE;
    for (size_t y = ys.begin; y < ys.end; y++) {
        txs_prefetch(opinions->region_labels + y * width + xs.begin, 0,
                     (xs.end - xs.begin) * sizeof(uint16_t));
        txs_run_hypercolumns(&pass, y, logits);
        job->kernels->softmax(logits, classes, xs.end - xs.begin, chances, width,
                              txs_surprisal_row(opinions, 0, y) + xs.begin);
        for (size_t k = 0; k < classes; k++)
            job->kernels->add_votes(chances + k * TXS_ROW_STRIDE,
                                    opinions->region_labels + y * width + xs.begin,
                                    opinions->ids[k], xs.end - xs.begin, TXS_ROW_STRIDE,
                                    sums + k * TXS_VOTES * TXS_ROW_STRIDE);
        for (size_t plane = 0;
             (y % BOX == BOX - 1 || y + 1 == ys.end) && plane < classes * TXS_VOTES; plane++)
            store_boxes(pass.hidden.kernels, sums + plane * TXS_ROW_STRIDE, y % BOX + 1, xs,
                        txs_plane_row(opinions->pooled, plane, y / BOX));
    }
}

bool txs_gather_opinions(txs_call *call, const txs_features *features, const txs_mlp *classifier,
                         const uint16_t *ids, const uint16_t *region_labels,
                         txs_opinions *opinions) {
    const txs_source *source = features->source;
    size_t classes = classifier->outputs;
    *opinions = (txs_opinions){
        source, classes, ids, region_labels,
        .surprisals = TXS_NEW(call, uint8_t, txs_product(source->height * source->width, classes))};
    opinions->pooled[0] = txs_new_planes(call, source, TXS_GATE_LEVEL, classes * TXS_VOTES);
    size_t mark = txs_mark(call);
    opinion_job job = {TXS_KERNELS(call, fusion), opinions,
                       .pass = txs_plan_hypercolumns(call, source, txs_pixel_grids(features),
                                                     txs_pixel_grid_count(features), *classifier)};
    job.memory = txs_new_zeroed_scratch(call, job.pass.bytes, 1);
    job.rows =
        txs_new_zeroed_scratch(call, classes * (2 + TXS_VOTES) * TXS_ROW_STRIDE, sizeof(float));
    txs_parallel(call, "classifying pixels", txs_strip_count(source), classify_strip, &job);
    txs_release(call, mark);
    for (size_t i = 1; i < TXS_POOLED_LEVELS; i++)
        txs_downsample_planes(call, source, &opinions->pooled[i - 1], &opinions->pooled[i]);
    return txs_ok(call);
}

typedef struct pool_job {
    const txs_planes_kernels *planes;
    const txs_fusion_kernels *kernels;
    const txs_opinions *opinions;
    const uint16_t *labels;
    const txs_planes *shares;
} pool_job;

static void pool_strip(void *argument, size_t index, size_t worker) {
    (void)worker;
    const pool_job *job = argument;
    const txs_source *source = job->opinions->source;
    const float none[TXS_STRIP_WIDTH] = {0};
    float sums[TXS_VOTES][TXS_STRIP_WIDTH] = {{0}};
    txs_span ys, xs;
    txs_place_strip(source, index, &ys, &xs);
    for (size_t k = 0; k < job->opinions->classes; k++)
        for (size_t y = ys.begin; y < ys.end; y++) {
            job->kernels->add_votes(none, job->labels + y * source->width + xs.begin,
                                    job->opinions->ids[k], xs.end - xs.begin, TXS_STRIP_WIDTH,
                                    sums[0]);
            if (y % BOX == BOX - 1 || y + 1 == ys.end)
                store_boxes(job->planes, sums[TXS_REGION_VOTE], y % BOX + 1, xs,
                            txs_plane_row(job->shares, k, y / BOX));
        }
}

bool txs_pool_labels(txs_call *call, const txs_opinions *opinions, const uint16_t *labels,
                     txs_planes *shares) {
    *shares = txs_new_planes(call, opinions->source, TXS_GATE_LEVEL, opinions->classes);
    pool_job job = {TXS_KERNELS(call, planes), TXS_KERNELS(call, fusion), opinions, labels, shares};
    return txs_parallel(call, "smoothing", txs_strip_count(opinions->source), pool_strip, &job);
}
