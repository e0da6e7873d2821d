/* Features without the lighting, for `ignore_brightness`. */
#ifndef TXS_FEATURES_ILLUMINATION_H
#define TXS_FEATURES_ILLUMINATION_H

#include "features/cells.h"

/* Gives the same cells or, if brightness is ignored, a copy that is free of the lighting. */
bool txs_normalise_illumination(txs_call *call, const txs_cells *cells,
                                const txs_preprocessing *preprocessing, txs_cells *normalised);

/* Changes pointwise features to what they would be at the brightness and contrast of `reference`.
 * The luminance's intensities become the reference's own. */
void txs_relight_pointwise(const txs_preprocessing *preprocessing, const float *reference,
                           float *features);

#endif
