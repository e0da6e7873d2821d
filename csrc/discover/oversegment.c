/* The first, small regions, by Ward's method among neighbours. Every cell starts as a region.
 * Joining two, of sizes n and means m, raises the squared error by
 *
 *     cost = |m_a - m_b|² n_a n_b / (n_a + n_b)
 *
 * In each round every region finds its cheapest neighbour, and the cheaper of those joins are made.
 *
 * Reference: Ward, Hierarchical grouping to optimize an objective function, 1963.
 * Cost: linear in the cells for each of about log(cells / target) rounds.
 */
#include "discover/regions.h"
#include "labels/union_find.h"
#include "runtime/select.h"

/* The embedding, the 14 slowest features, and the position, which keeps regions compact. */
enum { COLUMNS = 32, AT_POSITION = COLUMNS - 2 };

enum {
    FIRST_REACH = 8,  /* regions that one without neighbours tries */
    REACH_GROWTH = 4, /* the factor, after a round with no join */
    TOLERANCE = 8,    /* 1 in so many regions above the target is not worth another round */
    RECENT_BITS = 10 /* of the index into a hash table of links, which fits the first-level cache */
};

#define SLOW_WEIGHT 0.15f      /* of a slow feature, where the embedding weighs 1 */
#define POSITION_WEIGHT 0.012f /* for each cell of distance */
#define JOINED_SHARE 0.6f      /* of the regions, at most, may join in a round; the costlier wait */
#define MIN_DISTANCE 1e-6f     /* so that among equal cells the smallest regions join first */

typedef struct link {
    uint32_t a, b;
} link;

typedef struct forest {
    txs_dense dense;
    size_t count, n_links;
    uint32_t *roots;  /* the trees left */
    link *links;      /* between roots; a pair may be listed twice */
    float *distances; /* of each link */
    /* Indexed by cell. */
    uint64_t *cheapest;
    uint32_t *parents, *nearest;
    float *means, *sizes, *costs;
    uint16_t *ids;
    uint8_t *joined;
    double *ranked;
} forest;

static void initialise(const txs_descriptors *descriptors, const uint16_t *seed_labels, forest *f) {
    const txs_cells *cells = &descriptors->cells;
    float scales[COLUMNS];
    for (size_t k = 0; k < AT_POSITION; k++) {
        float slowness = k < TXS_AT_SLOW ? 0.0f : descriptors->slowness[k - TXS_AT_SLOW];
        scales[k] = k < TXS_AT_BORDER ? 1.0f : SLOW_WEIGHT * sqrtf(slowness / (1.0f + slowness));
    }
    for (size_t y = 0, cell = 0; y < cells->height; y++)
        for (size_t x = 0; x < cells->width; x++, cell++) {
            f->parents[cell] = (uint32_t)cell;
            if (!(f->sizes[cell] = cells->weights[cell]))
                continue;
            float *mean = f->means + cell * COLUMNS;
            for (size_t k = 0; k < AT_POSITION; k++)
                mean[k] = cells->features[cell * TXS_DESCRIPTOR_SIZE + k] * scales[k];
            mean[AT_POSITION] = POSITION_WEIGHT * (float)y;
            mean[AT_POSITION + 1] = POSITION_WEIGHT * (float)x;
            f->ids[cell] = seed_labels ? seed_labels[cell] : 0;
            f->roots[f->count++] = (uint32_t)cell;
            if (x && cells->weights[cell - 1])
                f->links[f->n_links++] = (link){(uint32_t)cell - 1, (uint32_t)cell};
            if (y && cells->weights[cell - cells->width])
                f->links[f->n_links++] = (link){(uint32_t)(cell - cells->width), (uint32_t)cell};
        }
}

/* A cost and the index of its link in one number, so that the least is found without branches. */
static uint64_t pack_cost(float cost, size_t index) {
    uint32_t bits;
    memcpy(&bits, &cost, sizeof bits);
    return (uint64_t)bits << 32 | index;
}

static float ward_cost(const forest *f, link edge, float distance) {
    float a = f->sizes[edge.a], b = f->sizes[edge.b];
    return txs_ids_clash(f->ids, edge.a, edge.b) ? INFINITY
                                                 : (distance + MIN_DISTANCE) * a * b / (a + b);
}

static void choose_neighbours(forest *f) {
    for (size_t i = 0; i < f->count; i++)
        f->cheapest[f->roots[i]] = pack_cost(INFINITY, 0);
    f->dense->distances(f->means, &f->links->a, f->n_links, COLUMNS, f->distances);
    for (size_t i = 0; i < f->n_links; i++) {
        uint64_t packed = pack_cost(ward_cost(f, f->links[i], f->distances[i]), i);
        uint64_t *a = &f->cheapest[f->links[i].a], *b = &f->cheapest[f->links[i].b];
        *a = packed < *a ? packed : *a;
        *b = packed < *b ? packed : *b;
    }
    for (size_t i = 0; i < f->count; i++) {
        uint32_t root = f->roots[i], bits = (uint32_t)(f->cheapest[root] >> 32);
        link best = f->links[(uint32_t)f->cheapest[root]];
        memcpy(&f->costs[root], &bits, sizeof bits);
        f->nearest[root] = f->costs[root] < INFINITY ? best.a ^ best.b ^ root : root;
        f->joined[root] = false;
    }
}

