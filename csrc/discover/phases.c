/* Candidates for phases. A sample of pixels is clustered by k-means in five kinds of feature: the
 * tone at three scales, and the tone with the contrast at two. Each new cluster comes from the best
 * threshold on one axis of one cluster, which finds a rare, distant phase as surely as a common
 * one.
 *
 * References: Otsu, A threshold selection method from gray-level histograms, 1979; Lloyd, Least
 * squares quantization in PCM, 1982.
 * Cost: constant, being about 50 000 products for each cluster.
 */
#include "discover/phases.h"

enum {
    PATCH_CELLS = 3,
    PATCH = TXS_PATCH_POINTS * TXS_PATCH_POINTS,
    FIRST_POINT = 6, /* working pixels into a patch: past the inexact ring of octave 2 */
    POINT_STEP = 4,
    MIN_PATCHES = 8,
    BINS = 96,
    ITERATIONS = 5
};

#define MAX_TONE 6.0f        /* channel units; it keeps a hot pixel from being a phase */
#define CONTRAST_WEIGHT 0.8f /* its deviation, as a share of the tone's */
#define VALLEY 0.25f         /* of the distance between two centres, about its middle */

static bool holds_patch(const txs_cells *cells, size_t y, size_t x) {
    bool all = y + PATCH_CELLS <= cells->height && x + PATCH_CELLS <= cells->width;
    for (size_t i = 0; all && i < PATCH_CELLS * PATCH_CELLS; i++)
        all = cells->weights[(y + i / PATCH_CELLS) * cells->width + x + i % PATCH_CELLS] > 0.0f;
    return all;
}

static float contrast_of(const float *descriptor) {
    return descriptor[TXS_AT_CONTRAST] + descriptor[TXS_AT_CONTRAST + 1];
}

static void add_patch(const txs_tile_buffer *tile, const txs_source *sources,
                      const txs_preprocessing *preprocessing, const txs_atlas *atlas,
                      const txs_descriptors *descriptors, size_t corner, txs_points *points) {
    size_t width = atlas->cells.width, half = txs_from_working(preprocessing, 1) / 2;
    texseg_place origin = txs_origin_of_cell(atlas, corner / width, corner % width);
    const txs_source *source = &sources[origin.image];
    txs_load_tile(tile, source, preprocessing, (ptrdiff_t)(origin.y * TXS_CELL),
                  (ptrdiff_t)(origin.x * TXS_CELL), txs_all_cells(PATCH_CELLS, PATCH_CELLS),
                  TXS_TONES - 1);
    for (size_t k = 0; k < PATCH; k++) {
        size_t i = points->count++, y = FIRST_POINT + k / TXS_PATCH_POINTS * POINT_STEP,
               x = FIRST_POINT + k % TXS_PATCH_POINTS * POINT_STEP;
        points->places[i] = (texseg_place){
            origin.image,
            txs_mirror((ptrdiff_t)(txs_from_working(preprocessing, origin.y * TXS_CELL + y) + half),
                       source->height),
            txs_mirror((ptrdiff_t)(txs_from_working(preprocessing, origin.x * TXS_CELL + x) + half),
                       source->width)};
        points->cells[i] = (uint32_t)(corner + y / TXS_CELL * width + x / TXS_CELL);
        size_t row = (size_t)points->cells[i] * TXS_DESCRIPTOR_SIZE;
        for (size_t c = 0; c < txs_min(preprocessing->channels, TXS_COLOURS); c++) {
            for (size_t octave = 0; octave < TXS_TONES - 1; octave++)
                points->tones[octave][c][i] =
                    txs_clamp(*txs_tile_at(tile, c, octave, y >> octave, x >> octave), MAX_TONE);
            points->tones[TXS_TONES - 1][c][i] =
                txs_clamp(descriptors->blurred[row + TXS_AT_COLOUR + c], MAX_TONE);
        }
        points->contrasts[0][i] = contrast_of(descriptors->cells.features + row);
        points->contrasts[1][i] = contrast_of(descriptors->blurred + row);
    }
}

