/* How much each region varies: in all, and along the line to each of its partners.
 * Cost: a bounded sample of a region's cells, times its partners. */
#include "texture/judging.h"

enum { MOST_CELLS = 192, GROUP = 8 };

#define LEVEL_SHARE 0.75f

/* Each part runs up to the next. */
static const size_t part_ends[TXS_PARTS] = {TXS_AT_BORDER,    TXS_AT_SLOW + 4,  TXS_AT_PLAIN,
                                            TXS_AT_PLAIN + 1, TXS_AT_PLAIN + 3, TXS_POINT};

void txs_sum_parts(const float *squares, float scale, float out[TXS_PARTS]) {
    for (size_t part = 0, k = 0; part < TXS_PARTS; part++) {
        for (out[part] = 0.0f; k < part_ends[part]; k++)
            out[part] += scale * squares[k];
        k += k == TXS_AT_BORDER;
    }
}

/* A sample of one region's cells: their points and blurred points less the mean, and weights. */
typedef struct region_sample {
    size_t count;
    float offsets[2][MOST_CELLS][TXS_POINT], weights[MOST_CELLS];
} region_sample;

/* Tries the one level that a majority vote leaves (Boyer and Moore, 1991). */
static void find_level(const txs_judging *j, const uint32_t *cells, size_t count,
                       txs_region_facts *facts) {
    const float *tones = j->points->cells.features + TXS_AT_PLAIN, *weights = j->regions->weights,
                *level = tones;
    float lead = 0.0f, agreeing = 0.0f, total = 0.0f;
    for (size_t i = 0; i < count; i++) {
        const float *own = tones + cells[i] * TXS_POINT;
        lead += txs_tone_gap(own, level) < TXS_SAME_TONE ? weights[cells[i]] : -weights[cells[i]];
        level = lead < 0.0f ? own : level;
        lead = fabsf(lead);
        total += weights[cells[i]];
    }
    if (lead < (2.0f * LEVEL_SHARE - 1.0f) * total)
        return;
    for (size_t i = 0; i < count; i++)
        if (txs_tone_gap(tones + cells[i] * TXS_POINT, level) < TXS_SAME_TONE) {
            agreeing += weights[cells[i]];
            facts->level_cells += weights[cells[i]] == 1.0f;
        }
    facts->level = agreeing >= LEVEL_SHARE * total ? level : NULL;
}

static void sample_region(const txs_judging *j, size_t label, const uint32_t *cells,
                          region_sample *out) {
    txs_region_facts *facts = &j->facts[label];
    const float *mean = txs_mean_of(j, label),
                *sources[2] = {j->points->cells.features, j->points->blurred};
    float squares[2][TXS_POINT], total = 0.0f;
    uint32_t chosen[MOST_CELLS];
    out->count = txs_min(facts->n_cells, MOST_CELLS);
    for (size_t i = 0; i < out->count; i++) {
        chosen[i] = cells[facts->first_cell +
                          (out->count < MOST_CELLS ? i : i * facts->n_cells / MOST_CELLS)];
        total += out->weights[i] = j->regions->weights[chosen[i]];
    }
    find_level(j, chosen, out->count, facts);
    for (size_t kind = 0; kind < 2; kind++) {
        j->dense->offsets(sources[kind], chosen, out->count, TXS_POINT, mean,
                          out->offsets[kind][0]);
        j->dense->squares(out->offsets[kind][0], out->weights, out->count, TXS_POINT,
                          squares[kind]);
    }
    for (size_t i = 0; i < out->count; i++)
        out->weights[i] /= total;
    txs_sum_parts(squares[0], 1.0f / total, facts->spreads);
    txs_sum_parts(squares[1], 1.0f / total, facts->drifts);
}

/* Projects the sample on the lines to up to GROUP partners. A side is 2 * pair + (it is the large).
 */
static void measure_sides(const txs_judging *j, size_t label, const region_sample *sample,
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
            place_lines[k][i] = (txs_mean_of(j, other)[k] - txs_mean_of(j, label)[k]) * place_scale;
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
            (txs_side_facts){sums[0][i], sums[1][i], strays[i], sums[2][i]};
}

bool txs_measure_spreads(txs_call *call, const txs_judging *j) {
    size_t count = txs_cell_count(&j->points->cells);
    uint32_t *cells = TXS_NEW(call, uint32_t, count),
             *sides = TXS_NEW(call, uint32_t, 2 * j->pairs->count);
    region_sample *sample = TXS_NEW(call, region_sample, 1);
    if (!txs_ok(call))
        return false;
    txs_region_facts *facts = j->facts;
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
