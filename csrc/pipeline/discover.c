/* Without seeds: from a dataset to what stands in for them. The analysis is made once, whatever the
 * count of classes. A cut of it gives either regions on the atlas, or seeds on a sample of pixels
 * if phases are likelier. A fill is left out of both, and then gets the last class.
 */
#include "discover/orientation.h"
#include "features/illumination.h"
#include "labels/labels.h"
#include "pipeline/stages.h"

enum { FILL_SEEDS = 64, MANY_WINDOWS = 8 };

/* The cells of a doubled image hold so few pixels that chance makes them differ more. So its merge
 * logits get DOUBLED_BIAS, and more where it has only about FEW_CELLS cells. Over MANY_WINDOWS,
 * chance evens out. */
#define DOUBLED_BIAS 1.0f
#define FEW_CELLS 110.0f
#define PASTED 0.5 /* of the time to analyse, for progress reports */

txs_merge_settings txs_plan_merging(const txs_dataset *dataset) {
    return (txs_merge_settings){dataset->embedding_network,
                                dataset->merge_network,
                                .min_classes = 1,
                                .max_classes = TEXSEG_MAX_CLASSES,
                                .smoothness = dataset->blank.smoothness,
                                .callback = dataset->hooks.on_edges,
                                .user = dataset->hooks.user};
}

static txs_merge_settings plan_discovery(const txs_dataset *dataset, const txs_atlas *atlas) {
    txs_merge_settings settings = txs_plan_merging(dataset);
    if (dataset->blank.preprocessing.working_level < 0 && atlas->count < MANY_WINDOWS)
        settings.merge_bias =
            DOUBLED_BIAS + FEW_CELLS / (float)txs_count_valid_cells(&atlas->cells);
    return settings;
}

static bool has_fill(const txs_dataset *dataset, size_t image) {
    return dataset->content[image].valid_count < dataset->sources[image].valid_count;
}

size_t txs_label_fill(const txs_dataset *dataset, size_t image, uint32_t label, uint32_t *cells) {
    const txs_source *source = &dataset->sources[image];
    size_t side = txs_cell_side(&dataset->blank.preprocessing), count = 0, cell = 0;
    for (size_t y = 0; has_fill(dataset, image) && y * side < source->height; y++)
        for (size_t x = 0; x * side < source->width; x++, cell++) {
            txs_span ys = txs_task_span(y, side, source->height),
                     xs = txs_task_span(x, side, source->width);
            if (txs_any_valid(&dataset->content[image], ys, xs) || !txs_any_valid(source, ys, xs))
                continue;
            count++;
            if (cells)
                cells[cell] = label;
        }
    return count;
}

/* The image with the most fill, or SIZE_MAX unless that covers a cell. */
static size_t find_filled_image(const txs_dataset *dataset) {
    size_t best = 0, most = 0;
    for (size_t i = 0; i < dataset->count; i++) {
        size_t pixels = dataset->sources[i].valid_count - dataset->content[i].valid_count;
        if (pixels > most)
            most = pixels, best = i;
    }
    return txs_label_fill(dataset, best, 0, NULL) ? best : SIZE_MAX;
}

/* Discovery needs the cells alone, so no other features are extracted for it. */
static bool extract_cells(txs_call *call, const txs_source *source,
                          const txs_preprocessing *preprocessing, txs_cells *normalised) {
    txs_cells cells;
    return txs_extract_cells(call, source, preprocessing, &cells) &&
           txs_normalise_illumination(call, &cells, preprocessing, normalised);
}

static bool paste_image(txs_call *call, const txs_dataset *dataset, size_t i, txs_atlas *atlas) {
    size_t mark = txs_mark(call);
    txs_cells cells;
    if (extract_cells(call, &dataset->content[i], &dataset->blank.preprocessing, &cells))
        txs_paste_cells(call, &cells, false, i, atlas);
    txs_release(call, mark);
    return txs_ok(call);
}

