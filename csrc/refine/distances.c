/* A place is likelier to be of the class whose seeds are nearest, and more so if no edge lies
 * between. Both distances are the least sum along a path of 8-connected steps, of
 *
 *     per_node x length + per_level x |change in the smoothed luminance|
 *
 * One sweep down and one up find the straight distance exactly, and the geodesic one well enough.
 *
 * References: Borgefors, Distance transformations in digital images, 1986; Criminisi, Sharp and
 * Blake, GeoS: geodesic image segmentation, ECCV 2008.
 * Cost: about 40 operations for each class of each node, of which there is one in 16 pixels.
 */
#include "refine/distances.h"

#define FAR 1e4f /* nodes: further than any seed matters */

/* The straight distance is in nodes. In the other, an edge of one standard deviation counts as much
 * as 60 nodes of flat ground. */
static const struct {
    float per_node, per_level;
} metrics[2] = {{1.0f, 0.0f}, {0.1f, 6.0f}};

typedef struct distance_job {
    const txs_planes_kernels *planes;
    const txs_fusion_kernels *kernels;
    const txs_planes *out;
    size_t stride; /* of the maps, whose rows have a spare value at either end */
    const float *guide;
    txs_scratch maps;
} distance_job;

static void scan_row(const float *guide, float per_node, float per_level, size_t width,
                     float *row) {
    /* Both directions at once, since each step must wait for the one before. */
    float rightward = FAR, leftward = FAR;
    for (size_t x = 0, back = width - 1; x < width; x++, back--) {
        rightward += per_node + per_level * fabsf(guide[x] - (guide - 1)[x]);
        row[x] = rightward = row[x] < rightward ? row[x] : rightward;
        leftward += per_node + per_level * fabsf(guide[back] - guide[back + 1]);
        row[back] = leftward = row[back] < leftward ? row[back] : leftward;
    }
}

/* The output plane comes in as 1 at the seeds and 0 elsewhere. */
static void measure_plane(void *argument, size_t index, size_t worker) {
    const distance_job *job = argument;
    size_t height = job->out->height, width = job->out->width, stride = job->stride;
    float per_node = metrics[index % 2].per_node, per_level = metrics[index % 2].per_level;
    float *map = (float *)txs_scratch_of(job->maps, worker) + 1;
    for (size_t y = 0; y < height; y++) {
        const int16_t *seeded = txs_plane_row(job->out, 2 * index, y);
        float *row = map + y * stride;
        for (size_t x = 0; x < width; x++)
            row[x] = seeded[x] ? 0.0f : FAR;
        row[-1] = row[width] = FAR;
    }
    for (size_t turn = 0, before = 0; turn < 2 * height - 1; turn++) {
        size_t y = turn < height ? turn : 2 * height - 2 - turn;
        const float *guide = job->guide + y * stride;
        if (turn)
            job->kernels->relax(map + before * stride, job->guide + before * stride, guide,
                                per_node, per_level, width, map + y * stride);
        scan_row(guide, per_node, per_level, width, map + y * stride);
        before = y;
    }
    job->planes->logarithm(map, 1.0f, height * stride - 1);
    job->planes->pack(map, 0.5f * TXS_ONE,
                      (txs_block_shape){height, width, stride, job->out->count * job->out->stride},
                      txs_plane_row(job->out, 2 * index, 0));
}

static void measure_margins(void *argument, size_t y, size_t worker) {
    (void)worker;
    enum { RUN = 128 };
    const txs_planes *out = ((const distance_job *)argument)->out;
    for (size_t first = 0; first < out->stride; first += RUN)
        for (size_t kind = TXS_STRAIGHT; kind < TXS_DISTANCES; kind += 2) {
            size_t count = txs_min(RUN, out->stride - first);
            int16_t nearest[RUN], second[RUN];
            for (size_t x = 0; x < RUN; x++)
                nearest[x] = second[x] = INT16_MAX;
            for (size_t plane = kind; plane < out->count; plane += TXS_DISTANCES) {
                const int16_t *row = txs_plane_row(out, plane, y) + first;
                for (size_t x = 0; x < count; x++) {
                    int16_t farther = row[x] > nearest[x] ? row[x] : nearest[x];
                    second[x] = farther < second[x] ? farther : second[x];
                    nearest[x] = row[x] < nearest[x] ? row[x] : nearest[x];
                }
            }
            for (size_t plane = kind; plane < out->count; plane += TXS_DISTANCES) {
                const int16_t *restrict row = txs_plane_row(out, plane, y) + first;
                int16_t *restrict margins = txs_plane_row(out, plane + 1, y) + first;
                for (size_t x = 0; x < count; x++)
                    margins[x] =
                        (int16_t)(row[x] - (row[x] == nearest[x] ? second[x] : nearest[x]));
            }
        }
}

static void place_seeds(const txs_call *call, const txs_source *source, const uint16_t *seeds,
                        const txs_seed_ids *ids, const txs_planes *out) {
    memset(out->values, 0, out->height * out->count * out->stride * sizeof *out->values);
    for (size_t y = 0; y < source->height; y++) {
        const uint16_t *row = seeds + y * source->width;
        const uint8_t *valid = source->valid ? source->valid + y * source->width : NULL;
        for (txs_span run = {0, 0};
             txs_next_seed_run(TXS_KERNELS(call, labels), row, source->width, &run);) {
            int16_t *straight = txs_plane_row(
                out, (ids->labels[row[run.begin]] - 1u) * TXS_DISTANCES, y >> out->level);
            for (size_t x = run.begin; x < run.end; x++)
                if (!valid || valid[x])
                    straight[x >> out->level] =
                        straight[TXS_GEODESIC * out->stride + (x >> out->level)] = 1;
        }
    }
}

bool txs_measure_seed_distances(txs_call *call, const txs_features *features, const uint16_t *seeds,
                                const txs_seed_ids *ids, txs_planes *distances) {
    *distances = txs_new_planes(call, features->source, TXS_GATE_LEVEL, ids->count * TXS_DISTANCES);
    size_t mark = txs_mark(call), stride = distances->width + 2, size = distances->height * stride;
    float *guide = TXS_ZEROS(call, float, size);
    distance_job job = {TXS_KERNELS(call, planes), TXS_KERNELS(call, fusion), distances, stride,
                        .maps = txs_new_scratch(call, size, sizeof(float))};
    if (!txs_ok(call))
        return false;
    /* A level's first feature is its smoothed luminance. */
    const txs_grid *level = txs_pixel_grids(features) + TXS_GATE_LEVEL;
    job.planes->unpack(level->values,
                       (txs_block_shape){distances->height, distances->width,
                                         (size_t)level->strides[TXS_Y], stride},
                       guide + 1);
    job.guide = guide + 1;
    place_seeds(call, features->source, seeds, ids, distances);
    txs_parallel(call, "distances", 2 * ids->count, measure_plane, &job);
    txs_parallel(call, "distances", distances->height, measure_margins, &job);
    txs_release(call, mark);
    return txs_ok(call);
}
