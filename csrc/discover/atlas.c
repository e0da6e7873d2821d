/* Classes are found at the working scale, however large or many the images are, so that what is
 * clear in a crop is found in a slide or a folder too. If all the cells that count fit the atlas,
 * each image gives one window about them. If not, the windows are a sample: two thirds are spread
 * evenly, and the rest lie where a survey (survey.c) finds most that those have not shown.
 *
 * Cost: that of the survey, and a copy of a bounded number of cells.
 */
#include "discover/atlas.h"

#include <stdlib.h>

#include "discover/survey.h"

enum {
    MAX_CELLS = 180 * 180, /* they bound the time that merging takes */
    WINDOW = 32,           /* cells along a window of a sample */
    /* More windows only add chances that two of them are wrongly joined. So there are more only of
     * tiny images, until they hold MIN_CELLS. */
    WINDOWS = 30,
    MIN_CELLS = 80 * 80,
    MAX_WINDOWS = 384,
    VISITS = 3 /* along a window: the blocks that stand for it */
};

static size_t length(txs_span span) {
    return span.end - span.begin;
}

static size_t area(const txs_atlas_window *window) {
    return length(window->ys) * length(window->xs);
}

/* A window that holds all the pixels that count, of which there must be one. */
static txs_atlas_window enclose(const txs_source *source, size_t image, size_t side) {
    txs_span ys = {0, source->height}, xs = {0, source->width};
    /* A small frame is kept whole, so that its cells need no copy. */
    if (source->valid && txs_ceil_div(ys.end, side) * txs_ceil_div(xs.end, side) > MAX_CELLS / 2) {
        ys = xs = (txs_span){SIZE_MAX, 0};
        for (size_t y = 0; y < source->height; y++) {
            const uint8_t *row = source->valid + y * source->width,
                          *first = memchr(row, 1, source->width);
            if (!first)
                continue;
            ys = (txs_span){txs_min(ys.begin, y), y + 1};
            xs.begin = txs_min(xs.begin, (size_t)(first - row));
            for (size_t x = source->width; x > xs.end; x--)
                xs.end = row[x - 1] ? x : xs.end;
        }
    }
    return (txs_atlas_window){image, .ys = {ys.begin / side, txs_ceil_div(ys.end, side)},
                              .xs = {xs.begin / side, txs_ceil_div(xs.end, side)}};
}

/* WINDOW cells about one, or those of its place in a regular grid; moved or cut to fit. */
static txs_span span_at(size_t cell, size_t cells, bool centred) {
    size_t begin = centred ? cell - txs_min(cell, WINDOW / 2) : cell - cell % WINDOW;
    size_t end = txs_min(begin + WINDOW, cells);
    return (txs_span){end - txs_min(end, WINDOW), end};
}

typedef struct sampling {
    txs_survey survey;
    const txs_preprocessing *preprocessing;
    txs_atlas *atlas;
} sampling;

static bool is_same_window(const txs_atlas_window *a, const txs_atlas_window *b) {
    return a->image == b->image && a->ys.begin == b->ys.begin && a->xs.begin == b->xs.begin;
}

/* Adds a window about a block, unless it is there already. */
static void add_window(sampling *s, size_t block, bool centred) {
    texseg_place place = txs_place_of_block(&s->survey, block);
    const txs_source *source = &s->survey.sources[place.image];
    size_t side = txs_cell_side(s->preprocessing);
    txs_atlas_window window = {
        place.image, .ys = span_at(place.y / side, txs_ceil_div(source->height, side), centred),
        .xs = span_at(place.x / side, txs_ceil_div(source->width, side), centred)};
    if (centred)
        txs_visit_block(&s->survey, block);
    for (size_t i = 0; i < s->atlas->count; i++)
        if (is_same_window(&s->atlas->windows[i], &window))
            return;
    s->atlas->windows[s->atlas->count++] = window;
    /* What shows only at the rim may be too little to make a class, so it stays novel. */
    for (size_t i = 0; i < VISITS * VISITS; i++) {
        place.y = (window.ys.begin + length(window.ys) * (i / VISITS + 1) / (VISITS + 1)) * side;
        place.x = (window.xs.begin + length(window.xs) * (i % VISITS + 1) / (VISITS + 1)) * side;
        txs_visit_block(&s->survey, txs_block_at(&s->survey, place));
    }
}

static void add_even_windows(sampling *s, size_t wanted) {
    size_t valid = 0;
    for (size_t block = 0; block < s->survey.count; block++)
        valid += s->survey.distances[block] >= 0.0f;
    wanted = txs_min(wanted, valid);
    uint32_t random = 1;
    for (size_t i = 0, block = 0, passed = 0; i < wanted; i++) {
        size_t rank = txs_pick_in_part(i, wanted, valid, &random);
        for (; s->survey.distances[block] < 0.0f || passed < rank; block++)
            passed += s->survey.distances[block] >= 0.0f;
        add_window(s, block, false);
    }
}

static int by_place(const void *left, const void *right) {
    const txs_atlas_window *a = left, *b = right;
    size_t first[] = {a->image, a->ys.begin, a->xs.begin},
           second[] = {b->image, b->ys.begin, b->xs.begin}, k = 0;
    while (k < 2 && first[k] == second[k])
        k++;
    return (first[k] > second[k]) - (first[k] < second[k]);
}

