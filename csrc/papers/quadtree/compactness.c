/* The spatial checks on a clustering (Spann 1985, sections 3.5.3.3 and 3.5.4).
 *
 * Nodes that straddle a boundary form false classes, which lie in thin lines. So a connected region
 * must hold a 2 x 2 block, and must be compact by equation 3.35 unless it encloses something or is
 * three nodes thick. The nodes of other regions go to the adjacent class with the nearest mean.
 *
 * Cost: linear in the top nodes.
 */
#include <math.h>
#include <string.h>

#include "papers/quadtree/quadtree.h"

/* A mean lies between two others if the way through it is under this times the straight way. */
#define MAX_DETOUR 1.15f
/* The share of the clustered nodes that may lie deep inside failed regions. */
#define MAX_DEEP_SHARE 0.05
#define ANY_COVERAGE 1e-30f /* below that of a single pixel */

typedef struct shape {
    double area, sum_y, sum_x, sum_squares;
    ptrdiff_t euler;    /* 1 minus the number of holes */
    bool solid, thick;  /* whether it holds a square of 2 x 2 nodes, and of 3 x 3 */
    uint16_t neighbour; /* a thick class beside it */
} shape;

/* Whether the square of nodes that ends at (y, x), cut to the grid's size, is all one region. */
static bool fills_square(const txs_top *top, const uint32_t *regions, size_t y, size_t x,
                         size_t side) {
    size_t rows = txs_min(side, top->height), columns = txs_min(side, top->width);
    if (y + 1 < rows || x + 1 < columns)
        return false;
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++)
            if (regions[(y - i) * top->width + x - j] != regions[y * top->width + x])
                return false;
    return true;
}

static void measure_shapes(const txs_top *top, const uint32_t *regions, shape *shapes) {
    size_t width = top->width;
    for (size_t y = 0; y < top->height; y++) {
        const uint32_t *row = regions + y * width;
        for (size_t x = 0, end; x < width; x = end) {
            shape *region = &shapes[row[x]];
            for (end = x; end < width && row[end] == row[x]; end++)
                if (!region->thick) {
                    region->solid |= fills_square(top, regions, y, end, 2);
                    region->thick = fills_square(top, regions, y, end, 3);
                }
            if (region->thick)
                continue; /* nothing else about it matters */
            double length = (double)(end - x), middle = (double)(x + end - 1) / 2.0;
            region->area += length;
            region->sum_y += length * (double)y;
            region->sum_x += length * middle;
            region->sum_squares +=
                length * ((double)y * (double)y + middle * middle + (length * length + 1.0) / 12.0);
            /* The Euler number is the runs, less the contacts between runs. */
            region->euler++;
            size_t first = x - (x > 0);
            for (size_t i = first; y && i < txs_min(end + 1, width); i++)
                region->euler -=
                    (row - width)[i] == row[x] && (i == first || (row - width)[i - 1] != row[x]);
        }
    }
}

static bool passes(const shape *region, double compactness) {
    if (region->thick || !region->solid)
        return region->thick;
    double deviation =
        region->sum_squares -
        (region->sum_y * region->sum_y + region->sum_x * region->sum_x) / region->area;
    return region->euler < 1 || region->area >= compactness * sqrt(deviation);
}

/* Whether mean k lies nearly on the line between two others. */
static bool is_mixture(const txs_points *means, const bool *thick, size_t k) {
    for (size_t a = 0; a < means->count; a++)
        for (size_t b = 0; thick[a] && b < a; b++) {
            if (!thick[b])
                continue;
            float detour = sqrtf(txs_point_distance(means, k, means, a)) +
                           sqrtf(txs_point_distance(means, k, means, b));
            if (detour < MAX_DETOUR * sqrtf(txs_point_distance(means, a, means, b)))
                return true;
        }
    return false;
}

/* Where a boundary bends, straddling nodes can fill a block. Their class is nowhere thick, and
 * lies between two thick ones, both in the image and in class space. */
static void find_mixtures(txs_call *call, const txs_top *top, const uint16_t *labels,
                          size_t n_classes, const uint32_t *regions, shape *shapes) {
    bool thick[TEXSEG_QUADTREE_MAX_CLASSES] = {false},
         judged[TEXSEG_QUADTREE_MAX_CLASSES] = {false}, mixed[TEXSEG_QUADTREE_MAX_CLASSES];
    size_t count = top->points.count, width = top->width;
    for (size_t i = 0; i < count; i++)
        if (labels[i] && shapes[regions[i]].thick)
            thick[labels[i] - 1] = true;
    txs_points means = {0};
    for (size_t i = 0; i < count; i++) {
        shape *region = &shapes[regions[i]];
        if (!labels[i] || thick[labels[i] - 1] || !region->solid)
            continue;
        txs_span rows = txs_span_around(i / width, 2, top->height),
                 columns = txs_span_around(i % width, 2, width);
        bool between = false;
        for (size_t y = rows.begin; y < rows.end; y++)
            for (size_t x = columns.begin; x < columns.end; x++) {
                uint16_t other = labels[y * width + x];
                if (other && thick[other - 1]) {
                    between |= region->neighbour && region->neighbour != other;
                    region->neighbour = other;
                }
            }
        if (!between)
            continue;
        if (!means.at) {
            means = txs_new_points(call, n_classes, top->points.dimensions);
            if (!txs_group_centroids(call, &top->points, labels, 1, n_classes, &means))
                return;
        }
        size_t k = labels[i] - 1u;
        if (!judged[k])
            mixed[k] = is_mixture(&means, thick, k);
        judged[k] = true;
        region->solid = !mixed[k];
    }
}