bool txs_sample_points(txs_call *call, const txs_source *sources,
                       const txs_preprocessing *preprocessing, const txs_atlas *atlas,
                       const txs_descriptors *descriptors, txs_points *points) {
    const txs_cells *cells = &atlas->cells;
    size_t mark = txs_mark(call), count = 0;
    uint32_t *corners = TXS_NEW(call, uint32_t, txs_cell_count(cells)), random = 1;
    txs_tile_buffer tile = txs_new_tile_buffer(call);
    tile.memory = TXS_NEW(call, float, txs_tile_floats(preprocessing));
    if (!txs_ok(call))
        return false;
    for (size_t y = 0; y < cells->height; y++)
        for (size_t x = 0; x < cells->width; x++)
            if (holds_patch(cells, y, x))
                corners[count++] = (uint32_t)(y * cells->width + x);
    memset(points, 0, sizeof *points);
    size_t patches = count < MIN_PATCHES ? 0 : txs_min(count, TXS_MAX_POINTS / PATCH);
    for (size_t i = 0; i < patches; i++)
        add_patch(&tile, sources, preprocessing, atlas, descriptors,
                  corners[txs_pick_in_part(i, patches, count, &random)], points);
    txs_release(call, mark);
    return true;
}

static float variance_of(const float *values, size_t count, float *mean) {
    float sum = 0.0f, squares = 0.0f;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    *mean = sum / (float)count;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - *mean) * (values[i] - *mean);
    return squares / (float)count;
}

void txs_start_phases(const txs_points *points, size_t kind, txs_point_values axes[TXS_AXES],
                      txs_phases *phases) {
    static const struct {
        size_t tone, contrast;
        float weight;
    } kinds[TXS_PHASE_KINDS] = {
        {0, 0, 0.0f}, {1, 0, 0.0f}, {2, 0, 0.0f}, {1, 0, CONTRAST_WEIGHT}, {3, 1, CONTRAST_WEIGHT}};
    *phases = (txs_phases){.kind = kind, .count = 1};
    memcpy(axes, points->tones[kinds[kind].tone], sizeof points->tones[0]);
    for (size_t c = 0; c < TXS_COLOURS; c++)
        phases->variance += variance_of(axes[c], points->count, &phases->centres[0][c]);
    const float *contrasts = points->contrasts[kinds[kind].contrast];
    float mean, variance = variance_of(contrasts, points->count, &mean);
    float gain = kinds[kind].weight * sqrtf(phases->variance / (variance + 1e-3f));
    for (size_t i = 0; i < points->count; i++)
        axes[TXS_COLOURS][i] = txs_clamp((contrasts[i] - mean) * gain, MAX_TONE);
    phases->total_variance = phases->variance += gain * gain * variance;
}

typedef struct split {
    float gain, low, high; /* the fall in the squared error, and the means of the two sides */
    size_t cluster, axis;
} split;

static void try_thresholds(const float counts[BINS], split tried, split *best) {
    const float width = 2.0f * MAX_TONE / BINS;
    float total = 0.0f, sum = 0.0f, below = 0.0f, sum_below = 0.0f;
    for (size_t bin = 0; bin < BINS; bin++)
        total += counts[bin], sum += counts[bin] * ((float)bin + 0.5f);
    for (size_t bin = 0; (below += counts[bin]) < total; bin++) {
        if (!counts[bin])
            continue;
        sum_below += counts[bin] * ((float)bin + 0.5f);
        tried.low = sum_below / below * width - MAX_TONE;
        tried.high = (sum - sum_below) / (total - below) * width - MAX_TONE;
        tried.gain =
            (tried.high - tried.low) * (tried.high - tried.low) * below * (total - below) / total;
        *best = tried.gain > best->gain ? tried : *best;
    }
}

static split best_split(size_t count, txs_point_values axes[TXS_AXES], const txs_phases *phases) {
    split best = {0};
    for (size_t axis = 0; axis < TXS_AXES; axis++) {
        float counts[TXS_MAX_PHASES][BINS] = {{0}};
        for (size_t i = 0; i < count; i++)
            counts[phases->labels[i]]
                  [(int)((axes[axis][i] + MAX_TONE) * ((BINS - 0.01f) / (2.0f * MAX_TONE)))]++;
        for (size_t k = 0; k < phases->count; k++)
            try_thresholds(counts[k], (split){.cluster = k, .axis = axis}, &best);
    }
    return best;
}

