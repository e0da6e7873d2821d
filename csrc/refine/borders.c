/* Border refinement in a narrow band: the cells where two classes touch. There a
 * small network smooths the pair's discriminant, and draws the border to an edge if there is one.
 * It gives each pixel a logit for each class, a and b, against neither. The pixel's margin is
 *
 *     max(a, b) - max(min(a, b), 0)
 *
 * Where bands overlap, the largest margin wins. Small components are then removed, and the labels
 * are interpolated from the working resolution to the image's.
 *
 * Blocks are anchored at the image's origin and use nothing further than 4 cells off, so a part of
 * an image gets the same labels as the whole.
 *
 * Reference: the band is that of Spann's thesis (1985), section 3.5.5. The network takes the place
 * of his noise-adaptive filter.
 * Cost: about 900 products a pixel of the bands, which are 2 cells wide, or 4 in format 1.
 */
#include "refine/borders.h"

#include "labels/labels.h"
#include "runtime/elementary.h"

enum {
    BLOCK_CELLS = TXS_BLOCK_SIDE / TXS_CELL,
    SET_SIDE = TXS_SPAN + 2 * TXS_SET_HALO,
    SIDE = TXS_SPAN * TXS_CELL, /* working pixels along the span */
    MAX_BLOCK_CLASSES = 64      /* in one block; any more keep the borders of their cells */
};

/* These three are logits. */
#define MAX_MARGIN 8.0f  /* the margin of a pixel in no band, and the most for any */
#define MIN_MARGIN -1.5f /* the margin that a band must beat to change a pixel's label */
#define MIN_VOTE 0.05f   /* of a working pixel in interpolation, so that each counts a little */
/* About 1 / √2, so that `smoothness` rounds to the nearest power of two. */
#define ROUNDING 0.71f

typedef struct workspace {
    uint16_t ids[SIDE][SIDE];
    float logit[SIDE][SIDE];
    size_t n_classes;
    uint32_t classes[MAX_BLOCK_CLASSES];
    txs_cell_set members[MAX_BLOCK_CLASSES], valid, in_bands;
    float inputs[TXS_BORDER_INPUTS * TXS_INPUT_STEP];
} workspace;

typedef struct border_job {
    txs_border_inputs in;
    txs_tile_buffer tile; /* without memory */
    const txs_narrow_band_kernels *kernels;
    const txs_labels_kernels *runs;
    txs_scratch workspaces, tiles, passes, states;
    uint16_t *labels;
    float *confidence;
} border_job;

typedef struct block {
    const border_job *job;
    workspace *space;
    ptrdiff_t row, column; /* the cell at which the span begins */
    txs_span ys, xs;       /* the block's own cells */
} block;

static size_t clamp_index(ptrdiff_t index, size_t size) {
    return index < 0 ? 0 : txs_min((size_t)index, size - 1);
}

/* Lists the classes about a block, with the cells of each. Cells beyond the grid repeat its edge,
 * but do not count. */
static void list_classes(const block *b) {
    const txs_label_map *cells = b->job->in.cells;
    workspace *space = b->space;
    space->n_classes = 0;
    space->valid = space->in_bands = (txs_cell_set){{0}};
    for (size_t i = 0, k = 0; i < SET_SIDE; i++)
        for (size_t j = 0; j < SET_SIDE; j++) {
            ptrdiff_t y = b->row + (ptrdiff_t)i - TXS_SET_HALO,
                      x = b->column + (ptrdiff_t)j - TXS_SET_HALO;
            uint32_t label = cells->labels[clamp_index(y, cells->height) * cells->width +
                                           clamp_index(x, cells->width)];
            if (!label)
                continue;
            if (k >= space->n_classes || space->classes[k] != label)
                for (k = 0; k < space->n_classes && space->classes[k] != label;)
                    k++;
            if (k == MAX_BLOCK_CLASSES)
                continue;
            if (k == space->n_classes) {
                space->classes[space->n_classes++] = label;
                space->members[k] = (txs_cell_set){{0}};
            }
            space->members[k].rows[i] |= 1u << j;
            if ((size_t)y < cells->height && (size_t)x < cells->width &&
                i - TXS_SET_HALO < TXS_SPAN && j - TXS_SET_HALO < TXS_SPAN)
                space->valid.rows[i] |= 1u << j;
        }
}

static txs_cell_set dilate(const txs_cell_set *set) {
    txs_cell_set out;
    for (size_t i = 0; i < SET_SIDE; i++) {
        uint32_t bits = set->rows[i] | set->rows[i - (i > 0)] | set->rows[i + (i + 1 < SET_SIDE)];
        out.rows[i] = bits | bits << 1 | bits >> 1;
    }
    return out;
}