/* A region with no neighbour to join, such as an island in the mask, tries the next few. */
static void choose_others(forest *f, size_t i, size_t reach) {
    for (size_t step = 1; step <= reach && step < f->count; step++) {
        uint32_t ends[2] = {f->roots[i], f->roots[(i + step) % f->count]};
        float cost;
        f->dense->distances(f->means, ends, 1, COLUMNS, &cost);
        cost = ward_cost(f, (link){ends[0], ends[1]}, cost);
        for (size_t k = 0; k < 2; k++)
            if (cost < f->costs[ends[k]]) {
                f->costs[ends[k]] = cost;
                f->nearest[ends[k]] = ends[1 - k];
            }
    }
}

static void find_nearest(forest *f, size_t reach) {
    choose_neighbours(f);
    for (size_t i = 0; i < f->count; i++)
        if (f->costs[f->roots[i]] == INFINITY)
            choose_others(f, i, reach);
}

static size_t join_cheapest(forest *f, size_t wanted) {
    for (size_t i = 0; i < f->count; i++)
        f->ranked[i] = f->costs[f->roots[i]];
    float limit = (float)txs_select(f->ranked, f->count,
                                    txs_min(wanted, (size_t)((float)f->count * JOINED_SHARE)));
    size_t made = 0;
    for (size_t i = 0; i < f->count && made < wanted; i++) {
        uint32_t a = f->roots[i], b = f->nearest[a];
        if (f->costs[a] > limit || f->costs[a] == INFINITY || f->joined[a] || f->parents[b] != b ||
            txs_ids_clash(f->ids, a, b))
            continue;
        float share = f->sizes[a] / (f->sizes[b] += f->sizes[a]);
        float *restrict to = f->means + b * COLUMNS, *restrict from = f->means + a * COLUMNS;
        for (size_t k = 0; k < COLUMNS; k++)
            to[k] += share * (from[k] - to[k]);
        f->ids[b] |= f->ids[a];
        f->parents[a] = b;
        f->joined[b] = true;
        made++;
    }
    return made;
}

static void drop_joined(forest *f) {
    size_t kept = 0;
    for (size_t i = 0; i < f->count; i++) {
        f->roots[kept] = f->roots[i];
        kept += f->parents[f->roots[i]] == f->roots[i];
    }
    f->count = kept;
    /* A small table of recent links removes most repeats, which lie close together. */
    uint64_t recent[1 << RECENT_BITS] = {0};
    kept = 0;
    for (size_t i = 0; i < f->n_links; i++) {
        uint32_t a = f->parents[f->links[i].a], b = f->parents[f->links[i].b];
        uint64_t key = a < b ? (uint64_t)a << 32 | b : (uint64_t)b << 32 | a;
        uint64_t *entry = &recent[key * 0x9e3779b97f4a7c15u >> (64 - RECENT_BITS)];
        f->links[kept] = (link){a, b};
        kept += (a != b) & (*entry != key);
        *entry = key;
    }
    f->n_links = kept;
}

bool txs_oversegment(txs_call *call, const txs_descriptors *descriptors, size_t target,
                     txs_label_map *map) {
    size_t mark = txs_mark(call), count = txs_cell_count(&descriptors->cells);
    forest f = {.dense = TXS_KERNELS(call, dense)};
    f.roots = TXS_NEW(call, uint32_t, count);
    f.links = TXS_ZEROS(call, link, 2 * count);
    f.distances = TXS_NEW(call, float, 2 * count);
    f.cheapest = TXS_NEW(call, uint64_t, count);
    f.parents = TXS_NEW(call, uint32_t, count);
    f.nearest = TXS_ZEROS(call, uint32_t, count);
    f.means = TXS_NEW(call, float, count *COLUMNS);
    f.sizes = TXS_NEW(call, float, count);
    f.costs = TXS_NEW(call, float, count);
    f.ids = TXS_NEW(call, uint16_t, count);
    f.joined = TXS_NEW(call, uint8_t, count);
    f.ranked = TXS_NEW(call, double, count);
    if (!txs_ok(call))
        return false;
    initialise(descriptors, map->seed_labels, &f);
    /* `target` is at least the count of ids, so a long enough reach always finds a join. */
    for (size_t reach = FIRST_REACH; f.count > target && (f.count > target + target / TOLERANCE ||
                                                          f.count > TXS_MAX_REGIONS);) {
        find_nearest(&f, reach);
        size_t wanted = f.count - target;
        if (!join_cheapest(&f, wanted))
            reach *= REACH_GROWTH;
        drop_joined(&f);
    }
    /* `nearest` now takes each root's label. */
    for (size_t i = 0; i < f.count; i++) {
        f.nearest[f.roots[i]] = (uint32_t)i + 1;
        if (map->ids)
            map->ids[i + 1] = f.ids[f.roots[i]];
    }
    for (uint32_t cell = 0; cell < count; cell++)
        map->labels[cell] =
            descriptors->cells.weights[cell] ? f.nearest[txs_find_root(f.parents, cell)] : 0;
    map->count = f.count;
    txs_release(call, mark);
    return true;
}
