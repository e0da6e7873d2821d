/* How far each place lies from the seeds of each class. */
#ifndef TXS_REFINE_DISTANCES_H
#define TXS_REFINE_DISTANCES_H

#include "labels/seeds.h"
#include "refine/opinions.h"

/* The planes of one class. Each distance d is stored as ln(1 + d) / 2, and its margin is that less
 * the same for the nearest other class. */
enum { TXS_STRAIGHT, TXS_STRAIGHT_MARGIN, TXS_GEODESIC, TXS_GEODESIC_MARGIN, TXS_DISTANCES };

/* Allocates them at TXS_GATE_LEVEL. The features must hold the pixel pyramid. */
bool txs_measure_seed_distances(txs_call *call, const txs_features *features, const uint16_t *seeds,
                                const txs_seed_ids *ids, txs_planes *distances);

#endif
