/* Each block of 32 x 32 working pixels is described from twelve of its rows: by the means of its
 * bands, and by the logs of its mean absolute deviation and of its mean absolute differences in
 * four directions at two lags. Each statistic is divided by its typical step between neighbouring
 * blocks. Novel blocks are then found by farthest-point sampling.
 *
 * Reference: Gonzalez, Clustering to minimize the maximum intercluster distance, 1985.
 * Cost: about 5 operations a pixel, and 30 a block for each visit.
 */
#include "discover/survey.h"

#include <float.h>
#include <math.h>

#include "runtime/elementary.h"

enum {
    SIDE = TXS_SURVEY_BLOCK,
    GROUPS = 4, /* of bands, whose means are kept apart */
    LAGS = 2,
    FAR_LAG = 4,
    DIRECTIONS = 4,
    AT_DEVIATION = GROUPS,
    AT_DIFFERENCES,
    STATISTICS = AT_DIFFERENCES + LAGS * DIRECTIONS,
    ROW_STEP = 8, /* between the rows that differences start from */
    SAMPLES = SIDE * SIDE / ROW_STEP,
    RUN = 8, /* blocks of one task */
    LENGTH = RUN * SIDE + FAR_LAG,
    VISITED_AT_ONCE = 1024 /* blocks, whose sums stay in the cache */
};

#define FLOOR 0.02f    /* in typical deviations: a smaller difference counts as none */
#define MIN_STEP 0.02f /* of a statistic between neighbours, for flat images */
#define MAX_VALUE 1e3f /* in typical deviations; it keeps the squares finite */
#define UNVISITED FLT_MAX

static size_t blocks_across(const txs_survey *survey, size_t image) {
    return txs_ceil_div(survey->sources[image].width, survey->side);
}

texseg_place txs_place_of_block(const txs_survey *survey, size_t block) {
    size_t image = 0;
    for (size_t end = survey->images; end - image > 1;) {
        size_t middle = (image + end) / 2;
        *(survey->starts[middle] <= block ? &image : &end) = middle;
    }
    const txs_source *source = &survey->sources[image];
    size_t index = block - survey->starts[image], across = blocks_across(survey, image);
    txs_span ys = txs_task_span(index / across, survey->side, source->height),
             xs = txs_task_span(index % across, survey->side, source->width);
    return (texseg_place){image, (ys.begin + ys.end) / 2, (xs.begin + xs.end) / 2};
}

size_t txs_block_at(const txs_survey *survey, texseg_place place) {
    return survey->starts[place.image] +
           place.y / survey->side * blocks_across(survey, place.image) + place.x / survey->side;
}

static bool has_valid_pixel(const txs_survey *survey, texseg_place place) {
    const txs_source *source = &survey->sources[place.image];
    return txs_any_valid(source,
                         txs_task_span(place.y / survey->side, survey->side, source->height),
                         txs_task_span(place.x / survey->side, survey->side, source->width));
}

/* Writes the mean of the bands at every `step`-th pixel. Unless it is NULL, `groups` gets the sums
 * of their groups added. */
static void read_row(const txs_source *source, size_t y, size_t x, size_t step, size_t count,
                     float *mean, float (*groups)[LENGTH]) {
    float pixels[TXS_CHUNK], row[LENGTH], each = 1.0f / (float)source->bands;
    memset(mean, 0, count * sizeof *mean);
    for (size_t band = 0; band < source->bands; band++) {
        for (size_t done = 0, part; done < count; done += part) {
            part = txs_min(count - done, txs_max(TXS_CHUNK / step, 1));
            txs_read_row(source, band, (ptrdiff_t)y, (ptrdiff_t)(x + done * step),
                         (part - 1) * step + 1, pixels);
            for (size_t i = 0; i < part; i++)
                row[done + i] = txs_clamp(pixels[i * step], MAX_VALUE) * each;
        }
        for (size_t i = 0; i < count; i++)
            mean[i] += row[i];
        for (size_t i = 0; groups && i < count; i++)
            groups[band % GROUPS][i] += row[i];
    }
}

/* Describes `count` blocks that lie side by side. */
static void describe_run(const txs_survey *survey, size_t first, size_t count) {
    texseg_place place = txs_place_of_block(survey, first);
    const txs_source *source = &survey->sources[place.image];
    size_t step = survey->side / SIDE, length = count * SIDE,
           top = place.y - place.y % survey->side, left = place.x - place.x % survey->side;
    float sums[STATISTICS][LENGTH] = {{0}}, rows[SIDE / ROW_STEP][LENGTH], below[LENGTH];
    for (size_t r = 0; r < SIDE / ROW_STEP; r++) {
        size_t y = top + (r * ROW_STEP + 1) * step;
        const float *row = rows[r];
        read_row(source, y, left, step, length + FAR_LAG, rows[r], sums);
        for (size_t k = 0; k < LAGS; k++) {
            size_t lag = k ? FAR_LAG : 1;
            float (*out)[LENGTH] = sums + AT_DIFFERENCES + k * DIRECTIONS;
            read_row(source, y + lag * step, left, step, length + FAR_LAG, below, NULL);
            for (size_t i = 0; i < length; i++) {
                out[0][i] += fabsf(row[i] - row[i + lag]);
                out[1][i] += fabsf(row[i] - below[i]);
                out[2][i] += fabsf(row[i] - below[i + lag]);
                out[3][i] += fabsf(row[i + lag] - below[i]);
            }
        }
    }
    for (size_t block = 0; block < count; block++) {
        float mean = 0.0f;
        for (size_t k = 0; k < STATISTICS; k++) {
            float sum = 0.0f;
            for (size_t i = block * SIDE; i < (block + 1) * SIDE; i++) {
                for (size_t r = 0; k == AT_DEVIATION && r < SIDE / ROW_STEP; r++)
                    sums[k][i] += fabsf(rows[r][i] - mean);
                sum += sums[k][i] * (1.0f / SAMPLES);
            }
            mean += sum;
            survey->statistics[k * survey->count + first + block] =
                k < GROUPS ? sum : txs_fast_log(sum + FLOOR);
        }
    }
}

