/* Spectra: every band of an image that has more bands than there are channels. */
#ifndef TXS_FEATURES_SPECTRA_H
#define TXS_FEATURES_SPECTRA_H

#include "features/planes.h"

enum { TXS_SPECTRAL_LEVELS = 2 }; /* each pixel's own spectrum, and a less noisy one from 2 x 2 */

static inline bool txs_has_spectra(const txs_preprocessing *preprocessing) {
    return preprocessing->bands > preprocessing->channels;
}

/* Allocates and fills levels[TXS_SPECTRAL_LEVELS], with a plane for each band. */
bool txs_extract_spectra(txs_call *call, const txs_source *source,
                         const txs_preprocessing *preprocessing, txs_planes *levels);

#endif
