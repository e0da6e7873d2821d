/* Features and quadtree smoothing (Spann 1985, sections 3.4, 5.3.1 and 6.2).
 *
 * A node is the mean of its children, of which there are fewer than four along an odd edge. Octave
 * k of the filter bank enters the tree at level k, where the thesis stops using it. A band's own
 * pixels are never copied. Cost: linear.
 */
#include <math.h>
#include <string.h>

#include "image/prolate_bank.h"
#include "image/separable.h"
#include "papers/quadtree/quadtree.h"

/* The low-pass filter of equation 6.1 with σ = 2 has a standard deviation of √2. */
enum { BLUR_RADIUS = 4, BLUR_TAPS = 2 * BLUR_RADIUS + 1 };
/* Pixels of a task. Filtering needs its tile to stay in the cache, and halving needs long rows. */
enum { TILE_HEIGHT = 64, TILE_WIDTH = 256, HALVING_WIDTH = 4096 };

size_t txs_features_per_band(const texseg_quadtree_settings *settings) {
    if (settings->features == TEXSEG_FEATURES_TEXTURE)
        return settings->octaves * TEXSEG_FEATURES_PER_OCTAVE;
    return settings->features == TEXSEG_FEATURES_MEAN_VARIANCE ? 2 : 1;
}

void txs_read_nodes(const txs_tree *tree, size_t feature, size_t level, ptrdiff_t y, ptrdiff_t x,
                    size_t count, float *out) {
    const float *plane = tree->planes[level][feature];
    if (!plane) {
        txs_read_row(tree->source, tree->features[feature].band, y, x, count, out);
        return;
    }
    size_t width = tree->widths[level];
    const float *row = plane + txs_mirror(y, tree->heights[level]) * width;
    if (x >= 0 && (size_t)x + count <= width)
        memcpy(out, row + x, count * sizeof *out);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = row[txs_mirror(x + (ptrdiff_t)i, width)];
}

static void lay_out(txs_call *call, const texseg_quadtree_settings *settings, txs_tree *tree) {
    size_t per_band = txs_features_per_band(settings);
    tree->features = TXS_NEW(call, txs_feature, tree->n_features);
    for (size_t f = 0; txs_ok(call) && f < tree->n_features; f++) {
        size_t i = f % per_band;
        txs_feature *feature = &tree->features[f];
        *feature = (txs_feature){.band = f / per_band, .envelope = i == 1};
        if (settings->features == TEXSEG_FEATURES_TEXTURE) {
            feature->base = txs_min(i / TEXSEG_FEATURES_PER_OCTAVE + 1, tree->top);
            feature->envelope = (i + 1) % TEXSEG_FEATURES_PER_OCTAVE != 0;
        }
        feature->constant_gain = !feature->envelope;
    }

    /* All planes share one block, which is large enough to get huge pages. */
    size_t total = 0;
    float *block = NULL;
    for (int placing = 0; placing < 2 && txs_ok(call); placing++) {
        if (placing)
            block = TXS_NEW(call, float, total);
        for (size_t level = 0; level <= tree->top; level++) {
            tree->heights[level] = TEXSEG_LEVEL_SIDE(tree->source->height, level);
            tree->widths[level] = TEXSEG_LEVEL_SIDE(tree->source->width, level);
            size_t nodes = txs_round_up(tree->heights[level] * tree->widths[level], 16) + 16;
            if (placing)
                tree->planes[level] = TXS_ZEROS(call, float *, tree->n_features);
            for (size_t f = 0; txs_ok(call) && f < tree->n_features; f++) {
                bool pixels = !level && !tree->features[f].envelope &&
                              settings->features != TEXSEG_FEATURES_TEXTURE;
                if (level < tree->features[f].base || pixels)
                    continue;
                if (placing)
                    tree->planes[level][f] = block, block += nodes;
                else
                    total = txs_min(total, SIZE_MAX - nodes) + nodes;
            }
        }
    }
}

typedef struct tree_job {
    const txs_filter_kernels *kernels;
    const txs_tree *tree;
    size_t tile_height, tile_width, tiles_across, tiles;
    txs_taps blur;
    txs_scratch scratch;
} tree_job;

/* Runs `task` on tiles that hold whole top nodes, for each of `planes`. */
static bool each_tile(txs_call *call, tree_job *job, size_t planes, size_t scratch, txs_task task) {
    job->tiles_across = txs_ceil_div(job->tree->widths[0], job->tile_width);
    job->tiles = job->tiles_across * txs_ceil_div(job->tree->heights[0], job->tile_height);
    job->scratch = txs_new_scratch(call, scratch, sizeof(float));
    txs_parallel(call, "quadtree", planes * job->tiles, task, job);
    txs_free(call, job->scratch.memory);
    return txs_ok(call);
}

static txs_span tile_rows(const tree_job *job, size_t index, size_t level) {
    return txs_task_span(index % job->tiles / job->tiles_across, job->tile_height >> level,
                         job->tree->heights[level]);
}