static void measure_distances(size_t count, txs_point_values axes[TXS_AXES], const float *centre,
                              float *restrict out) {
    for (size_t i = 0; i < count; i++) {
        float sum = 0.0f;
        for (size_t axis = 0; axis < TXS_AXES; axis++)
            sum += (axes[axis][i] - centre[axis]) * (axes[axis][i] - centre[axis]);
        out[i] = sum;
    }
}

/* Gives each point its nearest centre, and writes all the squared distances. */
static void assign(size_t count, txs_point_values axes[TXS_AXES], txs_point_values *distances,
                   txs_phases *phases) {
    txs_point_values least;
    int32_t nearest[TXS_MAX_POINTS] = {0};
    for (size_t k = 0; k < phases->count; k++)
        measure_distances(count, axes, phases->centres[k], distances[k]);
    memcpy(least, distances[0], count * sizeof *least);
    for (int32_t k = 1; k < (int32_t)phases->count; k++)
        for (size_t i = 0; i < count; i++) {
            nearest[i] += (k - nearest[i]) & -(int32_t)(distances[k][i] < least[i]);
            least[i] = distances[k][i] < least[i] ? distances[k][i] : least[i];
        }
    for (size_t i = 0; i < count; i++)
        phases->labels[i] = (uint8_t)nearest[i];
}

static bool move_centres(size_t count, txs_point_values axes[TXS_AXES], txs_phases *phases) {
    float sums[TXS_MAX_PHASES][TXS_AXES] = {{0}};
    size_t sizes[TXS_MAX_PHASES] = {0};
    for (size_t i = 0; i < count; i++) {
        sizes[phases->labels[i]]++;
        for (size_t axis = 0; axis < TXS_AXES; axis++)
            sums[phases->labels[i]][axis] += axes[axis][i];
    }
    for (size_t k = 0; k < phases->count; k++) {
        if (!sizes[k])
            return false;
        for (size_t axis = 0; axis < TXS_AXES; axis++)
            phases->centres[k][axis] = sums[k][axis] / (float)sizes[k];
    }
    return true;
}

static void measure_fit(size_t count, txs_point_values *distances, txs_phases *phases) {
    float widths[TXS_MAX_PHASES][TXS_MAX_PHASES] = {{0}}, sum = 0.0f;
    for (size_t a = 0; a < phases->count; a++)
        for (size_t b = 0; b < phases->count; b++)
            for (size_t axis = 0; axis < TXS_AXES; axis++) {
                float step = phases->centres[a][axis] - phases->centres[b][axis];
                widths[a][b] += VALLEY * step * step;
            }
    size_t in_valley = 0;
    for (size_t i = 0; i < count; i++) {
        size_t own = phases->labels[i], near = 0;
        sum += distances[own][i];
        for (size_t k = 0; k < phases->count; k++)
            near |= distances[k][i] - distances[own][i] < widths[own][k];
        in_valley += near;
    }
    phases->last_variance = phases->variance;
    phases->variance = sum / (float)count;
    phases->in_valley = (float)in_valley / (float)count;
}

bool txs_split_phases(size_t count, txs_point_values axes[TXS_AXES], txs_phases *phases) {
    split best = best_split(count, axes, phases);
    if (!(best.gain > 0.0f) || phases->count == TXS_MAX_PHASES)
        return false;
    float *old = phases->centres[best.cluster], *added = phases->centres[phases->count++];
    memcpy(added, old, sizeof phases->centres[0]);
    old[best.axis] = best.low, added[best.axis] = best.high;
    txs_point_values distances[TXS_MAX_PHASES];
    assign(count, axes, distances, phases);
    for (size_t i = 0; i < ITERATIONS; i++) {
        if (!move_centres(count, axes, phases))
            return false;
        assign(count, axes, distances, phases);
    }
    measure_fit(count, distances, phases);
    return true;
}