/* The bits of the block's own cells in row i of a set, and of those within `reach` of them. */
static uint32_t block_bits(size_t i, size_t reach) {
    size_t first = TXS_SET_HALO + TXS_BLOCK_HALO - reach, count = BLOCK_CELLS + 2 * reach;
    return i - first < count ? ((1u << count) - 1) << first : 0;
}

/* The cells where two classes touch and, unless the band is thin, those beside them. False if none
 * is the block's own. */
static bool find_band(const workspace *space, bool thin, txs_band *band) {
    txs_cell_set contact = dilate(band->members[0]), other = dilate(band->members[1]);
    for (size_t i = 0; i < SET_SIDE; i++)
        contact.rows[i] = (contact.rows[i] & band->members[1]->rows[i]) |
                          (other.rows[i] & band->members[0]->rows[i]);
    band->cells = thin ? contact : dilate(&contact);
    uint32_t own = 0;
    for (size_t i = 0; i < SET_SIDE; i++) {
        band->cells.rows[i] &= space->valid.rows[i] & block_bits(i, thin ? 1 : TXS_BLOCK_HALO);
        own |= band->cells.rows[i] & block_bits(i, 0);
    }
    return own;
}

/* Starts each working pixel with the id of its cell. */
static void paint_cells(const block *b) {
    const txs_label_map *cells = b->job->in.cells;
    for (size_t i = 0; i < TXS_SPAN; i++) {
        const uint32_t *row =
            cells->labels + clamp_index(b->row + (ptrdiff_t)i, cells->height) * cells->width;
        for (size_t j = 0; j < TXS_SPAN; j++) {
            uint16_t id = b->job->in.ids[row[clamp_index(b->column + (ptrdiff_t)j, cells->width)]];
            for (size_t x = j * TXS_CELL; x < (j + 1) * TXS_CELL; x++)
                b->space->ids[i * TXS_CELL][x] = id;
        }
        for (size_t y = i * TXS_CELL + 1; y < (i + 1) * TXS_CELL; y++)
            memcpy(b->space->ids[y], b->space->ids[y - 1], sizeof b->space->ids[y]);
    }
    for (size_t y = 0; y < SIDE; y++)
        for (size_t x = 0; x < SIDE; x++)
            b->space->logit[y][x] = MIN_MARGIN;
}

/* Gives each pixel of a row of nodes the pair's better class, if that beats its margin so far. */
static void update_arg_max(const float *restrict outputs, size_t nodes, uint16_t first,
                           uint16_t second, float *restrict best, uint16_t *restrict ids) {
    for (size_t node = 0; node < nodes; node++)
        for (size_t k = 0; k < 2; k++) {
            float a = outputs[node * TXS_BORDER_OUTPUTS + k],
                  b = outputs[node * TXS_BORDER_OUTPUTS + 4 + k];
            float high = a > b ? a : b, low = a < b ? a : b,
                  logit = high - (low > 0.0f ? low : 0.0f);
            size_t x = 2 * node + k;
            uint16_t id = a > b ? first : second, old = ids[x];
            ids[x] = logit > best[x] ? id : old;
            best[x] = logit > best[x] ? logit : best[x];
        }
}

static void label_band(const block *b, const txs_tile_buffer *tile, const txs_band *band) {
    const txs_border_inputs *in = &b->job->in;
    txs_add_band_nodes(b->job->kernels, tile, in->preprocessing->channels, in->gaussians, band);
    if (in->callback)
        in->callback(in->user, band, b->row, b->column);
    const float *outputs = txs_finish_pass(band->pass);
    /* The network's own smoothing is that of smoothness 1. Each doubling adds a wider blur. */
    for (size_t dilation = 1;
         dilation <= TXS_MAX_BLUR_DILATION && in->smoothness > ROUNDING * (float)(1 << dilation);
         dilation++)
        txs_blur_outputs(band->pass, dilation);
    TXS_EACH_RUN (run, band->pass) {
        for (size_t half = 0, y = 2 * run->y, x = 2 * run->x; half < 2; half++, y++)
            update_arg_max(outputs + 2 * half, run->count, in->ids[band->classes[0]],
                           in->ids[band->classes[1]], &b->space->logit[y][x], &b->space->ids[y][x]);
        outputs += run->count * TXS_BORDER_OUTPUTS;
    }
}

/* Finds the band of the block's classes i and j. */
static bool band_of_pair(const block *b, size_t i, size_t j, txs_band *band) {
    workspace *space = b->space;
    size_t first = space->classes[i] < space->classes[j] ? i : j, second = i + j - first;
    *band = (txs_band){.classes = {space->classes[first], space->classes[second]},
                       .members = {&space->members[first], &space->members[second]},
                       .inputs = space->inputs};
    return find_band(space, b->job->in.thin, band);
}