static txs_span tile_columns(const tree_job *job, size_t index, size_t level) {
    return txs_task_span(index % job->tiles_across, job->tile_width >> level,
                         job->tree->widths[level]);
}

/* Equation 6.3. */
static void high_pass_tile(void *argument, size_t index, size_t worker) {
    const tree_job *job = argument;
    size_t band = index / job->tiles;
    txs_span rows = tile_rows(job, index, 0), columns = tile_columns(job, index, 0);
    size_t count = columns.end - columns.begin, stride = count + 2 * BLUR_RADIUS;
    float *down = txs_scratch_of(job->scratch, worker), *block = down + stride;
    txs_read_block(job->tree->source, band, (ptrdiff_t)rows.begin - BLUR_RADIUS,
                   (ptrdiff_t)columns.begin - BLUR_RADIUS, rows.end - rows.begin + 2 * BLUR_RADIUS,
                   stride, block);
    for (size_t y = rows.begin; y < rows.end; y++, block += stride) {
        float *out = job->tree->planes[0][2 * band + 1] + y * job->tree->widths[0] + columns.begin;
        txs_filter(job->kernels, &job->blur, block, stride, stride, down);
        txs_filter(job->kernels, &job->blur, down, 1, count, out);
        const float *pixels = block + BLUR_RADIUS * (stride + 1);
        for (size_t x = 0; x < count; x++)
            out[x] = fabsf(pixels[x] - out[x]);
    }
}

static bool add_high_pass(txs_call *call, const txs_tree *tree) {
    double blur[BLUR_TAPS];
    txs_gaussian(sqrt(2.0), BLUR_TAPS, blur);
    tree_job job = {TXS_KERNELS(call, filter), tree, TILE_HEIGHT, TILE_WIDTH,
                    .blur = txs_make_taps(call, blur, BLUR_TAPS, 1.0, TXS_EVEN)};
    return each_tile(call, &job, tree->source->bands,
                     (TILE_HEIGHT + BLUR_TAPS) * (TILE_WIDTH + BLUR_TAPS), high_pass_tile);
}

static bool add_bank(txs_call *call, size_t octaves, txs_tree *tree) {
    size_t per_band = octaves * TEXSEG_FEATURES_PER_OCTAVE;
    for (size_t octave = 1; octave <= octaves; octave++) {
        size_t first = (octave - 1) * TEXSEG_FEATURES_PER_OCTAVE, base = tree->features[first].base;
        double gain;
        if (!txs_filter_octave(call, tree->source, octave, base, tree->planes[base] + first,
                               per_band, &gain))
            return false;
        for (size_t f = first + TEXSEG_FEATURES_PER_OCTAVE - 1; f < tree->n_features; f += per_band)
            tree->features[f].constant_gain = gain;
    }
    return true;
}

static void smooth_tile(void *argument, size_t index, size_t worker) {
    const tree_job *job = argument;
    const txs_tree *tree = job->tree;
    size_t f = index / job->tiles;
    float *spare = txs_scratch_of(job->scratch, worker);
    for (size_t level = tree->features[f].base; level < tree->top; level++) {
        txs_span rows = tile_rows(job, index, level), columns = tile_columns(job, index, level);
        size_t count = columns.end - columns.begin;
        const float *plane = tree->planes[level][f], *children[2];
        for (size_t y = rows.begin; y < rows.end; y += 2) {
            for (size_t i = 0; i < 2; i++) {
                size_t row = txs_min(y + i, rows.end - 1);
                if (!plane)
                    txs_read_nodes(tree, f, level, (ptrdiff_t)row, (ptrdiff_t)columns.begin, count,
                                   spare + i * count);
                children[i] =
                    plane ? plane + row * tree->widths[level] + columns.begin : spare + i * count;
            }
            job->kernels->halve(children[0], children[1], count,
                                tree->planes[level + 1][f] + y / 2 * tree->widths[level + 1] +
                                    columns.begin / 2);
        }
    }
}

bool txs_build_tree(txs_call *call, const txs_source *source,
                    const texseg_quadtree_settings *settings, txs_tree *tree) {
    *tree = (txs_tree){.source = source,
                       .top = (size_t)settings->top_level,
                       .n_features = source->bands * txs_features_per_band(settings)};
    lay_out(call, settings, tree);
    if (txs_ok(call) && settings->features == TEXSEG_FEATURES_MEAN_VARIANCE)
        add_high_pass(call, tree);
    if (txs_ok(call) && settings->features == TEXSEG_FEATURES_TEXTURE)
        add_bank(call, settings->octaves, tree);
    size_t node = (size_t)1 << tree->top;
    tree_job job = {.kernels = TXS_KERNELS(call, filter),
                    .tree = tree,
                    .tile_height = txs_max(TILE_HEIGHT, node),
                    .tile_width = txs_max(HALVING_WIDTH, node)};
    return each_tile(call, &job, tree->n_features, 2 * job.tile_width, smooth_tile);
}
