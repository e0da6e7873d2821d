/* Each class's mean and deviation at a level (Spann 1985, equation 3.47), away from its boundary.
 * One row of nodes under each interior top node is sample enough, and less of a large class.
 * Cost: at most 1 / 2^(top - level) of the level.
 */
#include <math.h>

#include "papers/quadtree/quadtree.h"

enum {
    ENOUGH_NODES = 1024, /* a class is measured under about this many top nodes at most */
    RUN = 16,            /* top nodes taken in a row, since runs read quickly */
    ROW_SHIFT = 5        /* odd, so that the sampled row takes every place in a top node in turn */
};

bool txs_start_statistics(txs_call *call, const txs_tree *tree, const txs_top *top,
                          const uint16_t *labels, size_t id_limit, txs_statistics *statistics) {
    size_t width = top->width, count = top->height * width;
    *statistics = (txs_statistics){id_limit, TXS_NEW(call, uint16_t, count),
                                   TXS_ZEROS(call, float, id_limit * tree->n_features),
                                   TXS_ZEROS(call, float, id_limit * tree->n_features)};
    uint8_t *grades = TXS_NEW(call, uint8_t, count);
    if (!grades)
        return false;

    /* A class with too few interior nodes makes do with a lower grade: 1 on a border, 0 masked. */
    size_t counts[TEXSEG_QUADTREE_MAX_CLASSES + 1][3] = {{0}};
    for (size_t y = 0; y < top->height; y++) {
        const uint16_t *row = labels + y * width;
        TXS_KERNELS(call, labels)
            ->mark_borders(y ? row - width : row, row, y + 1 < top->height ? row + width : row,
                           width, grades + y * width);
    }
    for (size_t i = 0; i < count; i++) {
        grades[i] = top->coverage[i] ? (uint8_t)(2 - grades[i]) : 0;
        counts[labels[i]][grades[i]]++;
    }
    uint8_t min_grade[TEXSEG_QUADTREE_MAX_CLASSES + 1];
    size_t seen[TEXSEG_QUADTREE_MAX_CLASSES + 1] = {0}, period[TEXSEG_QUADTREE_MAX_CLASSES + 1];
    for (size_t id = 0; id < id_limit; id++) {
        min_grade[id] = counts[id][2] ? 2 : counts[id][1] ? 1 : 0;
        period[id] = RUN * (counts[id][min_grade[id]] / ENOUGH_NODES + 1);
    }
    for (size_t i = 0; i < count; i++) {
        uint16_t id = labels[i];
        bool fit = grades[i] >= min_grade[id];
        statistics->interior[i] = fit && seen[id] < RUN ? id : 0;
        seen[id] = seen[id] + fit == period[id] ? 0 : seen[id] + fit;
    }
    txs_free(call, grades);
    return true;
}

typedef struct level_job {
    const txs_labels_kernels *kernels;
    const txs_tree *tree;
    size_t level;
    txs_statistics *statistics;
} level_job;

/* Sums are taken about a class's first value, so that a large mean does not swamp the deviation. */
typedef struct moments {
    double count, origin, sum, squares;
} moments;

static void add_values(moments *class, const float *values, size_t count) {
    if (!class->count)
        class->origin = values[0];
    float origin = (float)class->origin, sums[4] = {0.0f}, squares[4] = {0.0f};
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (size_t lane = 0; lane < 4; lane++) {
            sums[lane] += values[i + lane] - origin;
            squares[lane] += (values[i + lane] - origin) * (values[i + lane] - origin);
        }
    for (; i < count; i++) {
        sums[0] += values[i] - origin;
        squares[0] += (values[i] - origin) * (values[i] - origin);
    }
    class->count += (double)count;
    class->sum += (sums[0] + sums[1]) + (sums[2] + sums[3]);
    class->squares += (squares[0] + squares[1]) + (squares[2] + squares[3]);
}

static void measure_feature(void *argument, size_t f, size_t worker) {
    (void)worker;
    const level_job *job = argument;
    const txs_tree *tree = job->tree;
    size_t level = job->level, side = (size_t)1 << (tree->top - level);
    size_t width = tree->widths[tree->top], id_limit = job->statistics->id_limit;
    if (level < tree->features[f].base)
        return;
    moments classes[TEXSEG_QUADTREE_MAX_CLASSES + 1];
    for (size_t id = 0; id < id_limit; id++)
        classes[id] = (moments){0};
    for (size_t row = 0; row < tree->heights[tree->top]; row++) {
        const uint16_t *ids = job->statistics->interior + row * width;
        size_t y = txs_min(row * side + row * ROW_SHIFT % side, tree->heights[level] - 1);
        for (size_t column = 0, end; column < width; column = end) {
            end = job->kernels->run_end(ids, column, width);
            size_t last = txs_min(end * side, tree->widths[level]);
            for (size_t x = column * side; ids[column] && x < last; x += TXS_CHUNK) {
                float values[TXS_CHUNK];
                size_t count = txs_min(TXS_CHUNK, last - x);
                txs_read_nodes(tree, f, level, (ptrdiff_t)y, (ptrdiff_t)x, count, values);
                add_values(&classes[ids[column]], values, count);
            }
        }
    }
    for (size_t id = 1; id < id_limit; id++) {
        const moments *class = &classes[id];
        if (!class->count)
            continue;
        /* The top level has seen every pixel, so its means stand. */
        float *mean = &job->statistics->means[id * tree->n_features + f];
        if (level == tree->top)
            *mean = (float)(class->origin + class->sum / class->count);
        double shift = *mean - class->origin;
        double variance =
            (class->squares - 2.0 * shift * class->sum) / class->count + shift * shift;
        job->statistics->deviations[id * tree->n_features + f] = (float)sqrt(fmax(variance, 0.0));
    }
}

bool txs_measure_level(txs_call *call, const txs_tree *tree, size_t level,
                       txs_statistics *statistics) {
    level_job job = {TXS_KERNELS(call, labels), tree, level, statistics};
    return txs_parallel(call, "class statistics", tree->n_features, measure_feature, &job);
}
