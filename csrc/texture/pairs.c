/* Lists the pairs of regions that might be one class, and measures the border of each.
 * Cost: linear in the cells, plus regions² for the distances. */
#include "texture/judging.h"

enum { DISTANT_PARTNERS = 2, ALL_PAIRS_BELOW = 12 };

static const float *point_of(const txs_judging *j, size_t cell) {
    return j->points->cells.features + cell * TXS_POINT;
}

static float place_distance(const float *a, const float *b) {
    float squares[TXS_AT_SLOW], sum = 0.0f;
    for (size_t k = 0; k < TXS_AT_SLOW; k++)
        squares[k] = (a[k] - b[k]) * (a[k] - b[k]);
    for (size_t k = 0; k < TXS_AT_BORDER; k++)
        sum += squares[k];
    return sum;
}

/* Returns the pair's facts, or NULL if it may not be listed. */
static txs_pair_facts *list_pair(txs_judging *j, uint32_t a, uint32_t b) {
    const uint16_t *ids = j->partition->ids;
    if (!j->numbers[a * j->rows + b]) {
        if (j->pairs->count == j->room || txs_ids_clash(ids, a, b))
            return NULL;
        bool in_order = j->regions->sizes[a] <= j->regions->sizes[b];
        j->pairs->list[j->pairs->count++] = (txs_pair){in_order ? a : b, in_order ? b : a, 0.0f};
        j->numbers[a * j->rows + b] = j->numbers[b * j->rows + a] = (uint16_t)j->pairs->count;
    }
    return &j->pair_facts[j->numbers[a * j->rows + b] - 1];
}

/* How far two points lie apart along the line from region b to region a, which is 1 long. */
static float step_along(const txs_judging *j, uint32_t a, uint32_t b, const float *in_a,
                        const float *in_b) {
    float line[TXS_POINT], step[TXS_POINT];
    for (size_t k = 0; k < TXS_POINT; k++) {
        line[k] = j->regions->discriminant.directions[a * TXS_POINT + k] -
                  j->regions->discriminant.directions[b * TXS_POINT + k];
        step[k] = in_a[k] - in_b[k];
    }
    return j->dense->dot(line, step, TXS_POINT) / (j->gaps[a * j->rows + b] + 0.1f);
}

/* Looks across the edge between `cell` and the one `stride` on. The cells behind and beyond are
 * used too, if there is room for them and they belong to the same two regions. */
static void cross_edge(txs_judging *j, size_t cell, size_t stride, bool room_behind,
                       bool room_beyond) {
    const uint32_t *labels = j->partition->labels;
    uint32_t a = labels[cell], b = labels[cell + stride];
    if (!a || !b) {
        j->facts[a | b].rim++;
        return;
    }
    const float *near[2] = {point_of(j, cell), point_of(j, cell + stride)};
    const float *far[2] = {
        room_behind && labels[cell - stride] == a ? point_of(j, cell - stride) : near[0],
        room_beyond && labels[cell + 2 * stride] == b ? point_of(j, cell + 2 * stride) : near[1]};
    float chance = 0.5f * (near[0][TXS_AT_BORDER] + near[1][TXS_AT_BORDER]);
    j->facts[a].perimeter++, j->facts[b].perimeter++;
    j->facts[a].border_chance += chance, j->facts[b].border_chance += chance;
    txs_pair_facts *pair = list_pair(j, a, b);
    if (!pair)
        return;
    pair->length++;
    pair->border_chance += chance;
    pair->weak_share += chance < 0.3f;
    for (size_t k = TXS_AT_PLAIN; k < TXS_AT_PLAIN + 3; k++)
        pair->tone_step +=
            (near[0][k] - near[1][k]) * (txs_mean_of(j, a)[k] - txs_mean_of(j, b)[k]);
    float step = step_along(j, a, b, far[0], far[1]);
    pair->steps[0] += step_along(j, a, b, near[0], near[1]);
    pair->steps[1] += step;
    pair->step_spread += step * step;
    pair->place_steps[0] += sqrtf(place_distance(near[0], near[1]));
    pair->place_steps[1] += sqrtf(place_distance(far[0], far[1]));
}

