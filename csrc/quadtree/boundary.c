/* Boundary estimation, one level down (Spann 1985, sections 3.5.5 and 5.3.3).
 *
 * Nodes take their father's class. Those in the strip, the sons of fathers on a border, are then
 * classified afresh among the classes round their father. For a pair of classes, each feature is
 * smoothed as much as its signal-to-noise ratio ρ asks, and the nearer mean wins, by a distance
 * weighted by ρ. A feature below its base level is replaced by the mean of the father's class.
 *
 * That choice is the sign of one linear score. The filter of equation 3.48 is a blend of the
 * identity and a 3 x 3 box, so n passes of it are a polynomial in the box, and Horner's rule
 * smooths all features with n boxes in all.
 *
 * Cost: features x the area of the small tiles that the strip crosses.
 */
#include <math.h>
#include <string.h>

#include "filter/separable.h"
#include "quadtree/quadtree.h"

enum {
    PASSES = 4,
    FATHERS = 8, /* a tile's side, in fathers */
    SIDE = 2 * FATHERS + 2 * PASSES,
    AREA = SIDE * SIDE,
    FEATURE_GROUP = 16
};

typedef struct descent {
    const txs_filter_kernels *filters;
    const txs_labels_kernels *rows;
    const txs_tree *tree;
    const txs_statistics *statistics;
    size_t level, father_height, father_width;
    bool estimate;
    const uint16_t *fathers;
    uint16_t *labels;
    txs_scratch borders;
} descent;

/* A father on a border, and the classes round it. */
typedef struct strip_father {
    size_t y, x, n_rivals;
    uint16_t rivals[9]; /* rising */
    uint16_t winners[4];
} strip_father;

typedef struct tile {
    ptrdiff_t top, left; /* of its block of nodes, margin included */
    size_t count;
    strip_father fathers[FATHERS * FATHERS];
} tile;

static float clamp_to_unit(float value) {
    return value < 0.0f ? 0.0f : value > 1.0f ? 1.0f : value;
}

/* Writes the polynomial in the box that is the filter for `rho`, times `gain`. A pass is all box at
 * ρ = 2 and nothing at ρ = 8 (figure 3.9), and each pass raises the ρ that the next one sees. */
static void filter_polynomial(float rho, float gain, float *coefficients) {
    memset(coefficients, 0, (PASSES + 1) * sizeof *coefficients);
    coefficients[0] = gain;
    for (int pass = 0; pass < PASSES; pass++) {
        float box = clamp_to_unit((8.0f - rho * (float)(pass + 1)) / 6.0f);
        for (size_t k = PASSES + 1; k-- > 0;)
            coefficients[k] =
                (1.0f - box) * coefficients[k] + (k ? box * coefficients[k - 1] : 0.0f);
    }
}

/* +1 under fathers of class `a`, -1 under those of `b`, else 0. */
static void read_fathers(const descent *job, const tile *block, uint16_t a, uint16_t b,
                         float *out) {
    size_t columns[SIDE];
    for (ptrdiff_t x = 0; x < SIDE; x++)
        columns[x] = txs_mirror(block->left + x, job->tree->widths[job->level]) / 2;
    for (ptrdiff_t y = 0; y < SIDE; y++) {
        const uint16_t *row =
            job->fathers +
            txs_mirror(block->top + y, job->tree->heights[job->level]) / 2 * job->father_width;
        for (size_t x = 0; x < SIDE; x++)
            *out++ = (float)((row[columns[x]] == a) - (row[columns[x]] == b));
    }
}

typedef struct score_terms {
    float planes[FEATURE_GROUP][AREA], coefficients[PASSES + 1][FEATURE_GROUP + 1];
    size_t count;
    float sums[2][PASSES + 1][AREA]; /* the running coefficient planes, and room for the next */
    size_t groups;
} score_terms;

static void add_group(const descent *job, score_terms *terms) {
    const float *rows[FEATURE_GROUP + 1];
    for (size_t i = 0; i < terms->count; i++)
        rows[i] = terms->planes[i];
    for (size_t k = 0; k <= PASSES; k++) {
        rows[terms->count] = terms->sums[(terms->groups + 1) % 2][k];
        terms->coefficients[k][terms->count] = 1.0f;
        job->filters->weigh[TXS_ASYMMETRIC](rows, terms->coefficients[k],
                                            terms->count + (terms->groups > 0), AREA,
                                            terms->sums[terms->groups % 2][k]);
    }
    terms->groups++;
    terms->count = 0;
}

