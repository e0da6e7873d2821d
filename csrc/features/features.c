/* The list of grids that are extracted from an image. */
#include "features/features.h"

#include "features/illumination.h"
#include "features/spectra.h"

/* The share of the time that goes to the cells, for progress reports. */
#define CELLS_SHARE 0.95
#define PYRAMID_SHARE 0.5 /* and to the pyramid, if there is one */

bool txs_add_grid(txs_call *call, txs_features *features, txs_grid grid, txs_namer *namer) {
    if (!TXS_REQUIRE(call, features->n_grids < TXS_MAX_GRIDS,
                     "there are more than %d grids of features", TXS_MAX_GRIDS))
        return false;
    features->grids[features->n_grids] = grid;
    features->namers[features->n_grids++] = namer;
    return true;
}

static bool add_cells(txs_call *call, txs_features *features) {
    const txs_source *source = features->source;
    const txs_preprocessing *preprocessing = features->preprocessing;
    size_t channels = preprocessing->channels, side = txs_cell_side(preprocessing);
    txs_progress whole = call->progress;
    txs_set_progress(call, whole, 0.0, CELLS_SHARE);
    if (!txs_extract_cells(call, source, preprocessing, &features->cells) ||
        !txs_normalise_illumination(call, &features->cells, preprocessing, &features->normalised))
        return false;

    txs_set_progress(call, whole, CELLS_SHARE, 1.0);
    txs_cells context[2];
    size_t chosen[TXS_CONTEXT_FEATURES], averaged = txs_list_context(channels, chosen);
    return txs_extract_context(call, &features->normalised, channels, context) &&
           txs_add_grid(call, features,
                        txs_grid_of_cells(&features->normalised, txs_chroma_at(channels), side),
                        txs_name_cell_feature) &&
           txs_add_grid(call, features, txs_grid_of_cells(&context[0], averaged, side),
                        txs_name_near_context) &&
           txs_add_grid(call, features, txs_grid_of_cells(&context[1], averaged, side),
                        txs_name_far_context);
}

static bool add_planes(txs_call *call, txs_features *features, const txs_planes *levels,
                       size_t count, txs_namer *namer) {
    for (size_t i = 0; i < count && txs_ok(call); i++)
        txs_add_grid(call, features, txs_grid_of_planes(&levels[i], 0, levels[i].count), namer);
    return txs_ok(call);
}

bool txs_add_pixel_features(txs_call *call, txs_features *features) {
    const txs_source *source = features->source;
    const txs_preprocessing *preprocessing = features->preprocessing;
    /* The pyramid comes first, so that its work space and the cells never take memory together. */
    txs_planes pyramid[TXS_MAX_LEVELS], spectra[TXS_SPECTRAL_LEVELS];
    txs_progress whole = call->progress;
    txs_set_progress(call, whole, 0.0, PYRAMID_SHARE);
    txs_extract_pyramid(call, source, preprocessing, pyramid);
    txs_set_progress(call, whole, PYRAMID_SHARE, 1.0);
    return (features->n_grids || add_cells(call, features)) &&
           add_planes(call, features, pyramid, txs_pyramid_levels(preprocessing),
                      txs_name_pixel_feature) &&
           (!txs_has_spectra(preprocessing) ||
            (txs_extract_spectra(call, source, preprocessing, spectra) &&
             add_planes(call, features, spectra, TXS_SPECTRAL_LEVELS, txs_name_band)));
}

bool txs_extract_features(txs_call *call, const txs_source *source,
                          const txs_preprocessing *preprocessing, bool for_pixels,
                          txs_features *features) {
    *features = (txs_features){.source = source, .preprocessing = preprocessing};
    return for_pixels ? txs_add_pixel_features(call, features) : add_cells(call, features);
}

size_t txs_list_pixel_inputs(const txs_preprocessing *preprocessing, txs_input *list) {
    size_t count = 0;
    txs_pixel_feature found[TXS_MAX_LEVEL_FEATURES];
    for (uint8_t level = 0; level < txs_pyramid_levels(preprocessing); level++)
        for (size_t f = 0, n = txs_list_pixel_features(preprocessing->channels, level, found);
             f < n; f++, count++)
            if (list)
                list[count] = (txs_input){
                    level, txs_is_depth_channel(preprocessing, found[f].channel) ? TXS_CUE_NONE
                                                                                 : found[f].cue};
    for (uint8_t level = 0; txs_has_spectra(preprocessing) && level < TXS_SPECTRAL_LEVELS; level++)
        for (size_t band = 0; band < preprocessing->bands; band++, count++)
            if (list)
                list[count] = (txs_input){level, TXS_CUE_BRIGHTNESS};
    return count;
}

void txs_free_grid(txs_call *call, txs_features *features, size_t index) {
    txs_free(call, (void *)features->grids[index].values);
    features->grids[index].values = NULL;
}

void txs_free_cell_features(txs_call *call, txs_features *features) {
    if (features->cells.features != features->normalised.features)
        txs_free(call, features->cells.features);
    features->cells.features = features->normalised.features = NULL;
    for (size_t i = 0; i < TXS_CELL_GRIDS; i++)
        txs_free_grid(call, features, i);
}

void txs_free_features(txs_call *call, txs_features *features) {
    txs_free_cell_features(call, features);
    for (size_t i = TXS_CELL_GRIDS; i < features->n_grids; i++)
        txs_free_grid(call, features, i);
}