static bool sample_windows(txs_call *call, const txs_source *sources, size_t count,
                           const txs_preprocessing *preprocessing, txs_atlas *atlas) {
    size_t mark = txs_mark(call), typical = 0;
    for (size_t i = 0; i < count; i++)
        typical += txs_min(txs_cells_along(preprocessing, sources[i].height), WINDOW) *
                   txs_min(txs_cells_along(preprocessing, sources[i].width), WINDOW);
    sampling s = {.preprocessing = preprocessing, .atlas = atlas};
    size_t level = preprocessing->working_level > 0 ? (size_t)preprocessing->working_level : 0;
    if (!txs_survey_images(call, sources, count, level, &s.survey))
        return false;
    atlas->count = 0;
    size_t wanted =
        txs_min(txs_max(MIN_CELLS / txs_ceil_div(typical, count), WINDOWS), MAX_WINDOWS);
    add_even_windows(&s, wanted * 2 / 3);
    for (size_t tries = atlas->count, block;
         tries < MAX_WINDOWS && atlas->count < wanted && txs_report(call, "survey", 1.0) &&
         (block = txs_most_novel_block(&s.survey)) != SIZE_MAX;
         tries++)
        add_window(&s, block, true);
    qsort(atlas->windows, atlas->count, sizeof *atlas->windows, by_place);
    txs_release(call, mark);
    return txs_ok(call);
}

/* Lays the windows in rows, within a rough square. */
static void pack_windows(txs_atlas *atlas) {
    size_t padded = 0, top = 0, left = 0;
    for (size_t i = 0; i < atlas->count; i++)
        padded += (length(atlas->windows[i].ys) + 1) * (length(atlas->windows[i].xs) + 1);
    txs_cells *cells = &atlas->cells;
    for (txs_atlas_window *window = atlas->windows; window < atlas->windows + atlas->count;
         window++) {
        size_t right = left + length(window->xs);
        if (left && right * right > padded)
            top = cells->height + 1, left = 0;
        window->top = top, window->left = left;
        cells->height = txs_max(cells->height, top + length(window->ys));
        cells->width = txs_max(cells->width, left + length(window->xs));
        left += length(window->xs) + 1;
    }
}

bool txs_plan_atlas(txs_call *call, const txs_source *sources, size_t count,
                    const txs_preprocessing *preprocessing, txs_atlas *atlas) {
    *atlas = (txs_atlas){.windows = TXS_NEW(call, txs_atlas_window, txs_max(count, MAX_WINDOWS)),
                         .cells.columns = txs_feature_count(preprocessing->channels)};
    size_t cells = 0;
    for (size_t i = 0; txs_ok(call) && i < count && cells <= MAX_CELLS; i++)
        if (sources[i].valid_count) {
            atlas->windows[atlas->count] = enclose(&sources[i], i, txs_cell_side(preprocessing));
            cells += area(&atlas->windows[atlas->count++]);
        }
    bool sampled = cells > MAX_CELLS || (atlas->count > WINDOWS && cells > MIN_CELLS);
    if (!txs_ok(call) || (sampled && !sample_windows(call, sources, count, preprocessing, atlas)))
        return false;
    pack_windows(atlas);
    return true;
}

txs_span txs_windows_of(const txs_atlas *atlas, size_t image) {
    txs_span span = {0, 0};
    for (; span.end < atlas->count && atlas->windows[span.end].image <= image; span.end++)
        span.begin += atlas->windows[span.end].image < image;
    return span;
}

/* The index in the atlas of a window's first cell in row y of its image. */
static size_t row_start(const txs_atlas *atlas, const txs_atlas_window *window, size_t y) {
    return (window->top + y - window->ys.begin) * atlas->cells.width + window->left;
}

bool txs_paste_cells(txs_call *call, const txs_cells *cells, bool lasting, size_t image,
                     txs_atlas *atlas) {
    txs_cells *to = &atlas->cells;
    if (lasting && atlas->count == 1 && area(atlas->windows) == txs_cell_count(cells)) {
        *to = *cells;
        return txs_ok(call);
    }
    if (!to->weights) {
        to->features = txs_keep(TXS_ZEROS(call, float, txs_cell_count(to) * to->columns));
        to->weights = txs_keep(TXS_ZEROS(call, float, txs_cell_count(to)));
    }
    txs_span own = txs_windows_of(atlas, image);
    for (size_t i = own.begin; txs_ok(call) && i < own.end; i++) {
        const txs_atlas_window *window = &atlas->windows[i];
        for (size_t y = window->ys.begin; y < window->ys.end; y++) {
            size_t from = y * cells->width + window->xs.begin, at = row_start(atlas, window, y);
            memcpy(to->weights + at, cells->weights + from, length(window->xs) * sizeof(float));
            memcpy(to->features + at * to->columns, cells->features + from * to->columns,
                   length(window->xs) * to->columns * sizeof(float));
        }
    }
    return txs_ok(call);
}

texseg_place txs_origin_of_cell(const txs_atlas *atlas, size_t y, size_t x) {
    const txs_atlas_window *window = atlas->windows;
    while (y - window->top >= length(window->ys) || x - window->left >= length(window->xs))
        window++;
    return (texseg_place){window->image, window->ys.begin + y - window->top,
                          window->xs.begin + x - window->left};
}

bool txs_copy_classes(txs_call *call, const txs_atlas *atlas, const txs_label_map *found,
                      size_t image, const txs_cells *cells, txs_label_map *classes) {
    *classes = (txs_label_map){cells->height, cells->width, found->count,
                               .labels = TXS_ZEROS(call, uint32_t, txs_cell_count(cells))};
    txs_span own = txs_windows_of(atlas, image);
    for (size_t i = own.begin; txs_ok(call) && i < own.end; i++) {
        const txs_atlas_window *window = &atlas->windows[i];
        for (size_t y = window->ys.begin; y < window->ys.end; y++)
            memcpy(classes->labels + y * cells->width + window->xs.begin,
                   found->labels + row_start(atlas, window, y),
                   length(window->xs) * sizeof *found->labels);
    }
    return txs_ok(call);
}
