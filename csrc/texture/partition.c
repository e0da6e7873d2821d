/* Means and a linear discriminant of regions, and a Potts model that moves their borders by
 * iterated conditional modes (Besag, On the statistical analysis of dirty pictures, 1986).
 *
 * Cost: linear in the cells; the covariance is taken from a bounded sample of them.
 */
#include "texture/partition.h"

enum { MOST_SAMPLES = 1024 };

#define STIFFNESS 0.05f
#define LEAST_VARIANCE 2e-3f
#define NEIGHBOUR_PULL 0.7f

#define BORDER_WEIGHT 0.125f

/* The label at a step from a cell. Outside the grid, and where no cell counts, it is the cell's. */
static inline uint32_t label_near(const txs_partition *partition, size_t y, size_t x, int dy,
                                  int dx) {
    size_t i = y + (size_t)dy, j = x + (size_t)dx;
    uint32_t label = i < partition->height && j < partition->width
                         ? partition->labels[i * partition->width + j]
                         : 0;
    return label ? label : partition->labels[y * partition->width + x];
}

static inline bool at_border(const txs_partition *partition, size_t y, size_t x) {
    uint32_t label = partition->labels[y * partition->width + x];
    return (label_near(partition, y, x, 0, -1) != label) |
           (label_near(partition, y, x, 0, 1) != label) |
           (label_near(partition, y, x, -1, 0) != label) |
           (label_near(partition, y, x, 1, 0) != label);
}

float txs_purity(const txs_partition *partition, size_t y, size_t x) {
    return at_border(partition, y, x) ? BORDER_WEIGHT : 1.0f;
}

bool txs_fit_regions(txs_call *call, const txs_cells *cells, const float *spread,
                     const txs_partition *partition, txs_regions *regions) {
    size_t rows = partition->count + 1, columns = cells->columns;

    regions->weights = TXS_NEW(call, float, txs_cell_count(cells));
    regions->sizes = TXS_ZEROS(call, float, rows);
    regions->totals = TXS_ZEROS(call, float, rows);
    regions->means = TXS_ZEROS(call, float, rows *columns);
    if (!txs_ok(call))
        return false;
    for (size_t y = 0, cell = 0; y < cells->height; y++)
        for (size_t x = 0; x < cells->width; x++, cell++) {
            uint32_t label = partition->labels[cell];
            float weight = label ? cells->weights[cell] : 0.0f;
            regions->weights[cell] = weight * txs_purity(partition, y, x);
            regions->sizes[label] += weight;
        }
    txs_rows list = {txs_cell_count(cells), columns, cells->features, partition->labels,
                     regions->weights};
    txs_group_means(TXS_KERNELS(call, dense), &list, rows, regions->totals, regions->means);
    list.values = spread;
    if (spread)
        regions->whiten =
            txs_find_whitening(call, &list, txs_ceil_div(list.count, MOST_SAMPLES) | 1,
                               regions->means, (txs_stiffness){STIFFNESS, LEAST_VARIANCE});
    return txs_fit_discriminant(call, regions->means, rows, columns, regions->whiten,
                                &regions->discriminant);
}

bool txs_renumber(txs_call *call, txs_partition *partition, uint32_t *parents) {
    size_t count = partition->height * partition->width, found = 0;
    uint32_t *numbers = TXS_ZEROS(call, uint32_t, partition->count + 1);
    if (!txs_ok(call))
        return false;
    for (size_t cell = 0; cell < count; cell++)
        numbers[partition->labels[cell]] = 1;
    for (uint32_t k = 1; parents && k <= partition->count; k++) {
        while (parents[k] != parents[parents[k]])
            parents[k] = parents[parents[k]];
        numbers[parents[k]] |= numbers[k];
        if (partition->ids && partition->ids[k])
            partition->ids[parents[k]] = partition->ids[k];
    }
    numbers[0] = 0;
    for (size_t k = 1; k <= partition->count; k++)
        if (numbers[k] && (!parents || parents[k] == k)) {
            numbers[k] = (uint32_t)++found;
            if (partition->ids)
                partition->ids[found] = partition->ids[k];
        }
    for (size_t k = 1; parents && k <= partition->count; k++)
        numbers[k] = numbers[parents[k]];
    for (size_t cell = 0; cell < count; cell++)
        partition->labels[cell] = numbers[partition->labels[cell]];
    partition->count = found;
    txs_free(call, numbers);
    return true;
}

static uint32_t best_neighbour(txs_dense dense, const txs_cells *cells, const txs_regions *regions,
                               const txs_partition *partition, float smoothness, size_t y,
                               size_t x) {
    size_t cell = y * cells->width + x, count = 1;
    uint32_t labels[9] = {partition->labels[cell]};
    float votes[9] = {0.0f}, scores[9], top = -INFINITY;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) {
            size_t k = 0;
            labels[count] = label_near(partition, y, x, dy, dx);
            while (labels[k] != labels[count])
                k++;
            votes[k] += dy && dx ? 0.7f : dy || dx ? 1.0f : 0.0f;
            count += k == count && count < 8;
        }
    for (size_t k = 0; k < count; k++) {
        scores[k] = regions->discriminant.biases[labels[k]] +
                    dense->dot(regions->discriminant.directions + labels[k] * cells->columns,
                               cells->features + cell * cells->columns, cells->columns);
        top = scores[k] > top ? scores[k] : top;
    }
    size_t best = 0;
    for (size_t k = 0; k < count; k++) {
        /* The root keeps one odd cell from outvoting all its neighbours. */
        scores[k] = smoothness * votes[k] - sqrtf(top - scores[k] + 1.0f);
        best = scores[k] > scores[best] ? k : best;
    }
    return labels[best];
}

bool txs_settle_borders(txs_call *call, const txs_cells *cells, const txs_regions *regions,
                        float smoothness, size_t sweeps, size_t fewest, txs_partition *partition) {
    size_t mark = txs_mark(call), width = cells->width, count = txs_cell_count(cells);
    size_t left = partition->count, *sizes = TXS_ZEROS(call, size_t, partition->count + 1);
    uint8_t *settled = TXS_ZEROS(call, uint8_t, count + 2 * width + 2);
    if (!txs_ok(call))
        return false;
    settled += width + 1;
    for (size_t cell = 0; cell < count; cell++)
        sizes[partition->labels[cell]]++;
    for (size_t sweep = 0; sweep < sweeps && txs_report(call, "classes", 1.0); sweep++)
        for (size_t i = 0; i < cells->height; i++)
            for (size_t j = 0; j < width; j++) {
                size_t y = sweep % 2 ? cells->height - 1 - i : i, x = sweep % 2 ? width - 1 - j : j;
                size_t cell = y * width + x;
                if (settled[cell])
                    continue;
                settled[cell] = true;
                uint32_t old = partition->labels[cell];
                if (!old || !at_border(partition, y, x) || (sizes[old] == 1 && left <= fewest))
                    continue;
                uint32_t label = best_neighbour(TXS_KERNELS(call, dense), cells, regions, partition,
                                                smoothness * NEIGHBOUR_PULL, y, x);
                if (label == old || (partition->marks && partition->marks[cell] &&
                                     partition->marks[cell] != partition->ids[label]))
                    continue;
                partition->labels[cell] = label;
                sizes[label]++;
                left -= --sizes[old] == 0;
                for (size_t row = 0; row < 3; row++)
                    memset(settled + cell - width - 1 + row * width, 0, 3);
            }
    txs_release(call, mark);
    return left == partition->count ? txs_ok(call) : txs_renumber(call, partition, NULL);
}
