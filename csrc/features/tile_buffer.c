/* Fills a tile buffer. Each band is brought to the working resolution, by box means or by linear
 * interpolation, and then
 *
 *     channel c = offsets[c] + Σ_b channel_matrix[c][b] band_b
 *
 * Each further octave is the one before, filtered by [1 3 3 1] / 8 both ways and halved.
 *
 * Reference: Burt and Adelson, The Laplacian pyramid as a compact image code, 1983.
 * Cost: bands x channels products for each pixel read.
 */
#include "features/tile_buffer.h"

enum { MAX_ROW_PIXELS = TXS_TILE_SIDE << TXS_MAX_WORKING_LEVEL }; /* pixels under a row of a tile */

/* Beyond any texture, in standard deviations of the luminance. Chroma may vary four times as much.
 */
#define LUMINANCE_RANGE 10.0f
#define CHROMA_RANGE 24.0f

/* Each working pixel is the mean of a square of pixels. */
static void read_reduced(const txs_tile_buffer *tile, const txs_source *source, size_t band,
                         int level, ptrdiff_t y, ptrdiff_t x, size_t count, float *out) {
    float row[MAX_ROW_PIXELS], sum[MAX_ROW_PIXELS];
    ptrdiff_t side = (ptrdiff_t)1 << level;
    size_t length = count << level;
    memset(sum, 0, length * sizeof *sum);
    for (ptrdiff_t i = 0; i < side; i++) {
        txs_read_row(source, band, y * side + i, x * side, length, row);
        tile->dense->add_scaled(row, 1.0f / (float)side, length, sum);
    }
    /* The rows are averaged already, so each halving takes one row for both. */
    for (float *from = sum, *to; length > count; length /= 2, from = to) {
        to = length == 2 * count ? out : from == sum ? row : sum;
        tile->filters->halve(from, from, length, to);
    }
}

/* Each pixel becomes four, by linear interpolation. */
static void read_enlarged(const txs_source *source, size_t band, ptrdiff_t y, ptrdiff_t x,
                          size_t count, float *out) {
    float near[TXS_TILE_SIDE / 2 + 2], far[TXS_TILE_SIDE / 2 + 2];
    ptrdiff_t odd = y % 2 != 0, row = (y - odd) / 2;
    txs_read_row(source, band, row, x / 2 - 1, count / 2 + 2, near);
    txs_read_row(source, band, row + 2 * odd - 1, x / 2 - 1, count / 2 + 2, far);
    for (size_t i = 0; i < count / 2 + 2; i++)
        near[i] += 0.25f * (far[i] - near[i]);
    for (size_t i = 0; i < count / 2; i++) {
        out[2 * i] = near[i + 1] + 0.25f * (near[i] - near[i + 1]);
        out[2 * i + 1] = near[i + 1] + 0.25f * (near[i + 2] - near[i + 1]);
    }
}

void txs_read_channels(const txs_tile_buffer *tile, const txs_source *source,
                       const txs_preprocessing *preprocessing, ptrdiff_t y, ptrdiff_t x,
                       size_t count, size_t channel_stride, float *channels) {
    enum { GROUP = 16 }; /* bands in one pass */
    float bands[GROUP][TXS_TILE_SIDE], before[TXS_TILE_SIDE], weights[GROUP + 1];
    const float *rows[GROUP + 1] = {before};
    if (preprocessing->working_level == 0)
        txs_prefetch_row(source, y + 2, x, count);
    for (size_t i = 0; i < count; i++)
        before[i] = 1.0f;
    for (size_t first = 0; first < preprocessing->bands; first += GROUP) {
        size_t group = txs_min(GROUP, preprocessing->bands - first);
        for (size_t i = 0; i < group; i++) {
            if (preprocessing->working_level > 0)
                read_reduced(tile, source, first + i, preprocessing->working_level, y, x, count,
                             bands[i]);
            else if (preprocessing->working_level < 0)
                read_enlarged(source, first + i, y, x, count, bands[i]);
            else
                txs_read_row(source, first + i, y, x, count, bands[i]);
            rows[i + 1] = bands[i];
        }
        /* The first group of bands is added to the offset, and each later one to the sum so far. */
        for (size_t channel = 0; channel < preprocessing->channels; channel++) {
            float *out = channels + channel * channel_stride;
            if (first)
                memcpy(before, out, count * sizeof *out);
            weights[0] = first ? 1.0f : preprocessing->offsets[channel];
            memcpy(weights + 1,
                   preprocessing->channel_matrix + channel * preprocessing->bands + first,
                   group * sizeof *weights);
            tile->filters->convolve[TXS_ASYMMETRIC](rows, weights, group + 1, count, out);
        }
    }
    for (size_t channel = 0; preprocessing->compress_outliers && channel < preprocessing->channels;
         channel++)
        tile->planes->compress(channels + channel * channel_stride,
                               channel ? CHROMA_RANGE : LUMINANCE_RANGE, count);
}

/* Row y of an octave needs the rows up to 2y + 2 of the one before. */
static void downsample_row(const txs_tile_buffer *tile, size_t channels,
                           const txs_tile_cells *cells, size_t octave, size_t y) {
    size_t side = TXS_CELL >> octave;
    txs_span xs = cells->rows[y / side];
    _Alignas(64) float work[2 * TXS_TILE_SIDE + 8];
    for (size_t channel = 0; xs.begin < xs.end && channel < channels; channel++) {
        const float *finer[4];
        for (size_t k = 0; k < 4; k++)
            finer[k] = txs_tile_at(tile, channel, octave - 1,
                                   txs_mirror((ptrdiff_t)(2 * y + k) - 1, 2 * side * cells->count),
                                   2 * side * xs.begin);
        tile->kernels->downsample(finer, side * (xs.end - xs.begin), work,
                                  txs_tile_at(tile, channel, octave, y, side * xs.begin));
    }
}

void txs_load_tile(const txs_tile_buffer *tile, const txs_source *source,
                   const txs_preprocessing *preprocessing, ptrdiff_t top, ptrdiff_t left,
                   txs_tile_cells cells, size_t octaves) {
    size_t height = cells.count * TXS_CELL, done[TXS_OCTAVES] = {0};
    for (size_t y = 0; y < height; y++) {
        txs_span xs = cells.rows[y / TXS_CELL];
        size_t x = xs.begin * TXS_CELL;
        if (xs.begin < xs.end)
            txs_read_channels(tile, source, preprocessing, top + (ptrdiff_t)y, left + (ptrdiff_t)x,
                              xs.end * TXS_CELL - x, TXS_TILE_CHANNEL,
                              txs_tile_at(tile, 0, 0, y, x));
        /* Rows are downsampled as soon as they can be, while they are still in the cache. */
        done[0]++;
        for (size_t octave = 1; octave < octaves; octave++)
            while (done[octave] < height >> octave &&
                   (2 * done[octave] + 2 < done[octave - 1] || y + 1 == height))
                downsample_row(tile, preprocessing->channels, &cells, octave, done[octave]++);
    }
}
