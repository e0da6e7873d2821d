/* Smoothing the probabilities of a volume's slices along z. */
#ifndef TXS_REFINE_DEPTH_SMOOTHING_H
#define TXS_REFINE_DEPTH_SMOOTHING_H

#include "kernels/depth.h"
#include "runtime/call.h"

enum { TXS_MAX_SMOOTHING_REACH = 8 }; /* slices */

/* What some labelled slices show of a class's extent. */
typedef struct txs_class_extent {
    double area, border;  /* in the slices: pixels, and their sides that face another class */
    double paired, moved; /* pixels with a label some slices on, and with another one, per slice */
} txs_class_extent;

/* Adds a slice to extents[id], with the one that lies `gap` slices from it, unless that is 0. */
void txs_add_extents(const uint16_t *labels, const uint16_t *other, size_t gap, size_t height,
                     size_t width, txs_class_extent *extents);

/* The deviation, in slices, by which a class is smoothed. `aspect` is as in image/volume.h. */
float txs_smoothing_deviation(txs_class_extent extent, double aspect, float smoothness);

/* How many slices away the widest of some deviations reads. */
size_t txs_smoothing_reach(const float *deviations, size_t count);

/* Holds the probabilities of the slices within reach of one. */
typedef struct txs_depth_smoother {
    size_t depth, height, width, classes, reach, n_slots;
    const uint16_t *ids; /* [classes] */
    float *taps;         /* [classes][reach + 1], from the centre outwards */
    uint16_t *slots;     /* [n_slots][height][classes][width] */
} txs_depth_smoother;

/* `deviations` come in the order of `ids`. Check txs_ok before use. */
txs_depth_smoother txs_new_depth_smoother(txs_call *call, const size_t shape[3], size_t classes,
                                          const uint16_t *ids, const float *deviations);

/* Takes in probabilities[height][width][classes]. Slices come in order. */
bool txs_add_slice(txs_call *call, const txs_depth_smoother *smoother, size_t z,
                   const float *probabilities);

/* Labels slice z, once those within reach are in. `labels` is the whole volume's, and says by its
 * zeros which voxels have no class and get none. The other two are the slice's, and may be NULL. */
bool txs_smooth_slice(txs_call *call, const txs_depth_smoother *smoother, size_t z,
                      uint16_t *labels, float *confidence, float *probabilities);

#endif
