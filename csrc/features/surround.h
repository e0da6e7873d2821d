/* The surround of each pixel: the mean and the contrast of a wide neighbourhood. Features that are
 * taken relative to it do not change with the exposure, and are still local. */
#ifndef TXS_FEATURES_SURROUND_H
#define TXS_FEATURES_SURROUND_H

#include "features/planes.h"

/* The planes of a surround. The channels' means follow in order. */
enum { TXS_INVERSE_CONTRAST, TXS_LOG_CONTRAST, TXS_SURROUND_MEANS };

typedef struct txs_surround {
    size_t level, height, width;
    float *values; /* [planes][height][width] */
} txs_surround;

/* Measures it at `level`, from the first `channels` planes of a finer level. */
bool txs_measure_surround(txs_call *call, const txs_planes *fine, size_t channels, size_t level,
                          txs_surround *surround);

/* Interpolates a plane at a patch of a level no coarser than the surround's, with a halo of 1. */
void txs_load_surround(const txs_patch *patch, size_t level, const txs_surround *surround,
                       size_t plane, float *buffer);

#endif
