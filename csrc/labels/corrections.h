/* Strokes that touch up a model's labels of one image. */
#ifndef TXS_LABELS_CORRECTIONS_H
#define TXS_LABELS_CORRECTIONS_H

#include "image/source.h"

/* Gives the seeds' ids to the wrongly labelled patches that they lie in, up to
 * TEXSEG_CORRECTION_REACH pixels away. Pixels that change get a confidence of one half. */
bool txs_spread_corrections(txs_call *call, const txs_source *source, const uint16_t *seeds,
                            uint16_t *labels, float *confidence);

#endif
