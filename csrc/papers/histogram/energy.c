/* The sums in the energy of a segmentation (Liu, Wang and Srivastava 2001, equation 2). A pixel's
 * window is taken to be its node's. Cost: linear in pixels, and nodes x bins a region. */
#include "papers/histogram/regions.h"

typedef struct sums {
    double misfit, boundary, area;
} sums;

typedef struct energy_job {
    const txs_labels_kernels *kernels;
    const texseg_codes *codes;
    const txs_region_map *map;
    const uint16_t *labels;
    sums *rows; /* per row of nodes */
} energy_job;

/* Each side between two labels is boundary to every region that it touches. */
static size_t sides_between(const uint16_t *a, const uint16_t *b, size_t count) {
    uint32_t sides = 0;
    for (size_t x = 0; x < count; x++)
        sides += (uint16_t)((a[x] != b[x]) * ((a[x] != 0) + (b[x] != 0)));
    return sides;
}

static void sum_rows(void *argument, size_t row, size_t worker) {
    (void)worker;
    const energy_job *job = argument;
    const txs_node_grid *grid = job->map->grid;
    size_t width = job->codes->width;
    txs_span lines = txs_task_span(row, grid->stride, job->codes->height);
    sums total = {0};
    for (size_t y = lines.begin; y < lines.end; y++) {
        const uint16_t *labels = job->labels + y * width;
        total.boundary += (double)(sides_between(labels, labels + 1, width - 1) +
                                   (y ? sides_between(labels, labels - width, width) : 0));
        for (size_t x = 0, end; x < width; x = end) {
            end = job->kernels->run_end(labels, x, width);
            if (!labels[x])
                continue;
            const float *distances =
                job->map->regions[labels[x] - 1].distances + row * grid->columns;
            total.area += (double)(end - x);
            for (size_t node = x / grid->stride; node * grid->stride < end; node++)
                total.misfit += distances[node] * (double)(txs_min(end, (node + 1) * grid->stride) -
                                                           txs_max(x, node * grid->stride));
        }
    }
    job->rows[row] = total;
}

bool txs_measure_energy(txs_call *call, const texseg_codes *codes, txs_region_map *map,
                        const uint16_t *labels, double *histograms,
                        texseg_histogram_report *report) {
    const txs_node_grid *grid = map->grid;
    txs_region *regions = map->regions;
    if (!txs_region_histograms(call, codes, labels, map->count, histograms))
        return false;
    for (size_t k = 0, length = codes->n_filters * codes->bins; k < map->count; k++) {
        for (size_t i = 0; i < length; i++)
            regions[k].feature[i] = (float)histograms[k * length + i];
        regions[k].stale = true;
        for (size_t other = 0; other < k; other++)
            report->separation +=
                2.0 * txs_distance(grid, regions[k].feature, regions[other].feature);
    }
    energy_job job = {TXS_KERNELS(call, labels), codes, map, labels,
                      TXS_NEW(call, sums, grid->rows)};
    if (!txs_measure_distances(call, map) ||
        !txs_parallel(call, "energy", grid->rows, sum_rows, &job))
        return false;
    for (size_t row = 0; row < grid->rows; row++) {
        report->misfit += job.rows[row].misfit;
        report->boundary += job.rows[row].boundary;
        report->area += job.rows[row].area;
    }
    return true;
}