static void walk_borders(txs_judging *j) {
    size_t height = j->partition->height, width = j->partition->width;
    const uint32_t *labels = j->partition->labels;
    for (size_t y = 0, cell = 0; y < height; y++)
        for (size_t x = 0; x < width; x++, cell++) {
            txs_region_facts *facts = &j->facts[labels[cell]];
            facts->n_cells++;
            facts->y += (float)y, facts->x += (float)x;
            if (!x || !y || x + 1 == width || y + 1 == height)
                facts->rim++;
            if (x + 1 < width && labels[cell] != labels[cell + 1])
                cross_edge(j, cell, 1, x > 0, x + 2 < width);
            if (y + 1 < height && labels[cell] != labels[cell + width])
                cross_edge(j, cell, width, y > 0, y + 2 < height);
        }
}

/* gaps[a][b] = (directions[a] - directions[b]) · (means[a] - means[b]), over `columns` of them. */
static bool measure_gaps(txs_call *call, const txs_judging *j, const float *directions,
                         size_t columns, float *gaps) {
    size_t rows = j->rows, padded = txs_round_up(rows, TXS_VECTOR), mark = txs_mark(call);
    float *turned = TXS_ZEROS(call, float, columns *padded);
    float *products = TXS_NEW(call, float, rows *padded), *own = TXS_NEW(call, float, rows);
    if (!txs_ok(call))
        return false;
    for (size_t a = 0; a < rows; a++)
        for (size_t k = 0; k < columns; k++)
            turned[k * padded + a] = txs_mean_of(j, a)[k];
    txs_product_plan plan = txs_plan(directions, turned, rows, columns, padded, products);
    plan.left_row_step = TXS_POINT;
    j->dense->multiply(&plan);
    for (size_t a = 0; a < rows; a++)
        own[a] = products[a * padded + a];
    for (size_t a = 0; a < rows; a++)
        for (size_t b = 0; b < rows; b++)
            gaps[a * rows + b] = fabsf(own[a] + own[b] - 2.0f * products[a * padded + b]);
    txs_release(call, mark);
    return true;
}

static void list_distant(txs_judging *j, uint32_t a) {
    const float *gaps = j->gaps + a * j->rows, *place_gaps = j->place_gaps + a * j->rows;
    const uint16_t *ids = j->partition->ids;
    txs_region_facts *facts = &j->facts[a];
    float nearest[DISTANT_PARTNERS] = {INFINITY, INFINITY};
    uint32_t partners[DISTANT_PARTNERS] = {0};
    facts->nearest = facts->nearest_place = INFINITY;
    for (uint32_t b = 1; b < j->rows; b++) {
        if (b == a)
            continue;
        facts->nearest = gaps[b] < facts->nearest ? gaps[b] : facts->nearest;
        facts->nearest_place =
            place_gaps[b] < facts->nearest_place ? place_gaps[b] : facts->nearest_place;
        float gap = gaps[b] * (place_gaps[b] + 0.02f);
        if (j->rows <= ALL_PAIRS_BELOW)
            list_pair(j, a, b);
        else if (gap < nearest[1] && !txs_ids_clash(ids, a, b)) {
            size_t rank = gap >= nearest[0];
            nearest[1] = nearest[0], partners[1] = partners[0];
            nearest[rank] = gap, partners[rank] = b;
        }
    }
    for (size_t rank = 0; rank < DISTANT_PARTNERS && partners[rank]; rank++)
        list_pair(j, a, partners[rank]);
}

bool txs_judge_pairs(txs_call *call, const txs_cell_points *points, const txs_partition *partition,
                     const txs_regions *regions, txs_pairs *pairs) {
    size_t rows = partition->count + 1;
    txs_judging j = {TXS_KERNELS(call, dense), points, partition, regions, rows, .pairs = pairs};
    j.room = txs_min(rows * rows / 2, 24 * rows);
    *pairs = (txs_pairs){.list = TXS_NEW(call, txs_pair, j.room)};
    j.numbers = TXS_ZEROS(call, uint16_t, rows *rows);
    j.gaps = TXS_NEW(call, float, rows *rows);
    j.place_gaps = TXS_NEW(call, float, rows *rows);
    j.facts = TXS_ZEROS(call, txs_region_facts, rows);
    j.pair_facts = TXS_ZEROS(call, txs_pair_facts, j.room);
    if (!measure_gaps(call, &j, regions->discriminant.directions, TXS_POINT, j.gaps) ||
        !measure_gaps(call, &j, regions->means, TXS_AT_BORDER, j.place_gaps))
        return false;
    for (uint32_t label = 1; label < rows; label++)
        list_distant(&j, label);
    walk_borders(&j);
    return !pairs->count || (txs_measure_spreads(call, &j) && txs_give_verdicts(call, &j));
}
