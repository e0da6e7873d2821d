/* Preprocessing: an image's bands become a few standardised channels, at a working resolution. */
#ifndef TXS_FEATURES_PREPROCESSING_H
#define TXS_FEATURES_PREPROCESSING_H

#include "image/source.h"
#include "kernels/depth.h"
#include "kernels/texture_features.h"
#include "linalg/matrix.h"

enum {
    TXS_MAX_CHANNELS = 8,
    TXS_MIN_WORKING_LEVEL = -1, /* the image is doubled */
    TXS_MAX_WORKING_LEVEL = 5,
    TXS_CELL = 8,            /* working pixels along a cell */
    TXS_BLOCK_SIDE = TXS_ROW /* working pixels along a block, the square that one task takes */
};

enum {
    TXS_DEPTH_SCALES = 2,
    TXS_DEPTH_RESPONSES = TXS_DEPTH_SCALES * TXS_RESPONSES,
    TXS_MAX_DEPTH_CHANNELS = 2, /* with the luminance, all that the cells' context keeps */
    TXS_MAX_LAG = 6             /* slices */
};

/* How the depth channels of a volume's slices are made (depth.c). All zeros if there are none. */
typedef struct txs_depth_filters {
    size_t channels, lags[TXS_DEPTH_SCALES];
    float means[TXS_DEPTH_RESPONSES], weights[TXS_MAX_DEPTH_CHANNELS][TXS_DEPTH_RESPONSES];
} txs_depth_filters;

/* A model stores this, so that every image is treated alike. Channel 0 is called luminance and the
 * others chroma, though for other than three bands they are principal components. The unit of all
 * channels is about one standard deviation of the luminance. */
typedef struct txs_preprocessing {
    size_t bands, channels;
    int working_level;      /* a working pixel is 2^working_level pixels wide */
    bool ignore_brightness; /* whether classes disregard brightness and contrast */
    bool compress_outliers; /* whether cells are shielded from hot pixels, as from model format 2 on
                             */
    txs_scale *scales;      /* [bands] */
    float *channel_matrix;  /* [channels][bands] */
    float *band_scales;     /* [bands][2]: each band's centre, and the gain that standardises it */
    float offsets[TXS_MAX_CHANNELS];
    float black[TXS_MAX_CHANNELS]; /* the channels' values where every sample is 0 */
    txs_depth_filters depth;       /* its channels are the last of `bands` and of `channels` */
} txs_preprocessing;

static inline bool txs_is_depth_channel(const txs_preprocessing *preprocessing, size_t channel) {
    return channel + preprocessing->depth.channels >= preprocessing->channels;
}

/* Chooses the channels for some images with equal bands, and gives them all the same scales. */
bool txs_choose_channels(txs_call *call, txs_source *sources, size_t count,
                         txs_preprocessing *preprocessing);

/* Sets the level that suits a texture of `scale` pixels or, if that is 0, the images. */
bool txs_choose_working_level(txs_call *call, const txs_source *sources, size_t count, double scale,
                              txs_preprocessing *preprocessing);

/* How many pixels `working` ones cover. */
static inline size_t txs_from_working(const txs_preprocessing *preprocessing, size_t working) {
    return preprocessing->working_level < 0 ? working / 2 : working << preprocessing->working_level;
}

/* In pixels. */
static inline size_t txs_cell_side(const txs_preprocessing *preprocessing) {
    return txs_from_working(preprocessing, TXS_CELL);
}

static inline size_t txs_cells_along(const txs_preprocessing *preprocessing, size_t pixels) {
    return txs_ceil_div(pixels, txs_cell_side(preprocessing));
}

#endif