static void describe_blocks(void *argument, size_t index, size_t worker) {
    (void)worker;
    const txs_survey *survey = argument;
    txs_span span = txs_task_span(index, RUN, survey->count);
    for (size_t first = span.begin, count; first < span.end; first += count) {
        texseg_place place = txs_place_of_block(survey, first);
        count =
            txs_min(span.end - first, blocks_across(survey, place.image) - place.x / survey->side);
        bool any = false;
        for (size_t block = first; block < first + count; block++) {
            bool valid = has_valid_pixel(survey, txs_place_of_block(survey, block));
            survey->distances[block] = valid ? UNVISITED : -1.0f;
            any |= valid;
        }
        if (any)
            describe_run(survey, first, count);
    }
}

static void standardise(const txs_survey *survey, float *values) {
    double sum = 0.0, pairs = 1.0;
    for (size_t i = 1; i < survey->count; i++)
        if (survey->distances[i - 1] >= 0.0f && survey->distances[i] >= 0.0f)
            sum += fminf(fabsf(values[i] - values[i - 1]), 1.0f), pairs++;
    float gain = 1.0f / ((float)(sum / pairs) + MIN_STEP);
    for (size_t i = 0; i < survey->count; i++)
        values[i] *= gain;
}

bool txs_survey_images(txs_call *call, const txs_source *sources, size_t images, size_t level,
                       txs_survey *survey) {
    *survey = (txs_survey){sources, images, .side = (size_t)SIDE << level,
                           .starts = TXS_ZEROS(call, size_t, images + 1)};
    for (size_t i = 0; txs_ok(call) && i < images; i++)
        survey->starts[i + 1] = survey->count +=
            txs_ceil_div(sources[i].height, survey->side) * blocks_across(survey, i);
    survey->statistics = TXS_ZEROS(call, float, txs_product(STATISTICS, survey->count));
    survey->distances = TXS_NEW(call, float, survey->count);
    if (!txs_parallel(call, "survey", txs_ceil_div(survey->count, RUN), describe_blocks, survey))
        return false;
    for (size_t k = 0; k < STATISTICS; k++)
        standardise(survey, survey->statistics + k * survey->count);
    return true;
}

void txs_visit_block(const txs_survey *survey, size_t block) {
    for (size_t first = 0; survey->distances[block] >= 0.0f && first < survey->count;
         first += VISITED_AT_ONCE) {
        size_t count = txs_min(VISITED_AT_ONCE, survey->count - first);
        float sums[VISITED_AT_ONCE] = {0}, *distances = survey->distances + first;
        for (size_t k = 0; k < STATISTICS; k++) {
            const float *values = survey->statistics + k * survey->count, centre = values[block];
            for (size_t i = 0; i < count; i++)
                sums[i] += (values[first + i] - centre) * (values[first + i] - centre);
        }
        for (size_t i = 0; i < count; i++)
            distances[i] = sums[i] < distances[i] ? sums[i] : distances[i];
    }
}

/* A speck is odd in one block alone, so a block is only as novel as its most novel neighbour. */
static float novelty_of(const float *distances, size_t i, size_t across, size_t count) {
    bool left = i % across > 0, right = i % across + 1 < across;
    float beside = fmaxf(left ? distances[i - 1] : -1.0f, right ? distances[i + 1] : -1.0f);
    beside = fmaxf(beside, i >= across ? distances[i - across] : -1.0f);
    beside = fmaxf(beside, i + across < count ? distances[i + across] : -1.0f);
    return beside < 0.0f ? distances[i] : fminf(distances[i], beside);
}

size_t txs_most_novel_block(const txs_survey *survey) {
    size_t best = SIZE_MAX;
    float highest = 0.0f;
    for (size_t image = 0; image < survey->images; image++) {
        size_t first = survey->starts[image], count = survey->starts[image + 1] - first;
        const float *distances = survey->distances + first;
        for (size_t i = 0; i < count; i++) {
            float novelty = distances[i] > highest
                                ? novelty_of(distances, i, blocks_across(survey, image), count)
                                : 0.0f;
            if (novelty > highest)
                highest = novelty, best = first + i;
        }
    }
    return best;
}

static void find_places(txs_call *call, const texseg_image *images, size_t count, size_t wanted,
                        texseg_place *places, size_t *found) {
    txs_source *sources = txs_open_sources(call, images, count);
    txs_survey survey;
    if (!sources)
        return;
    txs_share_scales(sources, count);
    if (!txs_survey_images(call, sources, count, 0, &survey))
        return;
    for (size_t block; *found < wanted && (block = txs_most_novel_block(&survey)) != SIZE_MAX;) {
        places[(*found)++] = txs_place_of_block(&survey, block);
        txs_visit_block(&survey, block);
    }
}

texseg_status texseg_find_distinct_places(texseg_context *context, const texseg_image *images,
                                          size_t count, size_t wanted, texseg_place *places,
                                          size_t *found) {
    txs_call call;
    if (txs_begin(&call, context) &&
        TXS_REQUIRE(&call, places && found, "places or found is NULL")) {
        *found = 0;
        find_places(&call, images, count, wanted, places, found);
    }
    return txs_end(&call);
}
