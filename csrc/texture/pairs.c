/* Judges whether two regions are one class. A fixed cost cannot: shading parts one texture further
 * than two textures may lie apart. So a small network weighs how far the means differ against how
 * much each region varies along that same direction, how much of the difference is made in one step
 * at the border, and how the pair compares with the others in the image. It is told neither the
 * image's size nor the count of regions.
 *
 * Reference: Nunez-Iglesias and others, Machine learning of hierarchical clustering, 2013.
 * Cost: cells x partners of a region, plus regions² for the distances.
 */
#include "texture/pairs.h"

#include "runtime/elementary.h"

enum { DISTANT_PARTNERS = 2, ALL_PAIRS_BELOW = 12, DEPTHS = 2, PARTS = 6 };
enum { TONE_PART = 3, COLOUR_PART = 4 };

#define VETO 6.0f /* log odds */

/* The parts of a point that are measured apart: each runs up to the next. */
static const size_t part_ends[PARTS] = {TXS_AT_BORDER,    TXS_AT_SLOW + 4,  TXS_AT_PLAIN,
                                        TXS_AT_PLAIN + 1, TXS_AT_PLAIN + 3, TXS_POINT};

typedef struct region_facts {
    float y, x;
    float perimeter, rim, border_chance; /* the perimeter leaves out the rim of the image */
    float spreads[PARTS], drifts[PARTS]; /* variances of points and of blurred points */
    float nearest, nearest_place;        /* squared distances to the most alike region */
    size_t first_side, n_sides, first_cell, n_cells;
} region_facts;

/* One region of a pair, along the line from its mean (0) to the other's (1). */
typedef struct side_facts {
    float spread, drift, strays, place_spread;
} side_facts;

typedef struct pair_facts {
    float length, border_chance, weak_share, tone_step;
    float steps[DEPTHS], place_steps[DEPTHS], step_spread;
    side_facts sides[2];
} pair_facts;

typedef struct judging {
    txs_dense dense;
    const txs_cell_points *points;
    const txs_partition *partition;
    const txs_regions *regions;
    size_t rows;              /* regions + 1 */
    uint16_t *numbers;        /* [rows][rows]: 1 + the index of each pair, or 0 */
    float *gaps, *place_gaps; /* [rows][rows] squared distances, by discriminant and by embedding */
    region_facts *facts;
    pair_facts *pair_facts;
    txs_pairs *pairs;
    size_t room;
} judging;

static const float *point_of(const judging *j, size_t cell) {
    return j->points->cells.features + cell * TXS_POINT;
}

static const float *mean_of(const judging *j, size_t label) {
    return j->regions->means + label * TXS_POINT;
}

static float place_distance(const float *a, const float *b) {
    float squares[TXS_AT_SLOW], sum = 0.0f;
    for (size_t k = 0; k < TXS_AT_SLOW; k++)
        squares[k] = (a[k] - b[k]) * (a[k] - b[k]);
    for (size_t k = 0; k < TXS_AT_BORDER; k++)
        sum += squares[k];
    return sum;
}

static void sum_parts(const float *squares, float scale, float out[PARTS]) {
    for (size_t part = 0, k = 0; part < PARTS; part++) {
        for (out[part] = 0.0f; k < part_ends[part]; k++)
            out[part] += scale * squares[k];
        k += k == TXS_AT_BORDER;
    }
}

/* Returns the pair's facts, or NULL if it may not be listed. */
static pair_facts *list_pair(judging *j, uint32_t a, uint32_t b) {
    const uint16_t *ids = j->partition->ids;
    if (!j->numbers[a * j->rows + b]) {
        if (j->pairs->count == j->room || (ids && ids[a] && ids[b] && ids[a] != ids[b]))
            return NULL;
        bool in_order = j->regions->sizes[a] <= j->regions->sizes[b];
        j->pairs->list[j->pairs->count++] = (txs_pair){in_order ? a : b, in_order ? b : a, 0.0f};
        j->numbers[a * j->rows + b] = j->numbers[b * j->rows + a] = (uint16_t)j->pairs->count;
    }
    return &j->pair_facts[j->numbers[a * j->rows + b] - 1];
}

