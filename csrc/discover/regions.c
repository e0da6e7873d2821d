/* The means and the linear discriminant of regions, and iterated conditional modes (ICM) in a Potts
 * model. With s_k the discriminant's score of a cell for region k, a cell at a border takes, among
 * its own and its neighbours' regions, the one with the highest
 *
 *     POTTS_WEIGHT smoothness (its neighbours in k) - √(1 + max s - s_k)
 *
 * The root keeps one odd cell from outvoting all its neighbours.
 *
 * Reference: Besag, On the statistical analysis of dirty pictures, 1986.
 * Cost: linear in the cells; the covariance is taken from a bounded sample of them.
 */
#include "discover/regions.h"

#include "labels/union_find.h"

enum { MAX_SAMPLES = 1024 }; /* cells from which the covariance is measured */

/* Each variance is raised by this share, and by MIN_VARIANCE, for flat images. */
#define DIAGONAL_LOADING 0.05f
#define MIN_VARIANCE 2e-3f
#define POTTS_WEIGHT 0.7f  /* for each neighbour, at a smoothness of 1 */
#define CORNER_WEIGHT 0.7f /* about 1 / √2, as a corner neighbour is further off */

/* Whether two cells lie in different regions. A cell that does not count is in none. */
static inline uint8_t apart(uint32_t a, uint32_t b) {
    return (a != b) & (a != 0) & (b != 0);
}

/* The same as txs_at_border for every cell that counts, by loops that vectorise. */
static void mark_borders(const txs_label_map *map, uint8_t *restrict at_border) {
    size_t width = map->width, height = map->height;
    for (size_t y = 0; y < height; y++, at_border += width) {
        const uint32_t *restrict row = map->labels + y * width;
        const uint32_t *above = y ? row - width : row, *below = y + 1 < height ? row + width : row;
        for (size_t x = 0; x < width; x++)
            at_border[x] = apart(row[x], above[x]) | apart(row[x], below[x]);
        for (size_t x = 1; x < width; x++)
            at_border[x] |= apart(row[x], row[x - 1]);
        for (size_t x = 1; x < width; x++)
            at_border[x - 1] |= apart(row[x], row[x - 1]);
    }
}

bool txs_fit_regions(txs_call *call, const txs_cells *cells, const float *scatter_rows,
                     const txs_label_map *map, txs_regions *regions) {
    size_t rows = map->count + 1, columns = cells->columns;

    regions->weights = TXS_NEW(call, float, txs_cell_count(cells));
    regions->sizes = TXS_NEW(call, float, rows);
    regions->totals = TXS_NEW(call, float, rows);
    regions->means = TXS_NEW(call, float, rows *columns);
    uint8_t *bordering = TXS_NEW(call, uint8_t, txs_cell_count(cells));
    if (!txs_ok(call))
        return false;
    mark_borders(map, bordering);
    for (size_t cell = 0; cell < txs_cell_count(cells); cell++) {
        float weight = cells->weights[cell] * (map->labels[cell] ? 1.0f : 0.0f);
        regions->weights[cell] = weight * (bordering[cell] ? TXS_BORDER_WEIGHT : 1.0f);
    }
    txs_free(call, bordering);
    txs_group_totals(map->labels, cells->weights, txs_cell_count(cells), rows, regions->sizes);
    txs_rows list = {txs_cell_count(cells), columns, cells->features, map->labels,
                     regions->weights};
    txs_group_means(TXS_KERNELS(call, dense), &list, rows, regions->totals, regions->means);
    list.values = scatter_rows;
    if (scatter_rows)
        regions->whiten =
            txs_find_whitening(call, &list, txs_ceil_div(list.count, MAX_SAMPLES) | 1,
                               regions->means, (txs_loading){DIAGONAL_LOADING, MIN_VARIANCE});
    return txs_fit_discriminant(call, regions->means, rows, columns, regions->whiten,
                                &regions->discriminant);
}

