/* Judges whether two regions are one class. A fixed cost cannot: shading parts one texture further
 * than two textures may lie apart. So a small network weighs how far the means differ against how
 * much each region varies along that same direction, how much of the difference is made in one step
 * at the border, and how the pair compares with the others in the image. It is told neither the
 * image's size nor the count of regions.
 *
 * Reference: Nunez-Iglesias and others, Machine learning of hierarchical clustering, 2013.
 * Cost: about 8000 products a pair.
 */
#include "texture/judging.h"

#include "runtime/elementary.h"

#define OVERRULING 6.0f /* log odds */
#define CLEAR_TONE_GAP 0.05f
#define NO_DETAIL 0.12f

enum { LEAST_LEVEL_CELLS = 6 };

/* Sizes of any order reach the network as logarithms, with a floor. */
static float scaled(float value, float floor) {
    return 0.5f * txs_fast_log(value + floor);
}

/* How much the image varies between its regions, and its size in cells. */
typedef struct context {
    float size, gap, place_gap;
} context;

static context find_context(const txs_judging *j) {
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

static float *describe_side(const txs_judging *j, size_t label, const txs_pair_facts *pair,
                            const txs_side_facts *side, float *out) {
    const txs_region_facts *facts = &j->facts[label];
    float size = j->regions->sizes[label];
    *out++ = scaled(size, 1.0f);
    *out++ = j->regions->totals[label] / size;
    *out++ = scaled(facts->perimeter / sqrtf(size + 1.0f), 0.5f);
    *out++ = facts->rim / (facts->rim + facts->perimeter + 1.0f);
    *out++ = pair->length / (facts->perimeter + 0.5f);
    *out++ = facts->border_chance / (facts->perimeter + 0.5f);
    *out++ = txs_mean_of(j, label)[TXS_AT_BORDER];
    *out++ = 0.25f * txs_mean_of(j, label)[TXS_AT_PLAIN + 3];
    *out++ = 0.25f * txs_mean_of(j, label)[TXS_AT_PLAIN + 5];
    for (size_t part = 0; part < TXS_PARTS; part++)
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

static void describe_pair(const txs_judging *j, const context *whole, size_t index, float *out) {
    const txs_pair *pair = &j->pairs->list[index];
    const txs_pair_facts *facts = &j->pair_facts[index];
    const txs_region_facts *a = &j->facts[pair->small], *b = &j->facts[pair->large];
    out = describe_side(j, pair->small, facts, &facts->sides[0], out);
    out = describe_side(j, pair->large, facts, &facts->sides[1], out);

    float squares[TXS_POINT], gaps[TXS_PARTS], small = j->regions->sizes[pair->small];
    for (size_t k = 0; k < TXS_POINT; k++) {
        float gap = txs_mean_of(j, pair->small)[k] - txs_mean_of(j, pair->large)[k];
        squares[k] = gap * gap;
    }
    txs_sum_parts(squares, 1.0f, gaps);
    for (size_t part = 0; part < TXS_PARTS; part++)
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
    for (size_t depth = 0; depth < TXS_DEPTHS; depth++) {
        *out++ = bounded(each * facts->steps[depth]);
        *out++ = each * facts->place_steps[depth];
    }
    *out++ = bounded(sqrtf(fabsf(each * facts->step_spread - step * step)));
}

/* Two sizeable regions whose tones do not overlap at all, like a lake and a desert. The network saw
 * such pairs as parts of one object too, and so doubts what a user would not. */
static bool plainly_apart(const txs_judging *j, const context *whole, const txs_pair *pair) {
    float gap = txs_tone_gap(txs_mean_of(j, pair->small) + TXS_AT_PLAIN,
                             txs_mean_of(j, pair->large) + TXS_AT_PLAIN);
    float spread = 0.0f;
    for (size_t part = TXS_TONE_PART; part <= TXS_COLOUR_PART; part++)
        spread += j->facts[pair->small].spreads[part] + j->facts[pair->large].spreads[part];
    float size = j->regions->sizes[pair->small];
    bool solid = j->regions->totals[pair->small] > 0.5f * size;
    return solid && size > fmaxf(20.0f, 0.025f * whole->size) &&
           gap > 16.0f * spread + CLEAR_TONE_GAP;
}

/* A hard edge swamps the statistics of the flat regions beside it, so their levels decide: two that
 * differ stay apart, and a sliver joins the flat ground whose level it has. */
static float odds_by_level(const txs_judging *j, const txs_pair *pair) {
    const txs_region_facts *small = &j->facts[pair->small], *large = &j->facts[pair->large];
    if (!small->level || !large->level || large->level_cells < LEAST_LEVEL_CELLS)
        return 0.0f;
    float gap = txs_tone_gap(small->level, large->level);
    if (small->level_cells >= LEAST_LEVEL_CELLS)
        return gap > CLEAR_TONE_GAP ? -2.0f * OVERRULING : 0.0f;
    bool flat = txs_mean_of(j, pair->large)[TXS_AT_PLAIN + 3] < NO_DETAIL;
    return flat && gap < TXS_SAME_TONE ? OVERRULING : 0.0f;
}

bool txs_give_verdicts(txs_call *call, const txs_judging *j) {
    txs_pairs *pairs = j->pairs;
    txs_pass pass = txs_plan_pass(j->dense, &txs_merge_network, 1, pairs->count, pairs->count);
    pairs->inputs = TXS_NEW(call, float, pairs->count *TXS_PAIR_INPUTS);
    char *memory = TXS_NEW(call, char, pass.bytes);
    if (!txs_ok(call))
        return false;
    context whole = find_context(j);
    for (size_t i = 0; i < pairs->count; i++)
        describe_pair(j, &whole, i, pairs->inputs + i * TXS_PAIR_INPUTS);
    txs_start_pass(&pass, memory);
    txs_add_nodes(&pass, (txs_run){0, 0, (uint32_t)pairs->count}, pairs->inputs, TXS_PAIR_INPUTS,
                  1);
    const float *odds = txs_finish_pass(&pass);
    for (txs_pair *pair = pairs->list; pair < pairs->list + pairs->count;
         pair++, odds += txs_merge_network.outputs)
        pair->odds =
            *odds + odds_by_level(j, pair) - (plainly_apart(j, &whole, pair) ? OVERRULING : 0.0f);
    return true;
}
