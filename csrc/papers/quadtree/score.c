/* Which of two class means is nearer (Spann 1985, equations 3.45 to 3.48 and 5.55 to 5.58).
 *
 * Each feature is smoothed as much as its signal-to-noise ratio ρ for the pair asks, and is
 * weighted by ρ in the distance. A feature below its base level is replaced by the mean of the
 * parent's class.
 *
 * The choice is the sign of one linear score. The 3 x 3 filter is a blend of the identity and a
 * box, so n passes of it are a polynomial in the box, and Horner's rule smooths all the features
 * with n boxes in all. Cost: features x the block's area.
 */
#include "papers/quadtree/score.h"

#include <math.h>
#include <string.h>

enum {
    GROUP = 16, /* features summed in one pass */
    DEGREES = TXS_PASSES + 1
};

/* From figure 3.9: a pass is all box up to the first ρ, and nothing from the second. */
#define FULL_SMOOTHING_RHO 2.0f
#define NO_SMOOTHING_RHO 8.0f
/* Added to the noise, which divides: a share of the step, which bounds ρ, and a trace. */
#define MIN_NOISE_SHARE 1e-3f
#define MIN_NOISE 1e-5f

/* The score's terms, gathered a group at a time into one plane for each power of the box. */
typedef struct terms {
    float planes[GROUP][TXS_SCORE_AREA];
    float sums[2][DEGREES][TXS_SCORE_AREA]; /* written by turns */
    float coefficients[DEGREES][GROUP + 1];
    size_t count, groups, area;
} terms;

static void add_group(const txs_filter_kernels *kernels, terms *all) {
    for (size_t k = 0; k < DEGREES; k++) {
        const float *rows[GROUP + 1] = {all->sums[(all->groups + 1) % 2][k]};
        float taps[GROUP + 1] = {1.0f};
        size_t used = all->groups > 0;
        for (size_t i = 0; i < all->count; i++) {
            rows[used] = all->planes[i];
            taps[used] = all->coefficients[k][i];
            used += taps[used] != 0.0f;
        }
        if (!used)
            used = 1; /* any plane, with a weight of 0 */
        kernels->convolve[TXS_ASYMMETRIC](rows, taps, used, all->area,
                                          all->sums[all->groups % 2][k]);
    }
    all->groups++;
    all->count = 0;
}

/* Returns the plane to fill with a term that is smoothed for `rho` and weighted by `gain`. Each
 * pass raises the ρ that the next one sees. */
static float *add_term(const txs_filter_kernels *kernels, terms *all, float rho, float gain) {
    if (all->count == GROUP)
        add_group(kernels, all);
    float polynomial[DEGREES] = {gain};
    for (size_t pass = 1; pass <= TXS_PASSES; pass++) {
        float box =
            (NO_SMOOTHING_RHO - rho * (float)pass) / (NO_SMOOTHING_RHO - FULL_SMOOTHING_RHO);
        box = box < 0.0f ? 0.0f : box > 1.0f ? 1.0f : box;
        for (size_t k = TXS_PASSES; k > 0; k--)
            polynomial[k] = (1.0f - box) * polynomial[k] + box * polynomial[k - 1];
        polynomial[0] *= 1.0f - box;
    }
    for (size_t k = 0; k < DEGREES; k++)
        all->coefficients[k][all->count] = polynomial[k];
    return all->planes[all->count++];
}

/* Each box moves the block's origin one node down and right, until the margin is used up. */
static void apply_boxes(const txs_filter_kernels *kernels, terms *all, float *score) {
    bool single = all->count == 1 && !all->groups; /* then its one plane serves every power */
    if (!single)
        add_group(kernels, all);
    size_t degree = TXS_PASSES;
    while (single && degree && all->coefficients[degree][0] == 0.0f)
        degree--;
    for (size_t k = degree + 1; k-- > 0;) {
        size_t shift = (TXS_PASSES - k) * (TXS_PITCH + 1), count = all->area - 2 * shift;
        const float *plane =
            (single ? all->planes[0] : all->sums[(all->groups + 1) % 2][k]) + shift;
        float gain = single ? all->coefficients[k][0] : 1.0f;
        if (k == degree)
            kernels->convolve[TXS_ASYMMETRIC](&plane, &gain, 1, count, score);
        else
            kernels->box_plus(score, TXS_PITCH, plane, gain, count, all->planes[1], score);
    }
}

