/* Each slice is labelled by itself, so its errors differ from the next one's, and a mean along z
 * cancels them. But it also erases what is thin along z. So each class has its own Gaussian:
 *
 *     deviation = min(IN_PLANE x area / (border x aspect),  ALONG_Z x paired / moved)
 *
 * The first term takes a class to be as thick along z as it is in the slices, in physical units.
 * The second is its mean run along z, which guards a thin layer that lies in the slices' plane.
 * Where a neighbour is masked or beyond the volume, the voxel itself stands in.
 *
 * Cost: at most 17 products for each class of each voxel, and 2 bytes for each within reach.
 */
#include "refine/depth_smoothing.h"

#include <math.h>

#include "runtime/elementary.h"

#define IN_PLANE 0.25
#define ALONG_Z 0.17
#define MAX_DEVIATION 3.0  /* slices, at a smoothness of 1 */
#define MIN_DEVIATION 0.4f /* below which the neighbours weigh next to nothing */

enum { RUN = 512 }; /* pixels at a time */

void txs_add_extents(const uint16_t *labels, const uint16_t *other, size_t gap, size_t height,
                     size_t width, txs_class_extent *extents) {
    for (size_t y = 0, i = 0; y < height; y++)
        for (size_t x = 0; x < width; x++, i++) {
            uint16_t own = labels[i];
            uint16_t sides[2] = {labels[i + (x + 1 < width)], labels[i + (y + 1 < height) * width]};
            extents[own].area++;
            for (size_t k = 0; k < 2; k++)
                if (sides[k] != own && sides[k] && own)
                    extents[own].border++, extents[sides[k]].border++;
            if (gap && other[i]) {
                extents[own].paired++;
                extents[own].moved += other[i] != own ? 1.0 / (double)gap : 0.0;
            }
        }
}

float txs_smoothing_deviation(txs_class_extent e, double aspect, float smoothness) {
    double deviation = fmin(IN_PLANE * e.area / (fmax(e.border, 1.0) * aspect),
                            ALONG_Z * e.paired / fmax(e.moved, 1.0));
    deviation = fmin(deviation, MAX_DEVIATION) * sqrt(smoothness);
    return (float)fmin(deviation, 0.5 * TXS_MAX_SMOOTHING_REACH);
}

size_t txs_smoothing_reach(const float *deviations, size_t count) {
    float widest = 0.0f;
    for (size_t k = 0; k < count; k++)
        widest = fmaxf(widest, deviations[k]);
    return widest < MIN_DEVIATION ? 0 : (size_t)ceilf(2.0f * widest);
}

/* Slices of 2^n voxels would all fall in the same sets of the cache. */
static size_t slot_size(const txs_depth_smoother *s) {
    return s->classes * s->height * s->width + RUN + TXS_CACHE_LINE;
}

txs_depth_smoother txs_new_depth_smoother(txs_call *call, const size_t shape[3], size_t classes,
                                          const uint16_t *ids, const float *deviations) {
    size_t reach = txs_smoothing_reach(deviations, classes);
    txs_depth_smoother s = {shape[0],  shape[1], shape[2],
                            classes,   reach,    .n_slots = txs_min(2 * reach + 1, shape[0]),
                            .ids = ids};
    s.taps = TXS_ZEROS(call, float, classes *(reach + 1));
    s.slots = TXS_NEW(call, uint16_t, txs_product(s.n_slots, slot_size(&s)));
    for (size_t k = 0; txs_ok(call) && k < classes; k++) {
        float *taps = s.taps + k * (reach + 1), total = taps[0] = 1.0f;
        for (size_t j = 1; j <= txs_smoothing_reach(deviations + k, 1); j++) {
            taps[j] = txs_fast_exp(-0.5f * (float)(j * j) / (deviations[k] * deviations[k]));
            total += 2.0f * taps[j];
        }
        for (size_t j = 0; j <= reach; j++)
            taps[j] /= total;
    }
    return s;
}

static uint16_t *slot_row(const txs_depth_smoother *s, size_t z, size_t y, size_t k) {
    return s->slots + z % s->n_slots * slot_size(s) + (y * s->classes + k) * s->width;
}

typedef struct slice_job {
    const txs_depth_kernels *kernels;
    const txs_depth_smoother *smoother;
    size_t z, rows;
    const float *in;
    uint16_t *labels;
    float *confidence, *probabilities;
} slice_job;

