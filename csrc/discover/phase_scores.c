/* Chooses between regions and phases. A threshold splits an alloy well, but it also splits a wall
 * into bricks and mortar. So a small network estimates by how much each candidate's intersection
 * over union would exceed that of the regions. It sees how cleanly each of the two divides the
 * tone, the contrast and the embedding; how wide its parts are; how sure the merging was; and, from
 * the autocorrelation of the cells' tone, whether the image is a regular pattern.
 *
 * Cost: constant, being about 30 000 products for each of at most 15 candidates.
 */
#include "discover/phases.h"

enum {
    MAX_REGION_CLASSES = 4, /* an image with more has shown that it is made of regions */
    FEW_REGIONS = 2,
    MAX_UNASKED = 4, /* phases, unless the caller gives the count */
    MIN_POINTS = 4,  /* of a phase, to train a classifier */
    CROP = 48,       /* cells along the square whose autocorrelation is taken */
    MAX_LAG = 10,
    STRIDE = 64, /* of the crop's rows, so that no lag reaches from one into the next */
    NEAR_LAGS = 4
};

/* The least gain for which phases are chosen. They cost more, so a tie goes to the regions. But the
 * network learned on generated images, where regions that are split to meet a count are often
 * right. On real ones they seldom are. */
#define MIN_GAIN 0.08f
#define MIN_GAIN_OVER_ONE_CLASS 0.03f /* or over one that covers NEARLY_ALL */
#define NEARLY_ALL 0.9f
/* Of the tone's variance; regions that leave less have left only their rims. */
#define MIN_LEFT 0.45f
#define MIN_GAIN_OVER_A_SPLIT -0.08f
#define SPECK 0.015f /* of the points: a class that training does not expect either */
#define FLOOR 1e-3f  /* added to a share or a variance that is logged or divides */

/* What a labelling of the points is like. */
typedef struct labelling_inputs {
    float log_count, root_least_share, greatest_share, impurity;
    float near_changes, far_changes; /* 4 and 12 working pixels apart, over those of chance */
    float log_left_tones[TXS_TONES], log_left_contrast, log_left_embedding; /* shares of variance */
} labelling_inputs;

typedef struct phase_inputs {
    /* The image. */
    float counted, coloured, log_found, one_found, last_logit, next_logit, border_probability;
    float log_slowness[2], contrasts[TXS_OCTAVES];
    float log_tone_variances[TXS_TONES], log_contrast_variance, log_embedding_variance;
    float correlations[NEAR_LAGS], least_correlation, rebound;

    labelling_inputs regions, phases;

    /* The clustering. */
    float kinds[TXS_PHASE_KINDS], log_left, log_fall, log_in_valley, log_least_separation;
    float left_by_regions, left_by_phases; /* the share of each one's impurity, given the other */

    /* Low where tone is flat between sharp edges, as in an alloy, and high in a rough texture. */
    float log_detail_shares[2];
} phase_inputs;

_Static_assert(sizeof(phase_inputs) == TXS_PHASE_INPUTS * sizeof(float),
               "each input of the phase network has a name");

static float log_input(float value) {
    return 0.5f * txs_fast_log(value + FLOOR);
}

typedef struct sample {
    txs_dense dense;
    const txs_points *points;
    /* At each point: the embedding, and then the tones and the contrast, less their means. */
    float *rows, squares[2 * TXS_EMBEDDING_OUTPUTS];
    txs_point_values ones;
} sample;

enum {
    AT_TONES = TXS_EMBEDDING_OUTPUTS,
    AT_CONTRAST = AT_TONES + TXS_TONES * TXS_COLOURS,
    COLUMNS = 2 * TXS_EMBEDDING_OUTPUTS
};

static float sum_of(const float *values, size_t first, size_t count) {
    float sum = 0.0f;
    for (size_t k = first; k < first + count; k++)
        sum += values[k];
    return sum;
}

