/* Brings borders down from cells to pixels in a strip along each, as Spann does (thesis, section
 * 3.5.5). In place of his noise-adaptive filter, a small network smooths the evidence of each pair
 * of looks and draws the border to an edge where there is one. Where strips overlap, a pixel goes
 * to the surest claim. Specks are then removed.
 *
 * Blocks are anchored at the image's origin and use nothing further than 4 cells off, so a part of
 * an image gets the same labels as the whole.
 * Cost: about 900 products a pixel of the strips, which are 4 cells wide.
 */
#include "texture/borders.h"

#include "labels/labels.h"
#include "runtime/elementary.h"

enum {
    BLOCK_CELLS = TXS_BLOCK_SIDE / TXS_CELL,
    SET_SIDE = TXS_SPAN + 2 * TXS_SET_RIM,
    SIDE = TXS_SPAN * TXS_CELL, /* working pixels along the span */
    MOST_LOOKS = 64             /* in one block; any more keep the borders of their cells */
};

/* Log odds: of a pixel in no strip, and what a claim must beat to move a pixel. */
#define SURE 8.0f
#define UNCLAIMED -1.5f

typedef struct workspace {
    uint16_t ids[SIDE][SIDE];
    float odds[SIDE][SIDE];
    size_t n_looks;
    uint32_t looks[MOST_LOOKS];
    txs_cell_set members[MOST_LOOKS], counting, claimed;
    float inputs[TXS_BORDER_INPUTS * TXS_INPUT_STEP];
} workspace;