static void read_feature(const txs_level *level, size_t feature, ptrdiff_t y, ptrdiff_t x,
                         size_t rows, float *out) {
    const txs_tree *tree = level->tree;
    const float *plane = tree->planes[level->index][feature];
    size_t width = tree->widths[level->index], height = tree->heights[level->index];
    bool inside = plane && x >= 0 && (size_t)x + TXS_PITCH <= width;
    for (ptrdiff_t end = y + (ptrdiff_t)rows; y < end; y++, out += TXS_PITCH)
        if (inside)
            memcpy(out, plane + txs_mirror(y, height) * width + x, TXS_PITCH * sizeof *out);
        else
            txs_read_nodes(tree, feature, level->index, y, x, TXS_PITCH, out);
}

/* +1 under parents of class `a`, -1 under those of `b`, else 0. */
static void read_parents(const txs_level *level, ptrdiff_t y, ptrdiff_t x, size_t rows, uint16_t a,
                         uint16_t b, float *out) {
    size_t height = level->tree->heights[level->index + 1];
    size_t width = level->tree->widths[level->index + 1];
    bool inside = x >= 0 && (size_t)x / 2 + TXS_PITCH / 2 <= width;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)rows / 2; i++, out += 2 * TXS_PITCH) {
        const uint16_t *row = level->parents + txs_mirror(y / 2 + i, height) * width;
        uint16_t mirrored[TXS_PITCH / 2];
        for (ptrdiff_t j = 0; !inside && j < TXS_PITCH / 2; j++)
            mirrored[j] = row[txs_mirror(x / 2 + j, width)];
        const uint16_t *labels = inside ? row + x / 2 : mirrored;
        for (size_t j = 0; j < TXS_PITCH / 2; j++)
            out[2 * j] = out[2 * j + 1] = out[TXS_PITCH + 2 * j] = out[TXS_PITCH + 2 * j + 1] =
                (float)((labels[j] == a) - (labels[j] == b));
    }
}

/* A filter that lies across the boundary mixes the two energies, not the two envelopes. */
static float value_on_boundary(const txs_feature *feature, float a, float b) {
    return feature->envelope && feature->base ? sqrtf(0.5f * (a * a + b * b)) : 0.5f * (a + b);
}

float txs_score_pair(const txs_level *level, size_t y, size_t x, size_t rows, uint16_t a,
                     uint16_t b, float score[TXS_SCORE_AREA]) {
    const txs_tree *tree = level->tree;
    const float *means = level->statistics->means, *deviations = level->statistics->deviations;
    ptrdiff_t top = (ptrdiff_t)y - TXS_PASSES, left = (ptrdiff_t)x - TXS_PASSES;
    rows += 2 * TXS_PASSES;
    _Alignas(64) terms all;
    all.count = all.groups = 0;
    all.area = rows * TXS_PITCH;

    float threshold = 0.0f, inherited = 0.0f;
    for (size_t f = 0; f < tree->n_features; f++) {
        size_t i = a * tree->n_features + f, j = b * tree->n_features + f;
        float step = means[i] - means[j];
        float noise =
            0.5f * (deviations[i] + deviations[j]) + MIN_NOISE_SHARE * fabsf(step) + MIN_NOISE;
        float rho = fabsf(step) / noise, gain = rho * rho * step / (noise * noise);
        if (level->estimate && level->index >= tree->features[f].base) {
            threshold += gain * value_on_boundary(&tree->features[f], means[i], means[j]);
            read_feature(level, f, top, left, rows, add_term(level->kernels, &all, rho, gain));
        } else {
            inherited += 0.5f * gain * step;
        }
    }
    if (inherited > 0.0f || !all.count)
        read_parents(level, top, left, rows, a, b,
                     add_term(level->kernels, &all, 0.0f, all.count ? inherited : 1.0f));
    apply_boxes(level->kernels, &all, score);
    return threshold;
}