static void gather_rows(const txs_descriptors *descriptors, sample *s) {
    const txs_points *points = s->points;
    float mean[COLUMNS] = {0}, each = 1.0f / (float)points->count;
    for (size_t i = 0; i < points->count; i++) {
        float *row = s->rows + i * COLUMNS;
        memcpy(row, descriptors->cells.features + (size_t)points->cells[i] * TXS_DESCRIPTOR_SIZE,
               TXS_EMBEDDING_OUTPUTS * sizeof *row);
        for (size_t k = 0; k < TXS_TONES * TXS_COLOURS; k++)
            row[AT_TONES + k] = points->tones[k / TXS_COLOURS][k % TXS_COLOURS][i];
        row[AT_CONTRAST] = points->contrasts[0][i];
        s->dense->add_scaled(row, s->ones[i] = each, COLUMNS, mean);
    }
    for (size_t i = 0; i < points->count; i++)
        s->dense->add_scaled(mean, -1.0f, COLUMNS, s->rows + i * COLUMNS);
    s->dense->squares(s->rows, s->ones, points->count, COLUMNS, s->squares);
}

static float share_of_changes(const uint8_t *labels, size_t count, size_t lag) {
    size_t changes = 0, pairs = 0, down = lag * TXS_PATCH_POINTS;
    for (size_t i = 0; i < count; i++) {
        if (i % TXS_PATCH_POINTS + lag < TXS_PATCH_POINTS)
            changes += labels[i] != labels[i + lag], pairs++;
        if (i / TXS_PATCH_POINTS % TXS_PATCH_POINTS + lag < TXS_PATCH_POINTS)
            changes += labels[i] != labels[i + down], pairs++;
    }
    return (float)changes / (float)pairs;
}

static labelling_inputs describe_labelling(const sample *s, const uint8_t *labels, size_t classes) {
    size_t count = s->points->count;
    uint32_t groups[TXS_MAX_POINTS];
    float sums[TXS_MAX_PHASES][COLUMNS] = {{0}}, shares[TXS_MAX_PHASES] = {0}, left[COLUMNS];
    for (size_t i = 0; i < count; i++)
        shares[groups[i] = labels[i]] += s->ones[i];
    s->dense->scatter(s->rows, groups, s->ones, count, COLUMNS, sums[0]);
    memcpy(left, s->squares, sizeof left);
    float least = 1.0f, greatest = 0.0f, impurity = 1.0f;
    for (size_t k = 0; k < classes; k++) {
        for (size_t c = 0; shares[k] > 0.0f && c < COLUMNS; c++)
            left[c] = fmaxf(left[c] - sums[k][c] * sums[k][c] / shares[k], 0.0f);
        least = fminf(least, shares[k]), greatest = fmaxf(greatest, shares[k]);
        impurity -= shares[k] * shares[k];
    }
    float chance = fmaxf(impurity, FLOOR);
    labelling_inputs in = {
        .log_count = log_input((float)classes),
        .root_least_share = sqrtf(least),
        .greatest_share = greatest,
        .impurity = impurity,
        .near_changes = share_of_changes(labels, count, 1) / chance,
        .far_changes = share_of_changes(labels, count, TXS_PATCH_POINTS - 1) / chance,
        .log_left_contrast = log_input(left[AT_CONTRAST] / (s->squares[AT_CONTRAST] + FLOOR)),
        .log_left_embedding = log_input(sum_of(left, 0, TXS_AT_BORDER) /
                                        (sum_of(s->squares, 0, TXS_AT_BORDER) + FLOOR))};
    for (size_t t = 0, at = AT_TONES; t < TXS_TONES; t++, at += TXS_COLOURS)
        in.log_left_tones[t] = log_input(sum_of(left, at, TXS_COLOURS) /
                                         (sum_of(s->squares, at, TXS_COLOURS) + FLOOR));
    return in;
}

