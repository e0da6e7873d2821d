/* The list of grids that are extracted from an image. */
#include "features/features.h"

#include "features/illumination.h"

/* The share of the time that goes to the cells, for progress reports. */
#define CELLS_SHARE 0.95

bool txs_add_grid(txs_call *call, txs_features *features, txs_grid grid, txs_namer *namer) {
    if (!TXS_REQUIRE(call, features->n_grids < TXS_MAX_GRIDS,
                     "there are more than %d grids of features", TXS_MAX_GRIDS))
        return false;
    features->grids[features->n_grids] = grid;
    features->namers[features->n_grids++] = namer;
    return true;
}

bool txs_extract_features(txs_call *call, const txs_source *source,
                          const txs_preprocessing *preprocessing, txs_features *features) {
    *features = (txs_features){.source = source, .preprocessing = preprocessing};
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

void txs_free_features(txs_call *call, txs_features *features) {
    if (features->cells.features != features->normalised.features)
        txs_free(call, features->cells.features);
    while (features->n_grids)
        txs_free(call, (void *)features->grids[--features->n_grids].values);
    features->cells.features = features->normalised.features = NULL;
}