static bool fill_atlas(txs_call *call, const txs_dataset *dataset, const txs_features *features,
                       txs_atlas *atlas) {
    txs_progress whole = call->progress;
    txs_set_progress(call, whole, 0.0, 0.0);
    if (!txs_plan_atlas(call, dataset->content, dataset->count, &dataset->blank.preprocessing,
                        atlas))
        return false;
    if (features && !has_fill(dataset, 0))
        return txs_paste_cells(call, &features->normalised, true, 0, atlas);
    for (size_t i = 0; i < atlas->count;) {
        txs_span own = txs_windows_of(atlas, atlas->windows[i].image);
        txs_set_progress(call, whole, (double)own.begin / (double)atlas->count,
                         (double)own.end / (double)atlas->count);
        if (!paste_image(call, dataset, atlas->windows[i].image, atlas))
            return false;
        i = own.end;
    }
    return true;
}

/* Puts doubtful classes to a vote, in the canonical orientation if the image has one. */
static bool settle_doubt(txs_call *call, const txs_dataset *dataset,
                         const txs_merge_settings *settings, txs_analysis *analysis) {
    txs_label_map *found = &analysis->hierarchy.found;
    if (dataset->count > 1 || analysis->atlas.count > 1 || !txs_can_turn(dataset->content))
        return txs_vote(call, &analysis->descriptors, settings, found);
    /* Scales and channels come from a sample, which moves with a flip, so they are found again.
     * Even another rounding could tip the vote. */
    txs_preprocessing own = dataset->blank.preprocessing, *preprocessing = &own;
    size_t mark = txs_mark(call);
    txs_orientation orientation = txs_canonical_orientation(dataset->content);
    texseg_image turned = txs_turn_image(dataset->content, orientation);
    txs_source source;
    txs_cells cells;
    txs_descriptors descriptors;
    if (!txs_open_source(call, &turned, &source) ||
        !txs_choose_channels(call, &source, 1, preprocessing) ||
        !extract_cells(call, &source, preprocessing, &cells) ||
        !txs_find_descriptors(call, dataset->embedding_network, &cells, preprocessing->channels,
                              &descriptors))
        return false;
    txs_label_map voted = {cells.height, cells.width,
                           .labels = TXS_NEW(call, uint32_t, txs_cell_count(&cells))};
    if (txs_vote(call, &descriptors, settings, &voted)) {
        txs_turn_labels_back(dataset->content, txs_cell_side(preprocessing), orientation, &voted,
                             found);
        txs_renumber(call, found, NULL);
    }
    txs_release(call, mark);
    return txs_ok(call);
}

bool txs_analyse(txs_call *call, const txs_dataset *dataset, const txs_features *features,
                 txs_analysis *analysis) {
    const txs_preprocessing *preprocessing = &dataset->blank.preprocessing;
    *analysis = (txs_analysis){.filled_image = find_filled_image(dataset)};
    txs_atlas *atlas = &analysis->atlas;
    txs_progress whole = call->progress;
    txs_set_progress(call, whole, 0.0, PASTED);
    if (!fill_atlas(call, dataset, features, atlas))
        return false;

    txs_set_progress(call, whole, PASTED, 1.0);
    txs_merge_settings settings = plan_discovery(dataset, atlas);
    if (!txs_find_descriptors(call, dataset->embedding_network, &atlas->cells,
                              preprocessing->channels, &analysis->descriptors) ||
        !txs_build_hierarchy(call, &analysis->descriptors, &settings, &analysis->hierarchy))
        return false;
    /* A vote cannot steady a sample, whose windows move too. Training learns from single runs. */
    if (atlas->count < MANY_WINDOWS && !settings.callback &&
        txs_needs_vote(call, &analysis->descriptors, &settings, &analysis->hierarchy))
        settle_doubt(call, dataset, &settings, analysis);
    if (!txs_ok(call))
        return false;
    /* Phases differ in tone, which ignore_brightness rules out. */
    if (preprocessing->ignore_brightness || !txs_may_have_phases(&analysis->hierarchy))
        return true;
    analysis->points = TXS_NEW(call, txs_points, 1);
    return analysis->points && txs_sample_points(call, dataset->content, preprocessing, atlas,
                                                 &analysis->descriptors, analysis->points);
}

void txs_mark_pixel(txs_call *call, const txs_source *sources, texseg_place place, size_t id,
                    uint16_t **images) {
    const txs_source *source = &sources[place.image];
    if (!images[place.image])
        images[place.image] = TXS_ZEROS(call, uint16_t, source->height * source->width);
    size_t at = place.y * source->width + place.x;
    if (txs_ok(call) && (!source->valid || source->valid[at]))
        images[place.image][at] = (uint16_t)id;
}

