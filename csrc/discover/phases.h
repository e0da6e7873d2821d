/* Phases: classes that differ in tone and are too finely mixed to be regions of cells. */
#ifndef TXS_DISCOVER_PHASES_H
#define TXS_DISCOVER_PHASES_H

#include "discover/atlas.h"
#include "discover/hierarchy.h"

enum {
    TXS_PATCH_POINTS = 4, /* along a patch of the sample; they lie 4 working pixels apart */
    TXS_MAX_POINTS = 64 * TXS_PATCH_POINTS * TXS_PATCH_POINTS,
    TXS_MAX_PHASES = 8,
    TXS_TONES = 4, /* the scales of tone: three octaves, and the mean over 3 x 3 cells */
    TXS_AXES = TXS_COLOURS + 1, /* of a clustering: a tone, and a contrast */
    TXS_PHASE_KINDS = 5
};

typedef float txs_point_values[TXS_MAX_POINTS];

/* A sample of pixels, patch by patch and row by row. */
typedef struct txs_points {
    size_t count;
    texseg_place places[TXS_MAX_POINTS];
    uint32_t cells[TXS_MAX_POINTS]; /* of the atlas */
    txs_point_values tones[TXS_TONES][TXS_COLOURS];
    txs_point_values contrasts[2]; /* of the cell, and of 3 x 3 cells */
} txs_points;

/* A clustering of the points, in one kind of feature. */
typedef struct txs_phases {
    size_t kind, count;
    uint8_t labels[TXS_MAX_POINTS]; /* from 0 */
    float centres[TXS_MAX_PHASES][TXS_AXES];
    float variance, last_variance, total_variance; /* within clusters; with one fewer; with one */
    float in_valley; /* the share of points that lie about midway between two centres */
} txs_phases;

/* ---- phases.c ---- */

/* Takes no points if the atlas is too small. */
bool txs_sample_points(txs_call *call, const txs_source *sources,
                       const txs_preprocessing *preprocessing, const txs_atlas *atlas,
                       const txs_descriptors *descriptors, txs_points *points);

/* Writes the features of a kind, and puts all the points in one cluster. */
void txs_start_phases(const txs_points *points, size_t kind, txs_point_values axes[TXS_AXES],
                      txs_phases *phases);

/* Adds a cluster. False if none can be split. */
bool txs_split_phases(size_t count, txs_point_values axes[TXS_AXES], txs_phases *phases);

/* ---- phase_scores.c ---- */

/* Is shown each candidate, and the network's TXS_PHASE_INPUTS. Training uses it. */
typedef void txs_phases_callback(void *user, const txs_points *points, const txs_phases *phases,
                                 const float *inputs);

typedef struct txs_phase_settings {
    const txs_network *network;
    size_t min_classes, max_classes;
    txs_phases_callback *callback; /* may be NULL; with one, no candidate is chosen */
    void *user;
} txs_phase_settings;

/* Whether phases could do better than this hierarchy's regions. */
bool txs_may_have_phases(const txs_hierarchy *hierarchy);

/* Writes the phases that are likely to beat `regions`, or a count of 0. */
bool txs_choose_phases(txs_call *call, const txs_points *points, const txs_descriptors *descriptors,
                       const txs_hierarchy *hierarchy, const txs_label_map *regions,
                       const txs_phase_settings *settings, txs_phases *chosen);

#endif