/* The tile's cells that lie within one of a band. It begins a cell before the span. */
static txs_tile_cells cells_to_read(const workspace *space) {
    txs_cell_set near = dilate(&space->in_bands);
    txs_tile_cells cells = {.count = TXS_SPAN + 2};
    for (size_t y = 0; y < cells.count; y++) {
        uint32_t bits = near.rows[y + TXS_SET_HALO - 1] >> (TXS_SET_HALO - 1);
        while (bits && !(bits >> cells.rows[y].begin & 1))
            cells.rows[y].begin++;
        while (bits >> cells.rows[y].end)
            cells.rows[y].end++;
    }
    return cells;
}

/* Returns whether the block has any border. */
static bool label_bands(const block *b, size_t worker) {
    const txs_border_inputs *in = &b->job->in;
    workspace *space = b->space;
    txs_band band;
    uint32_t any = 0;
    for (size_t i = 0; i < space->n_classes; i++)
        for (size_t j = 0; j < i; j++)
            if (band_of_pair(b, i, j, &band))
                for (size_t y = 0; y < SET_SIDE; y++)
                    any |= space->in_bands.rows[y] |= band.cells.rows[y];
    if (!any)
        return false;
    txs_tile_buffer tile = b->job->tile;
    tile.memory = txs_scratch_of(b->job->tiles, worker);
    txs_load_tile(&tile, in->source, in->preprocessing, (b->row - 1) * TXS_CELL,
                  (b->column - 1) * TXS_CELL, cells_to_read(space), 2);
    paint_cells(b);
    txs_forward_pass *pass = txs_scratch_of(b->job->passes, worker);
    if (!pass->grid)
        txs_start_pass(pass, txs_scratch_of(b->job->states, worker));
    for (size_t i = 0; i < space->n_classes; i++)
        for (size_t j = 0; j < i; j++)
            if (band_of_pair(b, i, j, &band)) {
                band.pass = pass;
                label_band(b, &tile, &band);
            }
    if (in->smoothness > 0.0f)
        txs_remove_small_components(b->job->runs, (uint16_t *)space->ids, SIDE,
                                    (float *)space->logit);
    return true;
}

static float logit_at(const workspace *space, size_t y, size_t x) {
    bool in_bands =
        space->in_bands.rows[y / TXS_CELL + TXS_SET_HALO] >> (x / TXS_CELL + TXS_SET_HALO) & 1;
    return in_bands && space->logit[y][x] < MAX_MARGIN ? space->logit[y][x] : MAX_MARGIN;
}

/* Labels a pixel whose centre is at (y, x) / `unit` in the span. The four working pixels about it
 * vote by nearness and margin, which puts a border where the interpolated logit is 0. */
static uint16_t interpolate(const workspace *space, size_t y, size_t x, size_t unit, float *logit) {
    size_t top = (y - unit / 2) / unit, left = (x - unit / 2) / unit;
    float down = (float)(y - unit / 2 - top * unit) / (float)unit,
          across = (float)(x - unit / 2 - left * unit) / (float)unit;
    uint16_t ids[4], best = 0;
    float votes[4], total = 0.0f, top_vote = 0.0f;
    for (size_t k = 0; k < 4; k++) {
        ids[k] = space->ids[top + k / 2][left + k % 2];
        float strength = logit_at(space, top + k / 2, left + k % 2);
        total += votes[k] = ids[k]
                                ? (k / 2 ? down : 1.0f - down) * (k % 2 ? across : 1.0f - across) *
                                      (strength > MIN_VOTE ? strength : MIN_VOTE)
                                : 0.0f;
    }
    for (size_t k = 0; k < 4; k++) {
        float sum = 0.0f;
        for (size_t other = 0; other < 4; other++)
            sum += ids[other] == ids[k] ? votes[other] : 0.0f;
        best = sum > top_vote ? ids[k] : best;
        top_vote = sum > top_vote ? sum : top_vote;
    }
    *logit = 2.0f * top_vote - total;
    return best;
}