/* Fills the middle of `crop`, which starts as zeros, with the luminance less its mean. */
static void crop_luminance(const txs_cells *cells, size_t first, float *crop) {
    size_t height = txs_min(cells->height - first / cells->width, CROP),
           width = txs_min(cells->width, CROP);
    first -= first % cells->width - txs_min(first % cells->width, cells->width - width);
    float sum = 0.0f, total = FLOOR;
    for (size_t pass = 0; pass < 2; pass++)
        for (size_t y = 0; y < height; y++)
            for (size_t x = 0, cell = first + y * cells->width; x < width; x++, cell++) {
                float weight = cells->weights[cell],
                      value = cells->features[cell * TXS_DESCRIPTOR_SIZE + TXS_AT_COLOUR];
                if (pass)
                    crop[y * STRIDE + x] = weight * (value - sum / total);
                else
                    sum += weight * value, total += weight;
            }
}

/* In a regular pattern the correlation falls, and then rises again at twice the lag. */
static void add_correlations(txs_dense dense, const float *crop, phase_inputs *in) {
    float table[MAX_LAG + 1][2 * MAX_LAG + 1];
    float gain = 1.0f / (dense->dot(crop, crop, CROP * STRIDE) + FLOOR);
    for (int dy = 0; dy <= MAX_LAG; dy++)
        for (int dx = -MAX_LAG; dx <= MAX_LAG; dx++)
            table[dy][MAX_LAG + dx] =
                gain *
                dense->dot(crop, crop + (dy || dx > 0 ? dy * STRIDE + dx : -dx), CROP * STRIDE);
    for (int dy = 0; dy <= MAX_LAG; dy++)
        for (int dx = -MAX_LAG; dx <= MAX_LAG; dx++) {
            float own = table[dy][MAX_LAG + dx];
            in->least_correlation = fminf(in->least_correlation, own);
            in->rebound = fmaxf(in->rebound, own - table[dy / 2][MAX_LAG + dx / 2]);
        }
    for (size_t k = 0, lag = 1; k < NEAR_LAGS; k++, lag *= 2)
        in->correlations[k] = 0.5f * (table[lag][MAX_LAG] + table[0][MAX_LAG + lag]);
}

/* The share of the points that carry the detail between an octave and the next. */
static float detail_share(const txs_points *points, size_t octave) {
    float sum = 0.0f, squares = 0.0f;
    for (size_t i = 0; i < points->count; i++) {
        float detail = points->tones[octave][0][i] - points->tones[octave + 1][0][i];
        sum += fabsf(detail), squares += detail * detail;
    }
    return sum * sum / (squares * (float)points->count + FLOOR);
}

static void describe_image(const sample *s, const txs_descriptors *descriptors,
                           const txs_hierarchy *hierarchy, size_t found, phase_inputs *in) {
    for (size_t i = 0; i < s->points->count; i++) {
        const float *descriptor =
            descriptors->cells.features + (size_t)s->points->cells[i] * TXS_DESCRIPTOR_SIZE;
        in->border_probability += s->ones[i] * descriptor[TXS_AT_BORDER];
        for (size_t octave = 0; octave < TXS_OCTAVES; octave++)
            in->contrasts[octave] += 0.25f * s->ones[i] * descriptor[TXS_AT_CONTRAST + octave];
    }
    in->coloured = log_input(sum_of(s->squares, AT_TONES + 1, TXS_COLOURS - 1));
    in->log_found = log_input((float)found);
    in->one_found = found == 1;
    in->last_logit = 0.25f * hierarchy->last_logit;
    in->next_logit = 0.25f * hierarchy->next_logit;
    in->log_slowness[0] = log_input(fabsf(descriptors->slowness[0]));
    in->log_slowness[1] = log_input(fabsf(descriptors->slowness[3]));
    for (size_t t = 0; t < TXS_TONES; t++)
        in->log_tone_variances[t] =
            log_input(sum_of(s->squares, AT_TONES + t * TXS_COLOURS, TXS_COLOURS));
    for (size_t octave = 0; octave < 2; octave++)
        in->log_detail_shares[octave] = log_input(detail_share(s->points, octave));
    in->log_contrast_variance = log_input(s->squares[AT_CONTRAST]);
    in->log_embedding_variance = log_input(sum_of(s->squares, 0, TXS_AT_BORDER));
}

