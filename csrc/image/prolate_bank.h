#ifndef TXS_IMAGE_PROLATE_BANK_H
#define TXS_IMAGE_PROLATE_BANK_H

#include "image/source.h"

/* One octave of the prolate bank, at the centres of the nodes of a quadtree level no higher than
 * the octave. Feature i of a band goes to planes[band * band_step + i], a packed plane of that
 * level. Writes the low-pass filter's gain for a constant image. */
bool txs_filter_octave(txs_call *call, const txs_source *source, size_t octave, size_t level,
                       float *const *planes, size_t band_step, double *low_pass_gain);

bool txs_check_octaves(txs_call *call, size_t octaves);

#endif
