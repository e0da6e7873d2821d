/* The regions' first features: from the caller's seeds, or by saliency (Liu, Wang and Srivastava
 * 2001, section 3).
 *
 * A node is salient if its window agrees with the larger one round it and with the four in that
 * one's corners, and differs from the features chosen so far. The choice here is generous; merge.c
 * then removes what the image does not bear out. Cost: nodes x bins a seed.
 */
#include <math.h>
#include <string.h>

#include "labels/seeds.h"
#include "papers/histogram/regions.h"

enum { MAX_FOUND = 24 }; /* seeds, or twice a wanted count; each costs a pass over the nodes */

#define MIN_COVERAGE 0.7f /* of a wide window; one that is cut more is too noisy to judge */
/* A seed's χ² from those before must be so many times its inhomogeneity, and a trace more. */
#define MIN_NOVELTY_RATIO 1.2f
#define MIN_NOVELTY 1e-4f
#define MAX_DISTANCE 2.0f /* that χ² can have */

static size_t pixel_of(size_t node, size_t stride, size_t size) {
    return txs_min(node * stride + stride / 2, size - 1);
}

bool txs_take_seeds(txs_call *call, const txs_source *source, const uint16_t *seeds,
                    txs_region_map *map) {
    const txs_node_grid *grid = map->grid;
    uint16_t *seed_labels = map->seed_labels = TXS_ZEROS(call, uint16_t, grid->count);
    size_t mark = txs_mark(call);
    txs_seed_ids ids;
    uint16_t *latest = TXS_ZEROS(call, uint16_t, grid->count);
    if (!txs_list_seed_ids(call, source, &seeds, 1, &ids) ||
        !TXS_REQUIRE(call, ids.count <= TEXSEG_MAX_REGIONS,
                     "seeds holds more than %d different ids", TEXSEG_MAX_REGIONS))
        return false;
    map->label_of_id = txs_keep(ids.labels);
    for (size_t label = 1; label <= ids.count; label++)
        if (!txs_add_region(call, map, (texseg_region){.id = ids.ids[label]}))
            return false;

    /* A feature is the mean window of the nodes that the seeds touch. */
    for (size_t y = 0; y < source->height; y++)
        for (size_t x = 0; x < source->width; x++) {
            size_t at = y * source->width + x;
            if (!seeds[at] || (source->valid && !source->valid[at]))
                continue;
            size_t node = y / grid->stride * grid->columns + x / grid->stride;
            uint16_t label = ids.labels[seeds[at]];
            if (latest[node] == label)
                continue;
            seed_labels[node] = latest[node] ? 0 : label; /* a node with two ids is left free */
            latest[node] = label;
            txs_region *region = &map->regions[label - 1];
            if (!region->area)
                region->about.seed_y = y, region->about.seed_x = x;
            float share = 1.0f / (float)++region->area;
            for (size_t k = 0; k < grid->length; k++)
                region->feature[k] += share * (txs_node(grid, node)[k] - region->feature[k]);
        }
    txs_release(call, mark);
    return txs_measure_distances(call, map);
}

typedef struct saliency_job {
    const txs_node_grid *grid;
    txs_node_grid wide;
    size_t offset; /* of the corner windows, in nodes */
    float scale_weight;
    float *inhomogeneity;
} saliency_job;

/* The first term of equation 7, or infinity where the wide window is too cut to judge. */
static void measure_row(void *argument, size_t row, size_t worker) {
    (void)worker;
    const saliency_job *job = argument;
    const txs_node_grid *grid = job->grid;
    for (size_t column = 0, node = row * grid->columns; column < grid->columns; column++, node++) {
        job->inhomogeneity[node] = INFINITY;
        if (job->wide.coverage[node] < MIN_COVERAGE || !grid->coverage[node])
            continue;
        txs_span rows = txs_span_around(row, job->offset, grid->rows);
        txs_span columns = txs_span_around(column, job->offset, grid->columns);
        float worst = 0.0f;
        for (size_t corner = 0; corner < 4; corner++) {
            size_t other = (corner / 2 ? rows.end - 1 : rows.begin) * grid->columns +
                           (corner % 2 ? columns.end - 1 : columns.begin);
            float distance = txs_distance(grid, txs_node(grid, node), txs_node(grid, other));
            worst = grid->coverage[other] && distance > worst ? distance : worst;
        }
        float scales = txs_distance(grid, txs_node(grid, node), txs_node(&job->wide, node));
        job->inhomogeneity[node] = job->scale_weight * scales + (1.0f - job->scale_weight) * worst;
    }
}

/* The node of least ψ among those that are homogeneous and novel enough, or `count` if none is. */
static size_t most_salient(const txs_region_map *map, const float *inhomogeneity,
                           const float *novelty, bool insist) {
    float weight = (float)map->settings->novelty_weight, least = INFINITY;
    float threshold = insist ? INFINITY : (float)map->settings->seed_threshold;
    float ratio = insist ? 0.0f : MIN_NOVELTY_RATIO;
    size_t best = map->grid->count;
    for (size_t node = 0; node < map->grid->count; node++) {
        float psi = (1.0f - weight) * inhomogeneity[node] - weight * novelty[node];
        if (psi < least && inhomogeneity[node] < threshold &&
            novelty[node] > ratio * inhomogeneity[node] + MIN_NOVELTY) {
            least = psi;
            best = node;
        }
    }
    return best;
}

bool txs_choose_seeds(txs_call *call, const texseg_codes *codes, txs_region_map *map) {
    const txs_node_grid *grid = map->grid;
    const texseg_histogram_settings *settings = map->settings;
    size_t mark = txs_mark(call);
    saliency_job job = {
        .grid = grid,
        .offset =
            txs_max((settings->seed_window - grid->window + grid->stride) / (2 * grid->stride), 1),
        .scale_weight = (float)settings->scale_weight,
        .inhomogeneity = TXS_NEW(call, float, grid->count)};
    float *novelty = TXS_NEW(call, float, grid->count);
    if (!txs_make_grid(call, codes, settings->seed_window, grid->stride, &job.wide) ||
        !txs_parallel(call, "saliency", grid->rows, measure_row, &job))
        return false;
    size_t fullest = 0;
    for (size_t node = 0; node < grid->count; node++) {
        novelty[node] = MAX_DISTANCE;
        fullest = grid->coverage[node] > grid->coverage[fullest] ? node : fullest;
    }

    size_t max_seeds = txs_min(txs_max(MAX_FOUND, 2 * settings->n_classes), TEXSEG_MAX_REGIONS);
    while (map->count < max_seeds) {
        size_t node = most_salient(map, job.inhomogeneity, novelty, false);
        if (node == grid->count && map->count < txs_max(settings->n_classes, 1))
            node = most_salient(map, job.inhomogeneity, novelty, true);
        if (node == grid->count && map->count)
            break;
        node = node == grid->count ? fullest : node;
        txs_region *region = txs_add_region(
            call, map,
            (texseg_region){.seed_y = pixel_of(node / grid->columns, grid->stride, codes->height),
                            .seed_x = pixel_of(node % grid->columns, grid->stride, codes->width)});
        if (!region)
            return false;
        memcpy(region->feature, txs_node(&job.wide, node), grid->length * sizeof(float));
        if (!txs_measure_distances(call, map))
            return false;
        for (size_t i = 0; i < grid->count; i++)
            novelty[i] = region->distances[i] < novelty[i] ? region->distances[i] : novelty[i];
        novelty[node] = 0.0f;
    }
    txs_release(call, mark);
    return true;
}