typedef struct border_job {
    txs_bordering in;
    txs_window window; /* without memory */
    const txs_labels_kernels *runs;
    txs_scratch workspaces, windows, passes, states;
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

/* Cells beyond the grid repeat its edge, but do not count. */
static void sort_cells(const block *b) {
    const txs_partition *cells = b->job->in.cells;
    workspace *space = b->space;
    space->n_looks = 0;
    space->counting = space->claimed = (txs_cell_set){{0}};
    for (size_t i = 0, k = 0; i < SET_SIDE; i++)
        for (size_t j = 0; j < SET_SIDE; j++) {
            ptrdiff_t y = b->row + (ptrdiff_t)i - TXS_SET_RIM,
                      x = b->column + (ptrdiff_t)j - TXS_SET_RIM;
            uint32_t look = cells->labels[clamp_index(y, cells->height) * cells->width +
                                          clamp_index(x, cells->width)];
            if (!look)
                continue;
            if (k >= space->n_looks || space->looks[k] != look)
                for (k = 0; k < space->n_looks && space->looks[k] != look;)
                    k++;
            if (k == MOST_LOOKS)
                continue;
            if (k == space->n_looks) {
                space->looks[space->n_looks++] = look;
                space->members[k] = (txs_cell_set){{0}};
            }
            space->members[k].rows[i] |= 1u << j;
            if ((size_t)y < cells->height && (size_t)x < cells->width &&
                i - TXS_SET_RIM < TXS_SPAN && j - TXS_SET_RIM < TXS_SPAN)
                space->counting.rows[i] |= 1u << j;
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

/* The cells within one of where two looks touch. False if none is the block's own. */
static bool find_strip(const workspace *space, txs_strip *strip) {
    enum { FIRST = TXS_SET_RIM + TXS_CONTEXT };
    txs_cell_set contact = dilate(strip->members[0]), other = dilate(strip->members[1]);
    for (size_t i = 0; i < SET_SIDE; i++)
        contact.rows[i] = (contact.rows[i] & strip->members[1]->rows[i]) |
                          (other.rows[i] & strip->members[0]->rows[i]);
    strip->cells = dilate(&contact);
    uint32_t own = 0;
    for (size_t i = 0; i < SET_SIDE; i++) {
        strip->cells.rows[i] &= space->counting.rows[i];
        own |= i - FIRST < BLOCK_CELLS ? strip->cells.rows[i] : 0;
    }
    return own >> FIRST & ((1u << BLOCK_CELLS) - 1);
}

static void paint_cells(const block *b) {
    const txs_partition *cells = b->job->in.cells;
    for (size_t i = 0; i < TXS_SPAN; i++) {
        const uint32_t *row =
            cells->labels + clamp_index(b->row + (ptrdiff_t)i, cells->height) * cells->width;
        for (size_t j = 0; j < TXS_SPAN; j++) {
            uint16_t id =
                b->job->in.looks->ids[row[clamp_index(b->column + (ptrdiff_t)j, cells->width)]];
            for (size_t x = j * TXS_CELL; x < (j + 1) * TXS_CELL; x++)
                b->space->ids[i * TXS_CELL][x] = id;
        }
        for (size_t y = i * TXS_CELL + 1; y < (i + 1) * TXS_CELL; y++)
            memcpy(b->space->ids[y], b->space->ids[y - 1], sizeof b->space->ids[y]);
    }
    for (size_t y = 0; y < SIDE; y++)
        for (size_t x = 0; x < SIDE; x++)
            b->space->odds[y][x] = UNCLAIMED;
}

/* A node's outputs are its four pixels' log odds of the first look, then of the second, each
 * against neither. */
static void claim_row(const float *restrict outputs, size_t nodes, uint16_t first, uint16_t second,
                      float *restrict best, uint16_t *restrict ids) {
    for (size_t node = 0; node < nodes; node++)
        for (size_t k = 0; k < 2; k++) {
            float a = outputs[node * TXS_VECTOR + k], b = outputs[node * TXS_VECTOR + 4 + k];
            float high = a > b ? a : b, low = a < b ? a : b,
                  odds = high - (low > 0.0f ? low : 0.0f);
            size_t x = 2 * node + k;
            uint16_t id = a > b ? first : second, old = ids[x];
            ids[x] = odds > best[x] ? id : old;
            best[x] = odds > best[x] ? odds : best[x];
        }
}

static void judge_strip(const block *b, const txs_window *window, const txs_strip *strip) {
    const txs_bordering *in = &b->job->in;
    txs_describe_strip(window, in->view->channels, in->looks, strip);
    if (in->watch)
        in->watch(in->user, strip, b->row, b->column);
    const float *outputs = txs_finish_pass(strip->pass);
    /* The network's own smoothing is that of smoothness 1. Each doubling adds a wider blur. */
    for (size_t reach = 1;
         reach <= TXS_LONGEST_BLUR && in->smoothness > 0.71f * (float)(1 << reach); reach++)
        txs_blur_outputs(strip->pass, reach);
    TXS_EACH_RUN (run, strip->pass) {
        for (size_t half = 0, y = 2 * run->y, x = 2 * run->x; half < 2; half++, y++)
            claim_row(outputs + 2 * half, run->count, in->looks->ids[strip->looks[0]],
                      in->looks->ids[strip->looks[1]], &b->space->odds[y][x], &b->space->ids[y][x]);
        outputs += run->count * TXS_VECTOR;
    }
}

/* Finds the strip of the block's looks i and j. */
static bool pair_looks(workspace *space, size_t i, size_t j, txs_strip *strip) {
    size_t first = space->looks[i] < space->looks[j] ? i : j, second = i + j - first;
    *strip = (txs_strip){.looks = {space->looks[first], space->looks[second]},
                         .members = {&space->members[first], &space->members[second]},
                         .inputs = space->inputs};
    return find_strip(space, strip);
}

/* The window's cells that lie within one of a strip. It begins a cell before the span. */
static txs_window_cells cells_to_read(const workspace *space) {
    txs_cell_set near = dilate(&space->claimed);
    txs_window_cells cells = {.count = TXS_SPAN + 2};
    for (size_t y = 0; y < cells.count; y++) {
        uint32_t bits = near.rows[y + TXS_SET_RIM - 1] >> (TXS_SET_RIM - 1);
        while (bits && !(bits >> cells.rows[y].begin & 1))
            cells.rows[y].begin++;
        while (bits >> cells.rows[y].end)
            cells.rows[y].end++;
    }
    return cells;
}

/* Returns whether the block has any border. */
static bool judge_strips(const block *b, size_t worker) {
    const txs_bordering *in = &b->job->in;
    workspace *space = b->space;
    txs_strip strip;
    uint32_t any = 0;
    for (size_t i = 0; i < space->n_looks; i++)
        for (size_t j = 0; j < i; j++)
            if (pair_looks(space, i, j, &strip))
                for (size_t y = 0; y < SET_SIDE; y++)
                    any |= space->claimed.rows[y] |= strip.cells.rows[y];
    if (!any)
        return false;
    txs_window window = b->job->window;
    window.memory = txs_scratch_of(b->job->windows, worker);
    txs_load_window(&window, in->source, in->view, (b->row - 1) * TXS_CELL,
                    (b->column - 1) * TXS_CELL, cells_to_read(space), 2);
    paint_cells(b);
    txs_pass *pass = txs_scratch_of(b->job->passes, worker);
    if (!pass->grid)
        txs_start_pass(pass, txs_scratch_of(b->job->states, worker));
    for (size_t i = 0; i < space->n_looks; i++)
        for (size_t j = 0; j < i; j++)
            if (pair_looks(space, i, j, &strip)) {
                strip.pass = pass;
                judge_strip(b, &window, &strip);
            }
    if (in->smoothness > 0.0f)
        txs_remove_specks(b->job->runs, (uint16_t *)space->ids, SIDE, (float *)space->odds);
    return true;
}

static float odds_at(const workspace *space, size_t y, size_t x) {
    bool claimed =
        space->claimed.rows[y / TXS_CELL + TXS_SET_RIM] >> (x / TXS_CELL + TXS_SET_RIM) & 1;
    return claimed && space->odds[y][x] < SURE ? space->odds[y][x] : SURE;
}

/* Labels a pixel whose centre is at (y, x) / `unit` in the span. The four working pixels about it
 * vote by nearness and odds, which puts a border where the interpolated odds are even. */
static uint16_t interpolate(const workspace *space, size_t y, size_t x, size_t unit, float *odds) {
    size_t top = (y - unit / 2) / unit, left = (x - unit / 2) / unit;
    float down = (float)(y - unit / 2 - top * unit) / (float)unit,
          across = (float)(x - unit / 2 - left * unit) / (float)unit;
    uint16_t ids[4], best = 0;
    float votes[4], total = 0.0f, most = 0.0f;
    for (size_t k = 0; k < 4; k++) {
        ids[k] = space->ids[top + k / 2][left + k % 2];
        float strength = odds_at(space, top + k / 2, left + k % 2);
        total += votes[k] = ids[k]
                                ? (k / 2 ? down : 1.0f - down) * (k % 2 ? across : 1.0f - across) *
                                      (strength > 0.05f ? strength : 0.05f)
                                : 0.0f;
    }
    for (size_t k = 0; k < 4; k++) {
        float sum = 0.0f;
        for (size_t other = 0; other < 4; other++)
            sum += ids[other] == ids[k] ? votes[other] : 0.0f;
        best = sum > most ? ids[k] : best;
        most = sum > most ? sum : most;
    }
    *odds = 2.0f * most - total;
    return best;
}

static void write_row(const block *b, size_t y, txs_span xs, uint16_t *labels, float *confidence) {
    const workspace *space = b->space;
    int level = b->job->in.view->level;
    /* Positions are in 1/64 of a working pixel from the corner of the span. */
    enum { UNIT = 2 << TXS_HIGHEST_LEVEL };
    size_t step = (size_t)2 * UNIT >> (level + 1),
           origin = TXS_CONTEXT * TXS_CELL * UNIT + step / 2;
    size_t down = origin + y * step, count = xs.end - xs.begin;
    if (level == 0) {
        memcpy(labels, &space->ids[down / UNIT][origin / UNIT], count * sizeof *labels);
        for (size_t x = 0; confidence && x < count; x++)
            confidence[x] = odds_at(space, down / UNIT, origin / UNIT + x);
    }
    for (size_t x = 0; level != 0 && x < count; x++) {
        size_t across = origin + x * step;
        const uint16_t *upper = &space->ids[(down - UNIT / 2) / UNIT][(across - UNIT / 2) / UNIT];
        float odds;
        bool even = upper[0] == upper[1] && upper[0] == upper[SIDE] && upper[0] == upper[SIDE + 1];
        labels[x] = even && !confidence ? upper[0]
                                        : interpolate(space, down, across, UNIT,
                                                      confidence ? confidence + x : &odds);
    }
    for (size_t x = 0; confidence && x < count; x++)
        confidence[x] = 1.0f / (1.0f + txs_fast_exp(-confidence[x]));
}

/* For a block with no border, though it may hold classes that a mask keeps apart. */
static void write_plain_row(const block *b, size_t y, txs_span xs, uint16_t *labels,
                            float *confidence) {
    const txs_bordering *in = &b->job->in;
    size_t side = txs_from_working(in->view, TXS_CELL), count = xs.end - xs.begin;
    if (y % side)
        memcpy(labels, labels - in->source->width, count * sizeof *labels);
    const uint32_t *looks =
        in->cells->labels + (b->ys.begin + y / side) * in->cells->width + b->xs.begin;
    for (size_t first = 0; y % side == 0 && first < count; first += side, looks++)
        for (size_t x = first; x < txs_min(first + side, count); x++)
            labels[x] = in->looks->ids[*looks];
    float sure = 1.0f / (1.0f + txs_fast_exp(-SURE));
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
    b.row = (ptrdiff_t)b.ys.begin - TXS_CONTEXT;
    b.column = (ptrdiff_t)b.xs.begin - TXS_CONTEXT;
    sort_cells(&b);
    bool bordered = judge_strips(&b, worker);
    size_t side = txs_from_working(job->in.view, TXS_BLOCK_SIDE);
    txs_span ys = txs_task_span(index / across, side, source->height);
    txs_span xs = txs_task_span(index % across, side, source->width);
    for (size_t y = ys.begin; y < ys.end; y++) {
        size_t first = y * source->width + xs.begin;
        (bordered ? write_row : write_plain_row)(&b, y - ys.begin, xs, job->labels + first,
                                                 job->confidence ? job->confidence + first : NULL);
    }
}

bool txs_place_borders(txs_call *call, const txs_bordering *bordering, uint16_t *labels,
                       float *confidence) {
    size_t mark = txs_mark(call);
    border_job job = {.in = *bordering,
                      .window = txs_new_window(call),
                      .runs = TXS_KERNELS(call, labels),
                      .labels = labels,
                      .confidence = confidence};
    job.workspaces = txs_new_scratch(call, 1, sizeof(workspace));
    job.windows = txs_new_scratch(call, txs_window_size(bordering->view), sizeof(float));
    txs_pass pass = txs_plan_pass(job.window.dense, bordering->network, TXS_SPAN_NODES,
                                  TXS_SPAN_NODES, TXS_MOST_NODES);
    job.states = txs_new_scratch(call, pass.bytes, 1);
    job.passes = txs_new_scratch(call, 1, sizeof pass);
    for (size_t worker = 0; txs_ok(call) && worker < txs_workers(call); worker++)
        *(txs_pass *)txs_scratch_of(job.passes, worker) = pass;
    txs_parallel(call, "borders",
                 txs_ceil_div(bordering->cells->height, BLOCK_CELLS) *
                     txs_ceil_div(bordering->cells->width, BLOCK_CELLS),
                 label_block, &job);
    txs_release(call, mark);
    return txs_clear_invalid(call, bordering->source, labels);
}
