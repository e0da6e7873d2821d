/* Boundary estimation, one level down. Nodes take their parent's class. The strip of equation 3.44
 * is exactly the children of the parents on a border, and each of them is classified afresh among
 * the classes about its parent. That takes pairwise decisions (score.c): in rising order, each
 * class is a challenger to the holder, the winner so far. Parents are taken a tile at a time, so
 * that a pair of classes is scored once a tile.
 *
 * Reference: Spann's thesis (1985), sections 3.5.5 and 5.3.3.
 * Cost: the labels are copied, and features are read only in the tiles that the strip crosses.
 */
#include <string.h>

#include "papers/quadtree/score.h"

enum { PARENTS = TXS_BLOCK / 2 }; /* a tile's side */

#define NO_DECISION UINT32_MAX

typedef struct descent {
    const txs_labels_kernels *kernels;
    txs_level level;
    size_t parent_height, parent_width;
    uint16_t *labels;
    txs_scratch borders;
} descent;

typedef struct parent {
    size_t y, x;
    uint16_t around[9], highest, winners[4];
    uint32_t decision; /* its children's next one: challenger << 16 | holder */
} parent;

/* The first decision after `done` that one of the children is in. */
static uint32_t next_decision(const parent *node, uint32_t done) {
    uint32_t next = NO_DECISION;
    for (size_t k = 0; k < 9; k++)
        for (size_t child = 0; child < 4; child++) {
            uint32_t decision = (uint32_t)node->around[k] << 16 | node->winners[child];
            bool due = (node->winners[child] < node->around[k]) & (decision > done);
            next = (due & (decision < next)) ? decision : next;
        }
    return next;
}

static void start_parent(const descent *job, size_t y, size_t x, parent *node) {
    size_t width = job->parent_width, columns[3] = {x - (x > 0), x, x + (x + 1 < width)};
    size_t rows[3] = {y - (y > 0), y, y + (y + 1 < job->parent_height)};
    uint16_t lowest = UINT16_MAX, second = UINT16_MAX, highest = 0;
    for (size_t k = 0; k < 9; k++) {
        uint16_t label = node->around[k] = job->level.parents[rows[k / 3] * width + columns[k % 3]];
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
    node->decision = (uint32_t)(lowest + 1 + second) << 16 | lowest;
    for (size_t child = 0; child < 4; child++)
        node->winners[child] = lowest;
}

static void decide_pair(const descent *job, parent *nodes, size_t count, uint32_t decision) {
    while (nodes->decision != decision)
        nodes++, count--;
    while (nodes[count - 1].decision != decision)
        count--;
    size_t top = nodes->y, left = nodes->x - nodes->x % PARENTS;
    uint16_t challenger = (uint16_t)(decision >> 16), holder = (uint16_t)decision;
    _Alignas(64) float score[TXS_SCORE_AREA];
    float threshold = txs_score_pair(&job->level, 2 * top, 2 * left,
                                     2 * (nodes[count - 1].y + 1 - top), challenger, holder, score);
    for (parent *node = nodes; node < nodes + count; node++) {
        if (node->decision != decision)
            continue;
        const float *children = score + 2 * (node->y - top) * TXS_PITCH + 2 * (node->x - left);
        bool others = false; /* holders that have yet to meet this challenger */
        for (size_t child = 0; child < 4; child++) {
            uint16_t winner = node->winners[child];
            int beaten =
                (winner == holder) & (children[child / 2 * TXS_PITCH + child % 2] > threshold);
            others |= (winner > holder) & (winner < challenger);
            node->winners[child] = (uint16_t)(winner + beaten * (challenger - holder));
        }
        node->decision =
            challenger == node->highest && !others ? NO_DECISION : next_decision(node, decision);
    }
}

static void classify_tile(const descent *job, parent *nodes, size_t count) {
    for (;;) {
        uint32_t decision = NO_DECISION;
        for (size_t i = 0; i < count; i++)
            decision = nodes[i].decision < decision ? nodes[i].decision : decision;
        if (decision == NO_DECISION)
            break;
        decide_pair(job, nodes, count, decision);
    }
    const txs_tree *tree = job->level.tree;
    size_t height = tree->heights[job->level.index], width = tree->widths[job->level.index];
    for (size_t i = 0; i < count; i++)
        for (size_t child = 0; child < 4; child++) {
            size_t y = 2 * nodes[i].y + child / 2, x = 2 * nodes[i].x + child % 2;
            if (y < height && x < width)
                job->labels[y * width + x] = nodes[i].winners[child];
        }
}

static void descend_band(void *argument, size_t index, size_t worker) {
    const descent *job = argument;
    const txs_tree *tree = job->level.tree;
    size_t width = job->parent_width, stride = txs_round_up(width, PARENTS);
    size_t child_height = tree->heights[job->level.index],
           child_width = tree->widths[job->level.index];
    txs_span rows = txs_task_span(index, PARENTS, job->parent_height);
    uint8_t *borders = txs_scratch_of(job->borders, worker);
    memset(borders, 0, PARENTS * stride);
    for (size_t y = rows.begin; y < rows.end; y++) {
        const uint16_t *row = job->level.parents + y * width;
        job->kernels->mark_borders(y ? row - width : row, row,
                                   y + 1 < job->parent_height ? row + width : row, width,
                                   borders + (y - rows.begin) * stride);
        for (size_t child = 2 * y; child < txs_min(2 * y + 2, child_height); child++)
            job->kernels->double_up(row, child_width, job->labels + child * child_width);
    }
    for (size_t left = 0; left < width; left += PARENTS) {
        uint8_t places[PARENTS * PARENTS];
        size_t count = 0;
        for (size_t row = 0; row < PARENTS; row++) {
            static const uint8_t none[PARENTS] = {0};
            const uint8_t *marks = borders + row * stride + left;
            if (memcmp(marks, none, PARENTS) != 0)
                for (size_t x = 0; x < PARENTS; count += marks[x++])
                    places[count] = (uint8_t)(row * PARENTS + x);
        }
        parent nodes[PARENTS * PARENTS];
        for (size_t i = 0; i < count; i++)
            start_parent(job, rows.begin + places[i] / PARENTS, left + places[i] % PARENTS,
                         &nodes[i]);
        classify_tile(job, nodes, count);
    }
}

bool txs_descend(txs_call *call, const txs_tree *tree, const txs_statistics *statistics,
                 size_t level, bool estimate, const uint16_t *parents, uint16_t *labels) {
    descent job = {.kernels = TXS_KERNELS(call, labels),
                   .level = {TXS_KERNELS(call, filter), tree, statistics, level, estimate, parents},
                   .parent_height = tree->heights[level + 1],
                   .parent_width = tree->widths[level + 1],
                   .labels = labels};
    job.borders = txs_new_scratch(call, PARENTS * txs_round_up(job.parent_width, PARENTS), 1);
    txs_parallel(call, "boundaries", txs_ceil_div(job.parent_height, PARENTS), descend_band, &job);
    txs_free(call, job.borders.memory);
    return txs_remove_isolated(call, labels, tree->heights[level], tree->widths[level]);
}