/* Returns the plane to fill with a term that is smoothed for `rho` and weighted by `gain`. */
static float *add_term(const descent *job, score_terms *terms, float rho, float gain) {
    if (terms->count == FEATURE_GROUP)
        add_group(job, terms);
    float coefficients[PASSES + 1];
    filter_polynomial(rho, gain, coefficients);
    for (size_t k = 0; k <= PASSES; k++)
        terms->coefficients[k][terms->count] = coefficients[k];
    return terms->planes[terms->count++];
}

/* Fills `score`, whose node (y, x) of the tile is at y * SIDE + x. Returns the threshold above
 * which class `a` is nearer than `b`. */
static float score_pair(const descent *job, const tile *block, uint16_t a, uint16_t b,
                        float *score) {
    const txs_tree *tree = job->tree;
    const float *means = job->statistics->means, *deviations = job->statistics->deviations;
    score_terms terms;
    terms.count = terms.groups = 0;
    float threshold = 0.0f, inherited = 0.0f;
    for (size_t f = 0, i = a * tree->n_features, j = b * tree->n_features; f < tree->n_features;
         f++, i++, j++) {
        float step = means[i] - means[j];
        float noise = fmaxf(0.5f * (deviations[i] + deviations[j]), 1e-3f * fabsf(step) + 1e-5f);
        float rho = fabsf(step) / noise, gain = rho * rho * step / (noise * noise);
        if (!job->estimate || job->level < tree->features[f].base) {
            inherited += 0.5f * gain * step;
            continue;
        }
        /* A filter that lies across the boundary mixes the two energies, not the two envelopes. */
        threshold += gain * (tree->features[f].envelope && tree->features[f].base
                                 ? sqrtf(0.5f * (means[i] * means[i] + means[j] * means[j]))
                                 : 0.5f * (means[i] + means[j]));
        float *plane = add_term(job, &terms, rho, gain);
        for (ptrdiff_t y = 0; y < SIDE; y++)
            txs_read_nodes(tree, f, job->level, block->top + y, block->left, SIDE,
                           plane + y * SIDE);
    }
    if (inherited > 0.0f || !terms.count)
        read_fathers(job, block, a, b, add_term(job, &terms, 0.0f, fmaxf(inherited, 1e-20f)));
    add_group(job, &terms);

    /* Each box moves the block's origin one node down and right. */
    static const float thirds[3] = {1.0f / 3.0f, 1.0f / 3.0f, 1.0f / 3.0f};
    float (*sums)[AREA] = terms.sums[(terms.groups + 1) % 2], *down = terms.planes[0];
    const float *smoothed = sums[PASSES];
    for (size_t pass = 1, length = AREA; pass <= PASSES; pass++) {
        length -= 2 * SIDE;
        txs_filter(job->filters, &(txs_taps){thirds, 3, TXS_EVEN}, smoothed, SIDE, length, down);
        length -= 2;
        const float *rows[4] = {down, down + 1, down + 2, sums[PASSES - pass] + pass * (SIDE + 1)};
        static const float taps[4] = {1.0f / 3.0f, 1.0f / 3.0f, 1.0f / 3.0f, 1.0f};
        job->filters->weigh[TXS_ASYMMETRIC](rows, taps, 4, length, score);
        smoothed = score;
    }
    return threshold;
}

static void find_rivals(const descent *job, strip_father *father) {
    txs_span rows = txs_span_around(father->y, 1, job->father_height);
    txs_span columns = txs_span_around(father->x, 1, job->father_width);
    father->n_rivals = 0;
    for (size_t y = rows.begin; y < rows.end; y++)
        for (size_t x = columns.begin; x < columns.end; x++) {
            uint16_t label = job->fathers[y * job->father_width + x], *rivals = father->rivals;
            size_t at = 0;
            while (at < father->n_rivals && rivals[at] < label)
                at++;
            if (at < father->n_rivals && rivals[at] == label)
                continue;
            for (size_t k = father->n_rivals++; k > at; k--)
                rivals[k] = rivals[k - 1];
            rivals[at] = label;
        }
    for (size_t son = 0; son < 4; son++)
        father->winners[son] = father->rivals[0];
}

/* The next contest of a father's sons, as challenger << 16 | holder, that comes after `done`. */
static uint32_t next_contest(const strip_father *father, uint32_t done) {
    uint32_t next = UINT32_MAX;
    for (size_t k = 1; k < father->n_rivals && next == UINT32_MAX; k++)
        for (size_t son = 0; son < 4; son++) {
            uint32_t contest = (uint32_t)father->rivals[k] << 16 | father->winners[son];
            if (father->winners[son] < father->rivals[k] && contest > done && contest < next)
                next = contest;
        }
    return next;
}