/* Gini's impurity of the labels `of`, within the classes of `given`. */
static float impurity_within(const uint8_t *given, const uint8_t *of, size_t count) {
    float table[TXS_MAX_PHASES][TXS_MAX_PHASES] = {{0}}, pure = 0.0f;
    for (size_t i = 0; i < count; i++)
        table[given[i]][of[i]]++;
    for (size_t a = 0; a < TXS_MAX_PHASES; a++)
        for (size_t b = 0; b < TXS_MAX_PHASES; b++)
            pure += table[a][b] * table[a][b] / fmaxf(sum_of(table[a], 0, TXS_MAX_PHASES), 1.0f);
    return 1.0f - pure / (float)count;
}

static void describe_phases(const sample *s, const txs_phases *phases, const uint8_t *regions,
                            phase_inputs *in) {
    size_t count = s->points->count;
    in->phases = describe_labelling(s, phases->labels, phases->count);
    for (size_t kind = 0; kind < TXS_PHASE_KINDS; kind++)
        in->kinds[kind] = kind == phases->kind;
    float least = INFINITY;
    for (size_t a = 0; a < phases->count; a++)
        for (size_t b = 0; b < a; b++) {
            float distance = 0.0f;
            for (size_t axis = 0; axis < TXS_AXES; axis++) {
                float step = phases->centres[a][axis] - phases->centres[b][axis];
                distance += step * step;
            }
            least = fminf(least, distance);
        }
    in->log_left = log_input(phases->variance / (phases->total_variance + FLOOR));
    in->log_fall = log_input(phases->variance / (phases->last_variance + FLOOR));
    in->log_in_valley = log_input(phases->in_valley);
    in->log_least_separation = log_input(least / (phases->variance + FLOOR));
    in->left_by_regions =
        impurity_within(regions, phases->labels, count) / fmaxf(in->phases.impurity, FLOOR);
    in->left_by_phases =
        impurity_within(phases->labels, regions, count) / fmaxf(in->regions.impurity, FLOOR);
}

/* Writes each point's class of regions, from 0, and returns how many there are. A speck says
 * nothing about the rest of the image, so it may be left out: its points join the first class. */
static size_t label_points(const txs_points *points, const txs_label_map *regions, bool no_specks,
                           uint8_t *labels) {
    size_t sizes[TXS_MAX_PHASES + 1] = {0}, count = 0;
    uint8_t numbers[TXS_MAX_PHASES + 1] = {0};
    for (size_t i = 0; i < points->count; i++)
        sizes[regions->labels[points->cells[i]]]++;
    for (size_t label = 1; label <= regions->count; label++)
        if (!no_specks || (float)sizes[label] >= SPECK * (float)points->count)
            numbers[label] = (uint8_t)count++;
    for (size_t i = 0; i < points->count; i++)
        labels[i] = numbers[regions->labels[points->cells[i]]];
    return count;
}

/* Generated scenes are even within a class, so in training few regions were mostly right. Tissue
 * and land are not, and there few regions mean that structure was missed. The signs are that much
 * of the embedding and of the coarse tone is left, that nothing repeats, and that the last merge
 * was unsure. Returns what to add to a gain: below 0 for one even or regular texture, and
 * well above 0 only in colour, since shading makes a grey image uneven too. */
