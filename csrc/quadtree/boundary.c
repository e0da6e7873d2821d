/* Boundary estimation, one level down (Spann 1985, sections 3.5.5 and 5.3.3).
 *
 * Nodes take their father's class. The strip of equation 3.44 is exactly the sons of the fathers on
 * a border, and each of them is classified afresh among the classes round its father: these
 * challenge its winner so far, in rising order. Fathers are taken a tile at a time, so that a pair
 * of classes is scored once a tile.
 *
 * Cost: the labels are copied, and features are read only in the tiles that the strip crosses.
 */
#include <string.h>

#include "quadtree/score.h"

enum { FATHERS = TXS_BLOCK / 2 }; /* a tile's side */

#define NO_CONTEST UINT32_MAX

typedef struct descent {
    const txs_labels_kernels *kernels;
    txs_level level;
    size_t father_height, father_width;
    uint16_t *labels;
    txs_scratch borders;
} descent;

typedef struct father {
    size_t y, x;
    uint16_t around[9], highest, winners[4];
    uint32_t contest; /* its sons' next one: challenger << 16 | holder */
} father;

/* The first contest after `done` that one of the sons is in. */
static uint32_t next_contest(const father *node, uint32_t done) {
    uint32_t next = NO_CONTEST;
    for (size_t k = 0; k < 9; k++)
        for (size_t son = 0; son < 4; son++) {
            uint32_t contest = (uint32_t)node->around[k] << 16 | node->winners[son];
            bool due = (node->winners[son] < node->around[k]) & (contest > done);
            next = (due & (contest < next)) ? contest : next;
        }
    return next;
}

static void start_father(const descent *job, size_t y, size_t x, father *node) {
    size_t width = job->father_width, columns[3] = {x - (x > 0), x, x + (x + 1 < width)};
    size_t rows[3] = {y - (y > 0), y, y + (y + 1 < job->father_height)};
    uint16_t lowest = UINT16_MAX, second = UINT16_MAX, highest = 0;
    for (size_t k = 0; k < 9; k++) {
        uint16_t label = node->around[k] = job->level.fathers[rows[k / 3] * width + columns[k % 3]];
        lowest = label < lowest ? label : lowest;
        highest = label > highest ? label : highest;
    }
    for (size_t k = 0; k < 9; k++) {
        uint16_t above_lowest = (uint16_t)(node->around[k] - lowest - 1); /* the lowest wraps */
        second = above_lowest < second ? above_lowest : second;
    }
    node->y = y;
    node->x = x;
    node->highest = highest;
    node->contest = (uint32_t)(lowest + 1 + second) << 16 | lowest;
    for (size_t son = 0; son < 4; son++)
        node->winners[son] = lowest;
}

static void hold_contest(const descent *job, father *nodes, size_t count, uint32_t contest) {
    while (nodes->contest != contest)
        nodes++, count--;
    while (nodes[count - 1].contest != contest)
        count--;
    size_t top = nodes->y, left = nodes->x - nodes->x % FATHERS;
    uint16_t challenger = (uint16_t)(contest >> 16), holder = (uint16_t)contest;
    _Alignas(64) float score[TXS_SCORE_AREA];
    float threshold = txs_score_pair(&job->level, 2 * top, 2 * left,
                                     2 * (nodes[count - 1].y + 1 - top), challenger, holder, score);
    for (father *node = nodes; node < nodes + count; node++) {
        if (node->contest != contest)
            continue;
        const float *sons = score + 2 * (node->y - top) * TXS_PITCH + 2 * (node->x - left);
        bool others = false; /* holders that have yet to meet this challenger */
        for (size_t son = 0; son < 4; son++) {
            uint16_t winner = node->winners[son];
            int beaten = (winner == holder) & (sons[son / 2 * TXS_PITCH + son % 2] > threshold);
            others |= (winner > holder) & (winner < challenger);
            node->winners[son] = (uint16_t)(winner + beaten * (challenger - holder));
        }
        node->contest =
            challenger == node->highest && !others ? NO_CONTEST : next_contest(node, contest);
    }
}

static void classify_tile(const descent *job, father *nodes, size_t count) {
    for (;;) {
        uint32_t contest = NO_CONTEST;
        for (size_t i = 0; i < count; i++)
            contest = nodes[i].contest < contest ? nodes[i].contest : contest;
        if (contest == NO_CONTEST)
            break;
        hold_contest(job, nodes, count, contest);
    }
    const txs_tree *tree = job->level.tree;
    size_t height = tree->heights[job->level.index], width = tree->widths[job->level.index];
    for (size_t i = 0; i < count; i++)
        for (size_t son = 0; son < 4; son++) {
            size_t y = 2 * nodes[i].y + son / 2, x = 2 * nodes[i].x + son % 2;
            if (y < height && x < width)
                job->labels[y * width + x] = nodes[i].winners[son];
        }
}

static void descend_band(void *argument, size_t index, size_t worker) {
    const descent *job = argument;
    const txs_tree *tree = job->level.tree;
    size_t width = job->father_width, stride = txs_round_up(width, FATHERS);
    size_t sons_height = tree->heights[job->level.index],
           sons_width = tree->widths[job->level.index];
    txs_span rows = txs_task_span(index, FATHERS, job->father_height);
    uint8_t *borders = txs_scratch_of(job->borders, worker);
    memset(borders, 0, FATHERS * stride);
    for (size_t y = rows.begin; y < rows.end; y++) {
        const uint16_t *row = job->level.fathers + y * width;
        job->kernels->mark_borders(y ? row - width : row, row,
                                   y + 1 < job->father_height ? row + width : row, width,
                                   borders + (y - rows.begin) * stride);
        for (size_t son = 2 * y; son < txs_min(2 * y + 2, sons_height); son++)
            job->kernels->double_up(row, sons_width, job->labels + son * sons_width);
    }
    for (size_t left = 0; left < width; left += FATHERS) {
        uint8_t places[FATHERS * FATHERS];
        size_t count = 0;
        for (size_t row = 0; row < FATHERS; row++) {
            static const uint8_t none[FATHERS] = {0};
            const uint8_t *marks = borders + row * stride + left;
            if (memcmp(marks, none, FATHERS) != 0)
                for (size_t x = 0; x < FATHERS; count += marks[x++])
                    places[count] = (uint8_t)(row * FATHERS + x);
        }
        father nodes[FATHERS * FATHERS];
        for (size_t i = 0; i < count; i++)
            start_father(job, rows.begin + places[i] / FATHERS, left + places[i] % FATHERS,
                         &nodes[i]);
        classify_tile(job, nodes, count);
    }
}

bool txs_descend(txs_call *call, const txs_tree *tree, const txs_statistics *statistics,
                 size_t level, bool estimate, const uint16_t *fathers, uint16_t *labels) {
    descent job = {.kernels = TXS_KERNELS(call, labels),
                   .level = {TXS_KERNELS(call, filter), tree, statistics, level, estimate, fathers},
                   .father_height = tree->heights[level + 1],
                   .father_width = tree->widths[level + 1],
                   .labels = labels};
    job.borders = txs_new_scratch(call, FATHERS * txs_round_up(job.father_width, FATHERS), 1);
    txs_parallel(call, "boundaries", txs_ceil_div(job.father_height, FATHERS), descend_band, &job);
    txs_free(call, job.borders.memory);
    return txs_remove_isolated(call, labels, tree->heights[level], tree->widths[level]);
}