/* Sets the labels of failed regions to 0. If most nodes would fail, compactness is waived. */
static bool clear_failures(txs_call *call, const txs_top *top, double compactness, uint16_t *labels,
                           size_t n_classes) {
    size_t mark = txs_mark(call), count = top->points.count, n_regions = 0;
    uint32_t *regions = TXS_NEW(call, uint32_t, count);
    if (!regions ||
        !txs_connected_components(call, labels, top->height, top->width, true, regions, &n_regions))
        return false;
    shape *shapes = TXS_ZEROS(call, shape, n_regions + 1);
    bool *kept = TXS_ZEROS(call, bool, n_regions + 1);
    if (!txs_ok(call))
        return false;
    measure_shapes(top, regions, shapes);
    find_mixtures(call, top, labels, n_classes, regions, shapes);
    size_t labelled = 0, passed = 0;
    for (int lenient = 0; lenient < 2 && 2 * passed <= labelled; lenient++) {
        for (size_t region = 1; region <= n_regions; region++)
            kept[region] = passes(&shapes[region], lenient ? 0.0 : compactness);
        labelled = passed = 0;
        for (size_t i = 0; i < count; i++) {
            labelled += regions[i] != 0;
            passed += kept[regions[i]];
        }
    }
    for (size_t i = 0; passed && i < count; i++)
        labels[i] = kept[regions[i]] ? labels[i] : 0;
    txs_release(call, mark);
    return passed > 0;
}

typedef struct filling {
    const txs_top *top;
    txs_points means;
    uint16_t *labels, *choices;
    uint8_t *queued;
    size_t *queue;
} filling;

/* Of the classes beside a node, the one with the nearest mean; 0 if there is none. */
static uint16_t nearest_adjacent(const filling *fill, size_t node) {
    const txs_top *top = fill->top;
    txs_span rows = txs_span_around(node / top->width, 1, top->height);
    txs_span columns = txs_span_around(node % top->width, 1, top->width);
    uint16_t best = 0;
    for (size_t y = rows.begin; y < rows.end; y++)
        for (size_t x = columns.begin; x < columns.end; x++) {
            uint16_t label = fill->labels[y * top->width + x];
            if (label && label != best &&
                (!best || txs_point_distance(&top->points, node, &fill->means, label - 1u) <
                              txs_point_distance(&top->points, node, &fill->means, best - 1u)))
                best = label;
        }
    return best;
}

/* Grows the classes, a ring at a time, into the unlabelled nodes with at least `coverage`. Returns
 * how many clustered nodes lay deeper than the first ring. */
static size_t grow_classes(const filling *fill, float coverage) {
    const txs_top *top = fill->top;
    size_t end = 0, deep = 0;
    for (size_t i = 0; i < top->points.count; i++)
        if (!fill->labels[i] && top->coverage[i] >= coverage && nearest_adjacent(fill, i))
            fill->queued[fill->queue[end++] = i] = 1;
    for (size_t begin = 0, ring_end; (ring_end = end) > begin; begin = ring_end) {
        for (size_t k = begin; k < ring_end; k++)
            fill->choices[k] = nearest_adjacent(fill, fill->queue[k]);
        for (size_t k = begin; k < ring_end; k++) {
            size_t node = fill->queue[k];
            fill->labels[node] = fill->choices[k];
            deep += begin && top->points.weights[node];
            txs_span rows = txs_span_around(node / top->width, 1, top->height);
            txs_span columns = txs_span_around(node % top->width, 1, top->width);
            for (size_t y = rows.begin; y < rows.end; y++)
                for (size_t i = y * top->width + columns.begin; i < y * top->width + columns.end;
                     i++)
                    if (!fill->labels[i] && !fill->queued[i] && top->coverage[i] >= coverage)
                        fill->queued[fill->queue[end++] = i] = 1;
        }
    }
    return deep;
}

/* Islands in the mask touch no class, so each of their nodes takes the nearest of all. */
static void label_islands(const filling *fill) {
    const txs_points *points = &fill->top->points;
    for (size_t i = 0; i < points->count; i++) {
        if (fill->labels[i] || !fill->top->coverage[i])
            continue;
        float nearest = INFINITY;
        for (size_t k = 0; k < fill->means.count; k++) {
            float distance = txs_point_distance(points, i, &fill->means, k);
            if (distance < nearest || !fill->labels[i]) {
                nearest = distance;
                fill->labels[i] = (uint16_t)(k + 1);
            }
        }
    }
}

bool txs_keep_compact(txs_call *call, const txs_top *top, double compactness, uint16_t *labels,
                      size_t *n_classes) {
    size_t mark = txs_mark(call), count = top->points.count;
    bool acceptable = true;
    if (*n_classes > 1 && txs_remove_isolated(call, labels, top->height, top->width) && compactness)
        acceptable = clear_failures(call, top, compactness, labels, *n_classes);
    if (!txs_number_by_area(call, labels, count, *n_classes + 1, NULL, n_classes))
        return false;

    filling fill = {top,
                    txs_new_points(call, *n_classes, top->points.dimensions),
                    labels,
                    TXS_NEW(call, uint16_t, count),
                    TXS_ZEROS(call, uint8_t, count),
                    TXS_NEW(call, size_t, count)};
    if (!txs_group_centroids(call, &top->points, labels, 1, *n_classes, &fill.means))
        return false;
    double clustered = 0.0;
    for (size_t k = 0; k < *n_classes; k++)
        clustered += fill.means.weights[k];
    /* A wide area of failed regions is a class that the window was too narrow to gather. */
    acceptable &= (double)grow_classes(&fill, ANY_COVERAGE) <= MAX_DEEP_SHARE * clustered;
    if (top->masked) {
        label_islands(&fill);
        grow_classes(&fill, 0.0f);
    }
    txs_release(call, mark);
    return acceptable;
}