/* How far two points lie apart along the line from region b to region a, which is 1 long. */
static float step_along(const judging *j, uint32_t a, uint32_t b, const float *in_a,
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
static void cross_edge(judging *j, size_t cell, size_t stride, bool room_behind, bool room_beyond) {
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
    pair_facts *pair = list_pair(j, a, b);
    if (!pair)
        return;
    pair->length++;
    pair->border_chance += chance;
    pair->weak_share += chance < 0.3f;
    for (size_t k = TXS_AT_PLAIN; k < TXS_AT_PLAIN + 3; k++)
        pair->tone_step += (near[0][k] - near[1][k]) * (mean_of(j, a)[k] - mean_of(j, b)[k]);
    float step = step_along(j, a, b, far[0], far[1]);
    pair->steps[0] += step_along(j, a, b, near[0], near[1]);
    pair->steps[1] += step;
    pair->step_spread += step * step;
    pair->place_steps[0] += sqrtf(place_distance(near[0], near[1]));
    pair->place_steps[1] += sqrtf(place_distance(far[0], far[1]));
}

static void walk_borders(judging *j) {
    size_t height = j->partition->height, width = j->partition->width;
    const uint32_t *labels = j->partition->labels;
    for (size_t y = 0, cell = 0; y < height; y++)
        for (size_t x = 0; x < width; x++, cell++) {
            region_facts *facts = &j->facts[labels[cell]];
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
static bool measure_gaps(txs_call *call, const judging *j, const float *directions, size_t columns,
                         float *gaps) {
    size_t rows = j->rows, padded = txs_round_up(rows, TXS_VECTOR), mark = txs_mark(call);
    float *turned = TXS_ZEROS(call, float, columns *padded);
    float *products = TXS_NEW(call, float, rows *padded), *own = TXS_NEW(call, float, rows);
    if (!txs_ok(call))
        return false;
    for (size_t a = 0; a < rows; a++)
        for (size_t k = 0; k < columns; k++)
            turned[k * padded + a] = mean_of(j, a)[k];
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

static void list_distant(judging *j, uint32_t a) {
    const float *gaps = j->gaps + a * j->rows, *place_gaps = j->place_gaps + a * j->rows;
    const uint16_t *ids = j->partition->ids;
    region_facts *facts = &j->facts[a];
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
        else if (gap < nearest[1] && !(ids && ids[a] && ids[b] && ids[a] != ids[b])) {
            size_t rank = gap >= nearest[0];
            nearest[1] = nearest[0], partners[1] = partners[0];
            nearest[rank] = gap, partners[rank] = b;
        }
    }
    for (size_t rank = 0; rank < DISTANT_PARTNERS && partners[rank]; rank++)
        list_pair(j, a, partners[rank]);
}

enum { MOST_CELLS = 192, GROUP = 8 };

/* A sample of one region's cells: their points and blurred points less the mean, and weights. */
typedef struct region_sample {
    size_t count;
    float offsets[2][MOST_CELLS][TXS_POINT], weights[MOST_CELLS];
} region_sample;

static void sample_region(const judging *j, size_t label, const uint32_t *cells,
                          region_sample *out) {
    region_facts *facts = &j->facts[label];
    const float *mean = mean_of(j, label),
                *sources[2] = {j->points->cells.features, j->points->blurred};
    float squares[2][TXS_POINT], total = 0.0f;
    uint32_t chosen[MOST_CELLS];
    out->count = txs_min(facts->n_cells, MOST_CELLS);
    for (size_t i = 0; i < out->count; i++) {
        chosen[i] = cells[facts->first_cell +
                          (out->count < MOST_CELLS ? i : i * facts->n_cells / MOST_CELLS)];
        total += out->weights[i] = j->regions->weights[chosen[i]];
    }
    for (size_t kind = 0; kind < 2; kind++) {
        j->dense->offsets(sources[kind], chosen, out->count, TXS_POINT, mean,
                          out->offsets[kind][0]);
        j->dense->squares(out->offsets[kind][0], out->weights, out->count, TXS_POINT,
                          squares[kind]);
    }
    for (size_t i = 0; i < out->count; i++)
        out->weights[i] /= total;
    sum_parts(squares[0], 1.0f / total, facts->spreads);
    sum_parts(squares[1], 1.0f / total, facts->drifts);
}

/* Projects the sample on the lines to up to GROUP partners. A side is 2 * pair + (it is the large).
 */
static void measure_sides(const judging *j, size_t label, const region_sample *sample,
                          const uint32_t *sides, size_t count) {
    float lines[TXS_POINT][GROUP] = {{0}}, place_lines[TXS_AT_BORDER][GROUP] = {{0}};
    for (size_t i = 0; i < count; i++) {
        const txs_pair *pair = &j->pairs->list[sides[i] / 2];
        size_t other = sides[i] % 2 ? pair->small : pair->large;
        float scale = 1.0f / (j->gaps[label * j->rows + other] + 0.1f);
        float place_scale = 1.0f / (j->place_gaps[label * j->rows + other] + 1e-3f);
        const float *directions = j->regions->discriminant.directions;
        for (size_t k = 0; k < TXS_POINT; k++)
            lines[k][i] =
                (directions[other * TXS_POINT + k] - directions[label * TXS_POINT + k]) * scale;
        for (size_t k = 0; k < TXS_AT_BORDER; k++)
            place_lines[k][i] = (mean_of(j, other)[k] - mean_of(j, label)[k]) * place_scale;
    }
    _Alignas(64) float along[MOST_CELLS][3][GROUP];
    float sums[3][GROUP], strays[GROUP] = {0};
    for (size_t kind = 0; kind < 3; kind++) {
        txs_product_plan plan =
            txs_plan(sample->offsets[kind % 2][0], kind < 2 ? lines[0] : place_lines[0],
                     sample->count, kind < 2 ? TXS_POINT : TXS_AT_BORDER, GROUP, along[0][kind]);
        plan.out_step = 3 * GROUP;
        plan.left_row_step = TXS_POINT;
        j->dense->multiply(&plan);
    }
    j->dense->squares(along[0][0], sample->weights, sample->count, 3 * GROUP, sums[0]);
    for (size_t cell = 0; cell < sample->count; cell++)
        TXS_EACH_OF (i, GROUP)
            strays[i] += sample->weights[cell] * (along[cell][0][i] > 0.4f ? 1.0f : 0.0f);
    for (size_t i = 0; i < count; i++)
        j->pair_facts[sides[i] / 2].sides[sides[i] % 2] =
            (side_facts){sums[0][i], sums[1][i], strays[i], sums[2][i]};
}

static bool measure_regions(txs_call *call, const judging *j) {
    size_t count = txs_cell_count(&j->points->cells);
    uint32_t *cells = TXS_NEW(call, uint32_t, count),
             *sides = TXS_NEW(call, uint32_t, 2 * j->pairs->count);
    region_sample *sample = TXS_NEW(call, region_sample, 1);
    if (!txs_ok(call))
        return false;
    region_facts *facts = j->facts;
    for (size_t i = 0; i < j->pairs->count; i++)
        facts[j->pairs->list[i].small].n_sides++, facts[j->pairs->list[i].large].n_sides++;
    for (size_t label = 0, cell_end = 0, side_end = 0; label < j->rows; label++) {
        facts[label].first_cell = cell_end += facts[label].n_cells;
        facts[label].first_side = side_end += facts[label].n_sides;
    }
    for (size_t cell = 0; cell < count; cell++)
        cells[--facts[j->partition->labels[cell]].first_cell] = (uint32_t)cell;
    for (uint32_t i = 0; i < j->pairs->count; i++) {
        sides[--facts[j->pairs->list[i].small].first_side] = 2 * i;
        sides[--facts[j->pairs->list[i].large].first_side] = 2 * i + 1;
    }
    for (size_t label = 1; label < j->rows; label++) {
        sample_region(j, label, cells, sample);
        for (size_t done = 0; done < facts[label].n_sides; done += GROUP)
            measure_sides(j, label, sample, sides + facts[label].first_side + done,
                          txs_min(GROUP, facts[label].n_sides - done));
    }
    return true;
}

/* Sizes of any order reach the network as logarithms, with a floor. */
static float scaled(float value, float floor) {
    return 0.5f * txs_fast_log(value + floor);
}

/* How much the image varies between its regions, and its size in cells. */
typedef struct context {
    float size, gap, place_gap;
} context;

static context find_context(const judging *j) {
    const float *sizes = j->regions->sizes;
    context found = {0};
    for (size_t a = 1; a < j->rows; a++)
        found.size += sizes[a];
    for (size_t a = 1; a < j->rows; a++)
        for (size_t b = 1; b < a; b++) {
            float share = 2.0f * sizes[a] * sizes[b] / (found.size * found.size);
            found.gap += share * j->gaps[a * j->rows + b];
            found.place_gap += share * j->place_gaps[a * j->rows + b];
        }
    return found;
}

static float *describe_side(const judging *j, size_t label, const pair_facts *pair,
                            const side_facts *side, float *out) {
    const region_facts *facts = &j->facts[label];
    float size = j->regions->sizes[label];
    *out++ = scaled(size, 1.0f);
    *out++ = j->regions->totals[label] / size;
    *out++ = scaled(facts->perimeter / sqrtf(size + 1.0f), 0.5f);
    *out++ = facts->rim / (facts->rim + facts->perimeter + 1.0f);
    *out++ = pair->length / (facts->perimeter + 0.5f);
    *out++ = facts->border_chance / (facts->perimeter + 0.5f);
    *out++ = mean_of(j, label)[TXS_AT_BORDER];
    *out++ = 0.25f * mean_of(j, label)[TXS_AT_PLAIN + 3];
    *out++ = 0.25f * mean_of(j, label)[TXS_AT_PLAIN + 5];
    for (size_t part = 0; part < PARTS; part++)
        *out++ = scaled(facts->spreads[part], 0.003f);
    *out++ = scaled(facts->drifts[1], 0.003f);
    *out++ = scaled(facts->drifts[2], 0.003f);
    *out++ = scaled(facts->drifts[3], 0.003f);
    *out++ = scaled(facts->nearest, 1.0f);
    *out++ = scaled(facts->nearest_place, 0.01f);
    *out++ = scaled(side->spread, 0.002f);
    *out++ = scaled(side->drift, 0.002f);
    *out++ = scaled(side->place_spread, 0.002f);
    *out++ = sqrtf(side->strays);
    return out;
}

static float bounded(float share) {
    return share / (1.0f + 0.5f * fabsf(share));
}

static void describe_pair(const judging *j, const context *whole, size_t index, float *out) {
    const txs_pair *pair = &j->pairs->list[index];
    const pair_facts *facts = &j->pair_facts[index];
    const region_facts *a = &j->facts[pair->small], *b = &j->facts[pair->large];
    out = describe_side(j, pair->small, facts, &facts->sides[0], out);
    out = describe_side(j, pair->large, facts, &facts->sides[1], out);

    float squares[TXS_POINT], gaps[PARTS], small = j->regions->sizes[pair->small];
    for (size_t k = 0; k < TXS_POINT; k++) {
        float gap = mean_of(j, pair->small)[k] - mean_of(j, pair->large)[k];
        squares[k] = gap * gap;
    }
    sum_parts(squares, 1.0f, gaps);
    for (size_t part = 0; part < PARTS; part++)
        *out++ = scaled(gaps[part], 0.003f);
    *out++ = sqrtf(gaps[0]);
    *out++ = scaled(j->gaps[pair->small * j->rows + pair->large], 1.0f);
    float dy = a->y / (float)a->n_cells - b->y / (float)b->n_cells;
    float dx = a->x / (float)a->n_cells - b->x / (float)b->n_cells;
    *out++ = scaled((dy * dy + dx * dx) / (small + j->regions->sizes[pair->large] + 1.0f), 0.05f);
    *out++ = sqrtf(small / whole->size);
    *out++ = sqrtf(j->regions->sizes[pair->large] / whole->size);
    *out++ = scaled(whole->gap, 1.0f);
    *out++ = scaled(whole->place_gap, 0.01f);

    float each = facts->length ? 1.0f / facts->length : 0.0f, step = each * facts->steps[1];
    *out++ = facts->length > 0.0f;
    *out++ = scaled(facts->length, 1.0f);
    *out++ = each * facts->border_chance;
    *out++ = sqrtf(each * facts->border_chance);
    *out++ = each * facts->weak_share;
    *out++ = bounded(each * facts->tone_step / (gaps[3] + gaps[4] + 0.01f));
    for (size_t depth = 0; depth < DEPTHS; depth++) {
        *out++ = bounded(each * facts->steps[depth]);
        *out++ = each * facts->place_steps[depth];
    }
    *out++ = bounded(sqrtf(fabsf(each * facts->step_spread - step * step)));
}

/* Two sizeable regions whose tones do not overlap at all, like a lake and a desert. The network saw
 * such pairs as parts of one object too, and so doubts what a user would not. */
static bool plainly_apart(const judging *j, const context *whole, const txs_pair *pair) {
    float gap = 0.0f, spread = 0.0f;
    for (size_t k = TXS_AT_PLAIN; k < TXS_AT_PLAIN + 3; k++) {
        float step = mean_of(j, pair->small)[k] - mean_of(j, pair->large)[k];
        gap += step * step;
    }
    for (size_t part = TONE_PART; part <= COLOUR_PART; part++)
        spread += j->facts[pair->small].spreads[part] + j->facts[pair->large].spreads[part];
    float size = j->regions->sizes[pair->small];
    bool solid = j->regions->totals[pair->small] > 0.5f * size;
    return solid && size > fmaxf(20.0f, 0.025f * whole->size) && gap > 16.0f * spread + 0.05f;
}

bool txs_judge_pairs(txs_call *call, const txs_cell_points *points, const txs_partition *partition,
                     const txs_regions *regions, txs_pairs *pairs) {
    size_t rows = partition->count + 1;
    judging j = {TXS_KERNELS(call, dense), points, partition, regions, rows, .pairs = pairs};
    j.room = txs_min(rows * rows / 2, 24 * rows);
    *pairs = (txs_pairs){.list = TXS_NEW(call, txs_pair, j.room)};
    j.numbers = TXS_ZEROS(call, uint16_t, rows *rows);
    j.gaps = TXS_NEW(call, float, rows *rows);
    j.place_gaps = TXS_NEW(call, float, rows *rows);
    j.facts = TXS_ZEROS(call, region_facts, rows);
    j.pair_facts = TXS_ZEROS(call, pair_facts, j.room);
    if (!measure_gaps(call, &j, regions->discriminant.directions, TXS_POINT, j.gaps) ||
        !measure_gaps(call, &j, regions->means, TXS_AT_BORDER, j.place_gaps))
        return false;
    for (uint32_t label = 1; label < rows; label++)
        list_distant(&j, label);
    walk_borders(&j);
    if (!pairs->count)
        return true;

    txs_pass pass = txs_plan_pass(j.dense, &txs_merge_network, 1, pairs->count, pairs->count);
    pairs->inputs = TXS_NEW(call, float, pairs->count *TXS_PAIR_INPUTS);
    char *memory = TXS_NEW(call, char, pass.bytes);
    if (!measure_regions(call, &j))
        return false;
    context whole = find_context(&j);
    for (size_t i = 0; i < pairs->count; i++)
        describe_pair(&j, &whole, i, pairs->inputs + i * TXS_PAIR_INPUTS);
    txs_start_pass(&pass, memory);
    txs_add_nodes(&pass, (txs_run){0, 0, (uint32_t)pairs->count}, pairs->inputs, TXS_PAIR_INPUTS,
                  1);
    const float *odds = txs_finish_pass(&pass);
    for (size_t i = 0; i < pairs->count; i++)
        pairs->list[i].odds = odds[i * txs_merge_network.outputs] -
                              (plainly_apart(&j, &whole, &pairs->list[i]) ? VETO : 0.0f);
    return true;
}