bool txs_renumber(txs_call *call, txs_label_map *map, uint32_t *parents) {
    size_t count = map->height * map->width, found = 0;
    uint32_t *numbers = TXS_ZEROS(call, uint32_t, map->count + 1);
    if (!txs_ok(call))
        return false;
    for (size_t cell = 0; cell < count; cell++)
        numbers[map->labels[cell]] = 1;
    for (uint32_t k = 1; parents && k <= map->count; k++) {
        parents[k] = txs_find_root(parents, k);
        numbers[parents[k]] |= numbers[k];
        if (map->ids && map->ids[k])
            map->ids[parents[k]] = map->ids[k];
    }
    numbers[0] = 0;
    for (size_t k = 1; k <= map->count; k++)
        if (numbers[k] && (!parents || parents[k] == k)) {
            numbers[k] = (uint32_t)++found;
            if (map->ids)
                map->ids[found] = map->ids[k];
        }
    for (size_t k = 1; parents && k <= map->count; k++)
        numbers[k] = numbers[parents[k]];
    for (size_t cell = 0; cell < count; cell++)
        map->labels[cell] = numbers[map->labels[cell]];
    map->count = found;
    txs_free(call, numbers);
    return true;
}

static uint32_t best_neighbour(txs_dense dense, const txs_cells *cells, const txs_regions *regions,
                               size_t cell, uint32_t own, const uint32_t about[8],
                               float smoothness) {
    uint32_t labels[9] = {own};
    float votes[9], scores[9], top = -INFINITY;
    size_t count = 0;
    for (unsigned left = 0xff; left; count++) {
        unsigned beside = 0, corners = 0;
        for (size_t k = 0; k < 8; k++) {
            unsigned same = about[k] == labels[count];
            left &= ~(same << k);
            *(k < 4 ? &beside : &corners) += same;
        }
        votes[count] = (float)beside + CORNER_WEIGHT * (float)corners;
        for (size_t k = 0; k < 8 && left; k++)
            labels[count + 1] = left >> k & 1 ? about[k] : labels[count + 1];
    }
    for (size_t k = 0; k < count; k++) {
        scores[k] = regions->discriminant.biases[labels[k]] +
                    dense->dot(regions->discriminant.directions + labels[k] * cells->columns,
                               cells->features + cell * cells->columns, cells->columns);
        top = scores[k] > top ? scores[k] : top;
    }
    size_t best = 0;
    for (size_t k = 0; k < count; k++) {
        scores[k] = smoothness * votes[k] - sqrtf(top - scores[k] + 1.0f);
        best = scores[k] > scores[best] ? k : best;
    }
    return labels[best];
}

bool txs_run_icm(txs_call *call, const txs_cells *cells, const txs_regions *regions,
                 float smoothness, size_t sweeps, size_t min_classes, txs_label_map *map) {
    size_t mark = txs_mark(call), width = cells->width, count = txs_cell_count(cells);
    size_t left = map->count, *sizes = TXS_ZEROS(call, size_t, map->count + 1);
    uint8_t *waiting = TXS_NEW(call, uint8_t, count + 2 * width + 2);
    if (!txs_ok(call))
        return false;
    /* Cells wait to be visited. The padding lets any cell mark its eight neighbours. */
    waiting += width + 1;
    mark_borders(map, waiting);
    for (size_t cell = 0; cell < count; cell++)
        sizes[map->labels[cell]]++;
    for (size_t sweep = 0; sweep < sweeps && txs_report(call, "classes", 1.0); sweep++)
        for (size_t i = 0; i < cells->height; i++)
            for (size_t j = 0; j < width; j++) {
                size_t y = sweep % 2 ? cells->height - 1 - i : i, x = sweep % 2 ? width - 1 - j : j;
                size_t cell = y * width + x;
                if (!waiting[cell])
                    continue;
                waiting[cell] = false;
                uint32_t old = map->labels[cell], about[8];
                txs_labels_about(map, y, x, about);
                if (!old || !txs_at_border(about, old) || (sizes[old] == 1 && left <= min_classes))
                    continue;
                uint32_t label = best_neighbour(TXS_KERNELS(call, dense), cells, regions, cell, old,
                                                about, smoothness * POTTS_WEIGHT);
                if (label == old || (map->seed_labels && map->seed_labels[cell] &&
                                     map->seed_labels[cell] != map->ids[label]))
                    continue;
                map->labels[cell] = label;
                sizes[label]++;
                left -= --sizes[old] == 0;
                for (size_t row = 0; row < 3; row++)
                    memset(waiting + cell - width - 1 + row * width, true, 3);
            }
    txs_release(call, mark);
    return left == map->count ? txs_ok(call) : txs_renumber(call, map, NULL);
}