/* Brings a row of the block from the working resolution to the image's. */
static void write_row(const block *b, size_t y, txs_span xs, uint16_t *labels, float *confidence) {
    const workspace *space = b->space;
    int level = b->job->in.preprocessing->working_level;
    /* Positions are in 1/64 of a working pixel from the corner of the span. */
    enum { UNIT = 2 << TXS_MAX_WORKING_LEVEL };
    size_t step = (size_t)2 * UNIT >> (level + 1),
           origin = TXS_BLOCK_HALO * TXS_CELL * UNIT + step / 2;
    size_t down = origin + y * step, count = xs.end - xs.begin;
    if (level == 0) {
        memcpy(labels, &space->ids[down / UNIT][origin / UNIT], count * sizeof *labels);
        for (size_t x = 0; confidence && x < count; x++)
            confidence[x] = logit_at(space, down / UNIT, origin / UNIT + x);
    }
    for (size_t x = 0; level != 0 && x < count; x++) {
        size_t across = origin + x * step;
        const uint16_t *upper = &space->ids[(down - UNIT / 2) / UNIT][(across - UNIT / 2) / UNIT];
        float logit;
        bool even = upper[0] == upper[1] && upper[0] == upper[SIDE] && upper[0] == upper[SIDE + 1];
        labels[x] = even && !confidence ? upper[0]
                                        : interpolate(space, down, across, UNIT,
                                                      confidence ? confidence + x : &logit);
    }
    for (size_t x = 0; confidence && x < count; x++)
        confidence[x] = txs_sigmoid(confidence[x]);
}

/* For a block with no border, though it may hold classes that a mask keeps apart. */
static void write_plain_row(const block *b, size_t y, txs_span xs, uint16_t *labels,
                            float *confidence) {
    const txs_border_inputs *in = &b->job->in;
    size_t side = txs_cell_side(in->preprocessing), count = xs.end - xs.begin;
    if (y % side)
        memcpy(labels, labels - in->source->width, count * sizeof *labels);
    const uint32_t *cells =
        in->cells->labels + (b->ys.begin + y / side) * in->cells->width + b->xs.begin;
    for (size_t first = 0; y % side == 0 && first < count; first += side, cells++)
        for (size_t x = first; x < txs_min(first + side, count); x++)
            labels[x] = in->ids[*cells];
    float sure = txs_sigmoid(MAX_MARGIN);
    for (size_t x = 0; confidence && x < count; x++)
        confidence[x] = sure;
}

static void label_block(void *argument, size_t index, size_t worker) {
    const border_job *job = argument;
    const txs_source *source = job->in.source;
    size_t across = txs_ceil_div(job->in.cells->width, BLOCK_CELLS);
    block b = {job, txs_scratch_of(job->workspaces, worker),
               .ys = txs_task_span(index / across, BLOCK_CELLS, job->in.cells->height),
               .xs = txs_task_span(index % across, BLOCK_CELLS, job->in.cells->width)};
    b.row = (ptrdiff_t)b.ys.begin - TXS_BLOCK_HALO;
    b.column = (ptrdiff_t)b.xs.begin - TXS_BLOCK_HALO;
    list_classes(&b);
    bool bordered = !job->in.skip && label_bands(&b, worker);
    size_t side = txs_from_working(job->in.preprocessing, TXS_BLOCK_SIDE);
    txs_span ys = txs_task_span(index / across, side, source->height);
    txs_span xs = txs_task_span(index % across, side, source->width);
    for (size_t y = ys.begin; y < ys.end; y++) {
        size_t first = y * source->width + xs.begin;
        (bordered ? write_row : write_plain_row)(&b, y - ys.begin, xs, job->labels + first,
                                                 job->confidence ? job->confidence + first : NULL);
    }
}

bool txs_refine_borders(txs_call *call, const txs_border_inputs *inputs, uint16_t *labels,
                        float *confidence) {
    size_t mark = txs_mark(call);
    border_job job = {.in = *inputs,
                      .tile = txs_new_tile_buffer(call),
                      .kernels = TXS_KERNELS(call, narrow_band),
                      .runs = TXS_KERNELS(call, labels),
                      .labels = labels,
                      .confidence = confidence};
    job.workspaces = txs_new_scratch(call, 1, sizeof(workspace));
    job.tiles = txs_new_scratch(call, txs_tile_floats(inputs->preprocessing), sizeof(float));
    txs_forward_pass pass = txs_plan_pass(job.tile.dense, inputs->network, TXS_SPAN_NODES,
                                          TXS_SPAN_NODES, TXS_MAX_NODES);
    job.states = txs_new_scratch(call, pass.bytes, 1);
    job.passes = txs_new_scratch(call, 1, sizeof pass);
    for (size_t worker = 0; txs_ok(call) && worker < txs_workers(call); worker++)
        *(txs_forward_pass *)txs_scratch_of(job.passes, worker) = pass;
    txs_parallel(call, "borders",
                 txs_ceil_div(inputs->cells->height, BLOCK_CELLS) *
                     txs_ceil_div(inputs->cells->width, BLOCK_CELLS),
                 label_block, &job);
    txs_release(call, mark);
    return txs_clear_invalid(call, inputs->source, labels);
}