static void mark_fill(txs_call *call, const txs_dataset *dataset, size_t image, size_t id,
                      uint16_t **images) {
    const txs_source *source = &dataset->sources[image], *content = &dataset->content[image];
    size_t total = source->valid_count - content->valid_count, wanted = txs_min(total, FILL_SEEDS);
    uint32_t random = 1;
    for (size_t i = 0, at = 0, passed = 0; i < wanted; i++, at++) {
        for (size_t rank = txs_pick_in_part(i, wanted, total, &random);; at++)
            if (!content->valid[at] && (!source->valid || source->valid[at]) && passed++ == rank)
                break;
        txs_mark_pixel(call, dataset->sources,
                       (texseg_place){image, at / source->width, at % source->width}, id, images);
    }
}

/* Gives seeds to the phases, whose ids fall with their shares. It gives none if the mask hides a
 * whole phase. */
static bool mark_phases(txs_call *call, const txs_dataset *dataset, const txs_points *points,
                        const txs_phases *phases, txs_seeds *seeds) {
    uint16_t **images = TXS_ZEROS(call, uint16_t *, dataset->count), labels[TXS_MAX_POINTS];
    size_t count;
    for (size_t i = 0; i < points->count; i++)
        labels[i] = (uint16_t)(phases->labels[i] + 1);
    if (!txs_number_by_area(call, labels, points->count, phases->count + 1, NULL, &count))
        return false;
    for (size_t i = 0; i < points->count; i++)
        txs_mark_pixel(call, dataset->content, points->places[i], labels[i], images);
    if (seeds->filled_image != SIZE_MAX)
        mark_fill(call, dataset, seeds->filled_image, ++count, images);
    const uint16_t *const *marked = (const uint16_t *const *)images;
    bool seen[TXS_MAX_PHASES + 1] = {false};
    size_t shown = 0;
    for (size_t i = 0; txs_ok(call) && i < points->count; i++) {
        texseg_place place = points->places[i];
        uint16_t id = images[place.image][place.y * dataset->sources[place.image].width + place.x];
        shown += id == labels[i] && !seen[id];
        seen[labels[i]] |= id == labels[i];
    }
    if (shown == phases->count &&
        txs_list_seed_ids(call, dataset->sources, marked, dataset->count, &seeds->ids))
        seeds->images = marked;
    return txs_ok(call);
}

bool txs_cut_analysis(txs_call *call, const txs_dataset *dataset, const txs_analysis *analysis,
                      txs_seeds *seeds) {
    const texseg_texture_settings *s = &dataset->settings;
    size_t most = s->n_classes     ? s->n_classes
                  : s->max_classes ? s->max_classes
                                   : TEXSEG_MAX_CLASSES;
    *seeds = (txs_seeds){.atlas = &analysis->atlas,
                         .filled_image = most > 1 ? analysis->filled_image : SIZE_MAX};
    size_t fills = seeds->filled_image != SIZE_MAX;
    size_t cells = txs_count_valid_cells(&analysis->atlas.cells) + fills;
    if (!TXS_REQUIRE(
            call, cells >= s->n_classes,
            "n_classes is %zu, but the pixels that count fill only %zu cells at this scale",
            s->n_classes, cells))
        return false;
    txs_merge_settings merging = plan_discovery(dataset, &analysis->atlas);
    merging.min_classes = s->n_classes ? s->n_classes - fills : 1;
    merging.max_classes = most - fills;
    if (!txs_cut_hierarchy(call, &analysis->descriptors, &analysis->hierarchy, &merging,
                           &seeds->regions))
        return false;
    txs_phase_settings choosing = {dataset->phase_network, merging.min_classes, merging.max_classes,
                                   dataset->hooks.on_phases, dataset->hooks.user};
    txs_phases phases;
    return !analysis->points ||
           (txs_choose_phases(call, analysis->points, &analysis->descriptors, &analysis->hierarchy,
                              &seeds->regions, &choosing, &phases) &&
            (!phases.count || mark_phases(call, dataset, analysis->points, &phases, seeds)));
}