static slice_job new_job(const txs_call *call, const txs_depth_smoother *s, size_t z) {
    return (slice_job){TXS_KERNELS(call, depth), s, z,
                       .rows = txs_rows_per_task(s->width * s->classes)};
}

static void store_rows(void *argument, size_t index, size_t worker) {
    (void)worker;
    const slice_job *job = argument;
    const txs_depth_smoother *s = job->smoother;
    txs_span ys = txs_task_span(index, job->rows, s->height);
    for (size_t y = ys.begin; y < ys.end; y++)
        for (size_t k = 0; k < s->classes; k++)
            job->kernels->quantise(job->in + y * s->width * s->classes + k, s->classes, s->width,
                                   slot_row(s, job->z, y, k));
}

bool txs_add_slice(txs_call *call, const txs_depth_smoother *smoother, size_t z,
                   const float *probabilities) {
    slice_job job = new_job(call, smoother, z);
    job.in = probabilities;
    return txs_parallel(call, "smoothing", txs_ceil_div(smoother->height, job.rows), store_rows,
                        &job);
}

static void smooth_class(const slice_job *job, size_t k, size_t y, txs_span xs, float *sums) {
    const txs_depth_smoother *s = job->smoother;
    memset(sums, 0, (xs.end - xs.begin) * sizeof *sums);
    for (size_t j = 0; j <= 2 * s->reach; j++) {
        float tap = s->taps[k * (s->reach + 1) + (j < s->reach ? s->reach - j : j - s->reach)];
        size_t z = job->z + j - s->reach; /* below 0 it wraps around */
        z = z < s->depth ? z : job->z;
        if (tap > 0.0f)
            job->kernels->add_neighbour(slot_row(s, job->z, y, k) + xs.begin,
                                        slot_row(s, z, y, k) + xs.begin,
                                        job->labels + (z * s->height + y) * s->width + xs.begin,
                                        tap, xs.end - xs.begin, sums);
    }
}

static void smooth_run(const slice_job *job, size_t y, txs_span xs) {
    const txs_depth_smoother *s = job->smoother;
    size_t count = xs.end - xs.begin, first = y * s->width + xs.begin;
    float sums[RUN], best[RUN], total[RUN];
    uint16_t ids[RUN], *labels = job->labels + job->z * s->height * s->width + first;
    float *probabilities = job->probabilities ? job->probabilities + first * s->classes : NULL;
    for (size_t k = 0; k < s->classes; k++) {
        smooth_class(job, k, y, xs, sums);
        job->kernels->keep_best(sums, s->ids[k], k == 0, count, best, total, ids);
        for (size_t x = 0; probabilities && x < count; x++)
            probabilities[x * s->classes + k] = sums[x];
    }
    for (size_t x = 0; x < count; x++)
        labels[x] = labels[x] ? ids[x] : 0;
    for (size_t x = 0; job->confidence && x < count; x++)
        job->confidence[first + x] = labels[x] ? best[x] / total[x] : 0.0f;
    /* A voxel that was rejected as unknown has no label, but keeps its probabilities. */
    for (size_t x = 0; probabilities && x < count; x++) {
        bool counts = labels[x];
        for (size_t k = 0; !counts && k < s->classes; k++)
            counts = slot_row(s, job->z, y, k)[xs.begin + x];
        for (size_t k = 0; k < s->classes; k++)
            probabilities[x * s->classes + k] =
                counts ? probabilities[x * s->classes + k] / total[x] : 0.0f;
    }
}

static void smooth_rows(void *argument, size_t index, size_t worker) {
    (void)worker;
    const slice_job *job = argument;
    size_t width = job->smoother->width;
    txs_span ys = txs_task_span(index, job->rows, job->smoother->height);
    for (size_t y = ys.begin; y < ys.end; y++)
        for (size_t run = 0; run * RUN < width; run++)
            smooth_run(job, y, txs_task_span(run, RUN, width));
}

bool txs_smooth_slice(txs_call *call, const txs_depth_smoother *smoother, size_t z,
                      uint16_t *labels, float *confidence, float *probabilities) {
    slice_job job = new_job(call, smoother, z);
    job.labels = labels, job.confidence = confidence, job.probabilities = probabilities;
    return txs_parallel(call, "smoothing", txs_ceil_div(smoother->height, job.rows), smooth_rows,
                        &job);
}