/* Each son's rivals challenge its winner so far, in rising order. A pair is scored once a tile. */
static void classify_tile(const descent *job, tile *block) {
    uint32_t contests[FATHERS * FATHERS];
    for (size_t i = 0; i < block->count; i++)
        contests[i] = next_contest(&block->fathers[i], 0);
    for (;;) {
        uint32_t contest = UINT32_MAX;
        for (size_t i = 0; i < block->count; i++)
            contest = contests[i] < contest ? contests[i] : contest;
        if (contest == UINT32_MAX)
            break;
        uint16_t challenger = (uint16_t)(contest >> 16), holder = (uint16_t)contest;
        float score[AREA], threshold = score_pair(job, block, challenger, holder, score);
        for (size_t i = 0; i < block->count; i++) {
            strip_father *father = &block->fathers[i];
            if (contests[i] != contest)
                continue;
            const float *sons = score + father->y % FATHERS * 2 * SIDE + father->x % FATHERS * 2;
            for (size_t son = 0; son < 4; son++)
                father->winners[son] =
                    (father->winners[son] == holder) & (sons[son / 2 * SIDE + son % 2] > threshold)
                        ? challenger
                        : father->winners[son];
            contests[i] = next_contest(father, contest);
        }
    }
    size_t height = job->tree->heights[job->level], width = job->tree->widths[job->level];
    for (size_t i = 0; i < block->count; i++)
        for (size_t son = 0; son < 4; son++) {
            size_t y = 2 * block->fathers[i].y + son / 2, x = 2 * block->fathers[i].x + son % 2;
            if (y < height && x < width)
                job->labels[y * width + x] = block->fathers[i].winners[son];
        }
}

static void descend_band(void *argument, size_t index, size_t worker) {
    const descent *job = argument;
    size_t width = job->father_width, stride = txs_round_up(width, FATHERS);
    size_t sons_width = job->tree->widths[job->level];
    txs_span rows = txs_task_span(index, FATHERS, job->father_height);
    uint8_t *borders = txs_scratch_of(job->borders, worker);
    memset(borders, 0, FATHERS * stride);
    for (size_t y = rows.begin; y < rows.end; y++) {
        const uint16_t *row = job->fathers + y * width;
        job->rows->mark_borders(y ? row - width : row, row,
                                y + 1 < job->father_height ? row + width : row, width,
                                borders + (y - rows.begin) * stride);
        for (size_t son = 2 * y; son < txs_min(2 * y + 2, job->tree->heights[job->level]); son++)
            job->rows->double_up(row, sons_width, job->labels + son * sons_width);
    }
    for (size_t left = 0; left < width; left += FATHERS) {
        tile block;
        block.top = (ptrdiff_t)(2 * rows.begin) - PASSES;
        block.left = (ptrdiff_t)(2 * left) - PASSES;
        block.count = 0;
        for (size_t y = rows.begin; y < rows.end; y++) {
            static const uint8_t none[FATHERS] = {0};
            const uint8_t *marks = borders + (y - rows.begin) * stride + left;
            if (memcmp(marks, none, FATHERS) == 0)
                continue;
            for (size_t x = 0; x < FATHERS; x++)
                if (marks[x]) {
                    strip_father *father = &block.fathers[block.count++];
                    father->y = y;
                    father->x = left + x;
                    find_rivals(job, father);
                }
        }
        if (block.count)
            classify_tile(job, &block);
    }
}

bool txs_descend(txs_call *call, const txs_tree *tree, const txs_statistics *statistics,
                 size_t level, bool estimate, const uint16_t *fathers, uint16_t *labels) {
    descent job = {.filters = TXS_KERNELS(call, filter),
                   .rows = TXS_KERNELS(call, labels),
                   .tree = tree,
                   .statistics = statistics,
                   .level = level,
                   .father_height = tree->heights[level + 1],
                   .father_width = tree->widths[level + 1],
                   .estimate = estimate,
                   .fathers = fathers,
                   .labels = labels};
    job.borders = txs_new_scratch(call, FATHERS * txs_round_up(job.father_width, FATHERS), 1);
    txs_parallel(call, "boundaries", txs_ceil_div(job.father_height, FATHERS), descend_band, &job);
    txs_free(call, job.borders.memory);
    return txs_remove_isolated(call, labels, tree->heights[level], tree->widths[level]);
}
