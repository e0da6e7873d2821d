/* The name of a pyramid's feature is level.channel.statistic, such as "level2.luminance.detail".
 * That of a cell's is [context.]channel[.octave].statistic, such as "luminance.octave1.log_d2_x".
 * d1 and d2 are first and second differences. The tables follow the order of kernels/derivatives.h.
 */
#include "features/names.h"

#include <stdio.h>

#include "features/context.h"
#include "features/pyramid.h"

#define TABLE(name, count, ...)                                                                    \
    static const char *const name[] = {__VA_ARGS__};                                               \
    _Static_assert(sizeof name / sizeof *name == (count), "each feature needs a name")

TABLE(intensities, TXS_INTENSITIES, "mean", "distance_from_-1", "distance_from_-0.33",
      "distance_from_0.33", "distance_from_1");
TABLE(derivatives, TXS_DERIVATIVES, "log_d1_x", "log_d1_y", "log_d1_diagonal",
      "log_d1_antidiagonal", "log_d2_x", "log_d2_y", "log_d2_diagonal", "log_d2_antidiagonal",
      "log_laplacian", "log_d4_xxyy", "log_d2_xy", "log_d2_xx_minus_yy", "laplacian_sign");
TABLE(envelopes, TXS_ENVELOPES, "log_envelope_3_1", "log_envelope_-3_1", "log_envelope_3_3",
      "log_envelope_-3_3", "log_envelope_1_3", "log_envelope_-1_3");
TABLE(magnitudes, TXS_MAGNITUDES, "log_mean_d1_x", "log_mean_d1_y", "log_mean_d1_diagonal",
      "log_mean_d1_antidiagonal", "log_mean_d2_x", "log_mean_d2_y", "log_mean_d2_diagonal",
      "log_mean_d2_antidiagonal");
TABLE(extremes, TXS_EXTREMES, "column_minimum", "column_maximum");
TABLE(chroma_derivatives, TXS_CHROMA_DERIVATIVES, "log_gradient", "log_laplacian");
TABLE(regressions, 1, "regression_on_luminance");

/* Features from `first` on repeat a table of `count` statistics, octave by octave. */
typedef struct kind {
    size_t first;
    const char *const *statistics;
    size_t count;
    bool has_octave;
} kind;

/* In falling order of `first`. */
static const kind luminance_kinds[] = {
    {TXS_AT_EXTREMES, extremes, TXS_EXTREMES, false},
    {TXS_AT_MAGNITUDES, magnitudes, TXS_MAGNITUDES, true},
    {TXS_AT_ENVELOPES, envelopes, TXS_ENVELOPES, true},
    {TXS_AT_DERIVATIVES, derivatives, TXS_DERIVATIVES, true},
    {TXS_AT_INTENSITIES, intensities, TXS_INTENSITIES, false},
};
static const kind chroma_kinds[] = {
    {TXS_CHROMA_AT_REGRESSIONS, regressions, 1, true},
    {TXS_CHROMA_AT_DERIVATIVES, chroma_derivatives, TXS_CHROMA_DERIVATIVES, true},
    {TXS_CHROMA_AT_VALUE, intensities, 1, false},
};

static void write_name(const char *prefix, size_t feature, char *name) {
    char channel[16] = "luminance", octave[16] = "";
    const kind *found = luminance_kinds;
    if (feature >= TXS_AT_CHROMA) {
        feature -= TXS_AT_CHROMA;
        snprintf(channel, sizeof channel, "chroma%d", (uint8_t)(1 + feature / TXS_CHROMA_FEATURES));
        feature %= TXS_CHROMA_FEATURES;
        found = chroma_kinds;
    }
    while (feature < found->first)
        found++;
    feature -= found->first;
    if (found->has_octave)
        snprintf(octave, sizeof octave, ".octave%d", (uint8_t)(feature / found->count));
    snprintf(name, TXS_NAME_SIZE, "%s%s%s.%s", prefix, channel, octave,
             found->statistics[feature % found->count]);
}

static size_t averaged_feature(const txs_preprocessing *preprocessing, size_t context_feature) {
    size_t chosen[TXS_CONTEXT_FEATURES];
    txs_list_context(preprocessing->channels, chosen);
    return chosen[context_feature];
}

void txs_name_cell_feature(const txs_preprocessing *preprocessing, const txs_grid *grid,
                           size_t feature, char *name) {
    (void)grid;
    (void)preprocessing;
    write_name("", feature, name);
}

void txs_name_near_context(const txs_preprocessing *preprocessing, const txs_grid *grid,
                           size_t feature, char *name) {
    (void)grid;
    write_name("near.", averaged_feature(preprocessing, feature), name);
}

void txs_name_far_context(const txs_preprocessing *preprocessing, const txs_grid *grid,
                          size_t feature, char *name) {
    (void)grid;
    write_name("far.", averaged_feature(preprocessing, feature), name);
}

void txs_name_pixel_feature(const txs_preprocessing *preprocessing, const txs_grid *grid,
                            size_t feature, char *name) {
    txs_pixel_feature list[TXS_MAX_LEVEL_FEATURES];
    uint8_t level = (uint8_t)txs_grid_level(grid);
    txs_list_pixel_features(preprocessing->channels, level, list);
    const txs_pixel_feature *found = &list[feature];
    char channel[16] = "luminance", suffix[16] = "";
    if (found->channel)
        snprintf(channel, sizeof channel, "chroma%d", found->channel);
    if (found->bin)
        snprintf(suffix, sizeof suffix, "_bin%d", found->bin);
    else if (found->origin != level)
        snprintf(suffix, sizeof suffix, "_of_level%d", found->origin);
    snprintf(name, TXS_NAME_SIZE, "level%d.%s.%.36s%s", level, channel, found->name, suffix);
}

void txs_name_band(const txs_preprocessing *preprocessing, const txs_grid *grid, size_t feature,
                   char *name) {
    (void)preprocessing;
    snprintf(name, TXS_NAME_SIZE, "level%d.band%d.value", (uint8_t)txs_grid_level(grid),
             (uint16_t)(feature + 1));
}
