/* From an image to spectral histograms. */
#ifndef TXS_HISTOGRAM_FEATURES_H
#define TXS_HISTOGRAM_FEATURES_H

#include "image/separable.h"
#include "image/source.h"
#include "kernels/histogram.h"

/* ---- channels.c: mixtures of the bands, the tones of texseg_filter ---- */

/* Returns [height][width + 2 * margin], mirrored into the margins, or NULL on failure. */
float *txs_read_channel(txs_call *call, const txs_source *source, size_t channel, size_t margin);
/* What a channel's value of 0 is in the image's own units. */
double txs_channel_origin(const txs_source *source, size_t channel);

/* ---- filters.c ---- */

/* A separable part of a filter, whose first taps lie at (top, left) from the output. */
typedef struct txs_term {
    txs_taps down, across;
    ptrdiff_t top, left;
} txs_term;

typedef struct txs_design {
    txs_term *terms;
    size_t n_terms, reach; /* how far it reads to either side */
    double constant_gain;
} txs_design;

bool txs_design_filter(txs_call *call, const texseg_filter *filter, size_t bands,
                       txs_design *design);
/* Makes a design fit the transposed image. */
void txs_transpose_design(txs_design *design);

/* ---- responses.c, sliding.c, counting.c: as their public namesakes ---- */

bool txs_check_bins(txs_call *call, size_t n_filters, size_t bins);
bool txs_bin_responses(txs_call *call, const txs_source *source, const texseg_filter *filters,
                       size_t n_filters, size_t bins, bool edges_given, double *edges,
                       uint8_t *codes);

/* Windows are centred on (first + i * stride, first + j * stride), for i < rows and j < columns.
 * Filter f of window n goes to out + f * filter_step + n * window_step. */
typedef struct txs_sliding {
    size_t window, stride, first, rows, columns;
    size_t filter_step, window_step;
    float *out;
    float *pixels; /* per window, how many count; or NULL */
} txs_sliding;

bool txs_check_window(txs_call *call, const char *name, size_t window, size_t least);
bool txs_check_codes(txs_call *call, const texseg_codes *codes, const void *out);
bool txs_slide(txs_call *call, const texseg_codes *codes, const txs_sliding *sliding);
bool txs_region_histograms(txs_call *call, const texseg_codes *codes, const uint16_t *labels,
                           size_t n_regions, double *out);

#endif