static float unevenness(const phase_inputs *in) {
    float embedding = in->log_embedding_variance + in->regions.log_left_embedding,
          tone = in->log_tone_variances[TXS_TONES - 1] + in->regions.log_left_tones[TXS_TONES - 1];
    static const struct {
        float bias, embedding, tone, rebound, logit;
        float least, most_in_colour, most_in_grey, one_class_share;
    } rule = {0.405f, 0.225f, 0.09f, -1.05f, -0.15f, -0.15f, 0.3f, 0.05f, 0.95f};
    float gain = rule.bias + rule.embedding * embedding + rule.tone * tone +
                 rule.rebound * in->rebound + rule.logit * in->last_logit;
    float most = in->coloured > log_input(FLOOR)                     ? rule.most_in_colour
                 : in->regions.greatest_share > rule.one_class_share ? rule.most_in_grey
                                                                     : 0.0f;
    return fminf(fmaxf(gain, rule.least), most);
}

bool txs_may_have_phases(const txs_hierarchy *hierarchy) {
    return hierarchy->found.count <= MAX_REGION_CLASSES;
}

bool txs_choose_phases(txs_call *call, const txs_points *points, const txs_descriptors *descriptors,
                       const txs_hierarchy *hierarchy, const txs_label_map *regions,
                       const txs_phase_settings *settings, txs_phases *chosen) {
    bool counted = settings->min_classes == settings->max_classes;
    size_t most = counted ? settings->max_classes : txs_min(settings->max_classes, MAX_UNASKED);
    chosen->count = 0;
    if (most < 2 || most > TXS_MAX_PHASES || !points->count)
        return txs_ok(call);
    size_t mark = txs_mark(call);
    sample s = {TXS_KERNELS(call, dense), points,
                .rows = TXS_ZEROS(call, float, points->count *COLUMNS)};
    float *crop = TXS_ZEROS(call, float, (CROP + MAX_LAG + 1) * STRIDE);
    txs_point_values *axes = TXS_NEW(call, txs_point_values, TXS_AXES);
    txs_forward_pass pass = txs_plan_pass(s.dense, settings->network, 1, 1, 1);
    char *memory = TXS_NEW(call, char, pass.bytes);
    if (!txs_ok(call))
        return false;

    txs_start_pass(&pass, memory);
    phase_inputs in = {.counted = counted};
    uint8_t of_regions[TXS_MAX_POINTS];
    size_t classes = label_points(points, regions, !counted, of_regions);
    gather_rows(descriptors, &s);
    describe_image(&s, descriptors, hierarchy, hierarchy->found.count - (regions->count - classes),
                   &in);
    crop_luminance(&descriptors->cells, points->cells[0], crop);
    add_correlations(s.dense, crop, &in);
    in.regions = describe_labelling(&s, of_regions, classes);

    float best = regions->count > hierarchy->found.count  ? MIN_GAIN_OVER_A_SPLIT
                 : in.regions.greatest_share > NEARLY_ALL ? MIN_GAIN_OVER_ONE_CLASS
                                                          : MIN_GAIN;
    float missed = !counted && classes <= FEW_REGIONS ? unevenness(&in) : 0.0f;
    bool explained = regions->count == hierarchy->found.count &&
                     in.regions.log_left_tones[0] < log_input(MIN_LEFT);
    for (size_t kind = 0; kind < TXS_PHASE_KINDS && (!explained || settings->callback); kind++) {
        txs_phases phases;
        txs_start_phases(points, kind, axes, &phases);
        while (phases.count < most && txs_split_phases(points->count, axes, &phases)) {
            if (phases.count < settings->min_classes)
                continue;
            describe_phases(&s, &phases, of_regions, &in);
            if (in.phases.root_least_share < sqrtf((MIN_POINTS - 0.5f) / (float)points->count))
                continue;
            if (settings->callback) {
                settings->callback(settings->user, points, &phases, (const float *)&in);
                continue;
            }
            pass.n_runs = 0;
            txs_add_nodes(&pass, (txs_run){0, 0, 1}, (const float *)&in, TXS_PHASE_INPUTS, 1);
            float gain = *txs_finish_pass(&pass) + (phases.count > classes ? missed : 0.0f);
            if (gain > best)
                best = gain, *chosen = phases;
        }
    }
    txs_release(call, mark);
    return true;
}
