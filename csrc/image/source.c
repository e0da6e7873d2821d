/* Reads any image as rows of floats, after a robust estimate of its scale. Over a fixed sample of
 * the pixels that count, for each band:
 *
 *     offset = the median
 *     gain   = 1 / the largest, over the bands, of the median nonzero |value - offset|
 *
 * Medians keep a few wild values from crushing the rest.
 *
 * Cost: one pass for validity if the image has a mask or floats; else constant.
 */
#include "image/source.h"

#include <math.h>
#include <string.h>

#include "image/repack.h"
#include "runtime/select.h"

enum { ROWS_PER_REPORT = 64 };

/* Bounds on the gain and its inverse, just inside the range of a double and of a float. */
#define MAX_DOUBLE_GAIN 1e307
#define MAX_FLOAT_GAIN 1e37

static bool find_gaps(txs_call *call, txs_source *source, size_t *valid_per_row) {
    uint8_t *valid = TXS_NEW(call, uint8_t, source->height * source->width);
    if (!txs_find_valid(call, &source->image, valid, valid_per_row))
        return false;
    source->valid_count = 0;
    for (size_t y = 0; y < source->height; y++)
        source->valid_count += valid_per_row[y];
    if (source->valid_count == source->height * source->width) {
        txs_free(call, valid);
        return true;
    }
    source->valid = valid;
    source->fill_steps = txs_find_fill_steps(call, valid, source->height, source->width);
    return txs_ok(call);
}

/* One valid pixel from each of `count` equal shares, jittered so as not to follow a pattern. */
static void choose_positions(const txs_source *source, const size_t *valid_per_row, size_t count,
                             txs_position *positions) {
    size_t share = source->valid_count / count, y = 0, before = 0;
    for (size_t i = 0; i < count; i++) {
        size_t rank = (size_t)((uint64_t)source->valid_count * i / count) +
                      (uint32_t)(i * i * 2654435761u) % share;
        if (!source->valid) {
            positions[i] = (txs_position){rank / source->width, rank % source->width};
            continue;
        }
        while (before + valid_per_row[y] <= rank)
            before += valid_per_row[y++];
        const uint8_t *valid = source->valid + y * source->width;
        size_t x = 0;
        for (size_t left = rank - before + 1; (left -= valid[x]) > 0;)
            x++;
        positions[i] = (txs_position){y, x};
    }
}

static void read_doubles(const txs_source *source, size_t band, txs_position at, size_t count,
                         double *out) {
    const texseg_image *image = &source->image;
    txs_to_doubles(source->kernels, image, txs_sample_at(image, at.y, at.x, band),
                   image->column_stride, count, source->scales[band].pivot, out);
}

/* Sets a band's pivot and offset. Returns its median nonzero deviation at the positions, or 0. */
static double estimate_band_scale(txs_source *source, size_t band, const txs_position *positions,
                                  size_t count) {
    const texseg_image *image = &source->image;
    txs_scale *scale = &source->scales[band];
    if (image->dtype == TEXSEG_INT64 || image->dtype == TEXSEG_UINT64) {
        const char *sample = txs_sample_at(image, positions[0].y, positions[0].x, band);
        if (image->byte_swapped)
            source->kernels->swap_bytes(sample, 8, 1, 8, (char *)&scale->pivot);
        else
            memcpy(&scale->pivot, sample, 8);
    }
    double values[TXS_SCALE_SAMPLES];
    for (size_t i = 0; i < count; i++)
        read_doubles(source, band, positions[i], 1, &values[i]);
    scale->offset = txs_median(values, count);
    size_t differing = 0;
    for (size_t i = 0; i < count; i++)
        if (values[i] != scale->offset)
            values[differing++] = fabs(values[i] - scale->offset);
    return differing ? txs_median(values, differing) : 0.0;
}

/* For an image whose sample is flat: the first deviation anywhere in it, or 0. */
static double first_deviation(txs_call *call, const txs_source *source) {
    double values[TXS_CHUNK];
    for (size_t y = 0; y < source->height; y++) {
        if (y % ROWS_PER_REPORT == 0 &&
            !txs_report(call, "scaling", (double)y / (double)source->height))
            break;
        for (size_t band = 0; band < source->bands; band++)
            for (size_t x = 0; x < source->width; x += TXS_CHUNK) {
                size_t count = txs_min(TXS_CHUNK, source->width - x);
                read_doubles(source, band, (txs_position){y, x}, count, values);
                for (size_t i = 0; i < count; i++)
                    if (values[i] != source->scales[band].offset &&
                        (!source->valid || source->valid[y * source->width + x + i]))
                        return fabs(values[i] - source->scales[band].offset);
            }
    }
    return 0.0;
}

static void estimate_scales(txs_call *call, txs_source *source, const size_t *valid_per_row) {
    txs_position *positions = source->positions;
    size_t count = source->n_positions = txs_min(TXS_SCALE_SAMPLES, source->valid_count);
    double spread = 0.0;
    if (count) {
        choose_positions(source, valid_per_row, count, positions);
        for (size_t band = 0; band < source->bands; band++)
            spread = fmax(spread, estimate_band_scale(source, band, positions, count));
        if (spread == 0.0)
            spread = first_deviation(call, source);
    }
    source->constant = spread == 0.0;
    double limit = source->image.dtype == TEXSEG_FLOAT64 ? MAX_DOUBLE_GAIN : MAX_FLOAT_GAIN;
    double gain = source->constant ? 1.0 : fmax(1.0 / limit, fmin(1.0 / spread, limit));
    for (size_t band = 0; band < source->bands; band++)
        source->scales[band].gain = gain;
}

bool txs_open_source(txs_call *call, const texseg_image *image, txs_source *source) {
    if (!txs_check_image(call, image))
        return false;
    *source = (txs_source){.image = *image,
                           .height = image->height,
                           .width = image->width,
                           .bands = image->bands,
                           .valid_count = image->height * image->width,
                           .scales = TXS_ZEROS(call, txs_scale, image->bands),
                           .kernels = TXS_KERNELS(call, pixels)};
    size_t *valid_per_row = NULL;
    if (txs_repack_columns(call, &source->image) && txs_may_have_gaps(image))
        find_gaps(call, source, valid_per_row = TXS_NEW(call, size_t, image->height));
    if (txs_ok(call))
        estimate_scales(call, source, valid_per_row);
    txs_free(call, valid_per_row);
    return txs_ok(call);
}

txs_source *txs_open_sources(txs_call *call, const texseg_image *images, size_t count) {
    if (!TXS_REQUIRE(call, images && count >= 1 && count <= TEXSEG_MAX_IMAGES,
                     "there must be 1 to %d images", TEXSEG_MAX_IMAGES))
        return NULL;
    size_t largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = txs_max(largest, txs_sample_count(&images[i]));
    txs_limit_workers(call, largest);
    txs_source *sources = TXS_NEW(call, txs_source, count);
    for (size_t i = 0; i < count; i++)
        if (!TXS_REQUIRE(call, images[i].bands == images->bands && images[i].dtype == images->dtype,
                         "image %zu differs from the first in its dtype or its number of bands",
                         i) ||
            !txs_open_source(call, &images[i], &sources[i]))
            return NULL;
    return sources;
}

const txs_source *txs_share_scales(txs_source *sources, size_t count) {
    const txs_source *lead = sources;
    for (size_t i = 1; i < count; i++)
        if (lead->constant && sources[i].valid_count)
            lead = &sources[i];
    for (size_t i = 0; i < count; i++)
        sources[i].scales = lead->scales;
    return lead;
}

bool txs_mask_source(txs_call *call, const txs_source *source, const uint8_t *mask,
                     txs_source *masked) {
    texseg_image image = source->image;
    image.mask = mask;
    image.mask_row_stride = (ptrdiff_t)source->width;
    image.mask_column_stride = 1;
    bool opened = txs_open_source(call, &image, masked);
    masked->image.mask = NULL; /* the source has noted which pixels count */
    return opened;
}

bool txs_any_valid(const txs_source *source, txs_span ys, txs_span xs) {
    bool any = !source->valid;
    for (size_t y = ys.begin; y < ys.end && !any; y++)
        any = memchr(source->valid + y * source->width + xs.begin, 1, xs.end - xs.begin);
    return any;
}

double txs_original_value(const txs_source *source, size_t band, double value) {
    const txs_scale *scale = &source->scales[band];
    double pivot =
        source->image.dtype == TEXSEG_INT64 ? (double)(int64_t)scale->pivot : (double)scale->pivot;
    return value / scale->gain + scale->offset + pivot;
}

/* The view that holds a band, and the address there of the band's sample at a pixel. */
static const texseg_image *locate(const txs_source *source, size_t band, size_t y, size_t x,
                                  const char **sample) {
    size_t own = source->image.bands;
    const texseg_image *image = band < own ? &source->image : &source->depth_bands;
    *sample = txs_sample_at(image, y, x, band < own ? band : band - own);
    return image;
}

/* Overwrites the masked pixels among `count` (at most TXS_CHUNK) with their mirror fill. */
static void fill_gaps(const txs_source *source, size_t band, size_t y, size_t x, size_t count,
                      float *out) {
    const char *row;
    const texseg_image *image = locate(source, band, y, x, &row);
    const uint8_t *valid = source->valid + y * source->width + x;
    if (!memchr(valid, 0, count))
        return;
    const txs_fill_step *fill_steps = source->fill_steps + y * source->width + x;
    size_t size = txs_dtype_size(image->dtype), found = 0;
    char samples[TXS_CHUNK * sizeof(double)];
    uint16_t columns[TXS_CHUNK + 1];
    uint8_t borrows[TXS_CHUNK + 8];
    for (size_t i = 0; i < count; i++) {
        bool far = fill_steps[i].dy == TXS_NO_FILL;
        borrows[i] = !valid[i] & !far;
        out[i] = far ? 0.0f : out[i];
    }
    memset(borrows + count, 0, 8);
    for (size_t first = 0; first < count; first += 8) {
        uint64_t any;
        memcpy(&any, borrows + first, sizeof any);
        for (size_t i = first; any && i < first + 8; i++) {
            columns[found] = (uint16_t)i;
            found += borrows[i];
        }
    }
    ptrdiff_t row_step = image->row_stride, column_step = image->column_stride;
    for (size_t k = 0; k < found; k++) {
        txs_fill_step step = fill_steps[columns[k]];
        const char *sample = row + step.dy * row_step + (columns[k] + step.dx) * column_step;
        if (size == 1)
            samples[k] = *sample;
        else if (size == 2)
            memcpy(samples + 2 * k, sample, 2);
        else if (size == 4)
            memcpy(samples + 4 * k, sample, 4);
        else
            memcpy(samples + 8 * k, sample, 8);
    }
    float values[TXS_CHUNK];
    if (found)
        txs_to_floats(source->kernels, image, samples, (ptrdiff_t)size, found,
                      &source->scales[band], values);
    for (size_t k = 0; k < found; k++)
        out[columns[k]] = values[k];
}

static void read_inside(const txs_source *source, size_t band, size_t y, size_t x, size_t count,
                        float *out) {
    const char *row;
    const texseg_image *image = locate(source, band, y, x, &row);
    txs_to_floats(source->kernels, image, row, image->column_stride, count, &source->scales[band],
                  out);
    if (source->valid)
        for (size_t done = 0; done < count; done += TXS_CHUNK)
            fill_gaps(source, band, y, x + done, txs_min(TXS_CHUNK, count - done), out + done);
}

static void reverse(float *values, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        float held = values[i];
        values[i] = values[count - 1 - i];
        values[count - 1 - i] = held;
    }
}

void txs_read_row(const txs_source *source, size_t band, ptrdiff_t y, ptrdiff_t x, size_t count,
                  float *out) {
    size_t row = txs_mirror(y, source->height), width = source->width;
    size_t period = txs_min(2 * width, count); /* after which a mirrored row repeats */
    for (size_t done = 0, part; done < period; done += part) {
        ptrdiff_t at = x + (ptrdiff_t)done;
        size_t column = txs_mirror(at, width);
        bool backwards = (size_t)at >= width && txs_mirror(at + 1, width) < column + (column == 0);
        part = txs_min(period - done, backwards ? column + 1 : width - column);
        read_inside(source, band, row, backwards ? column + 1 - part : column, part, out + done);
        if (backwards)
            reverse(out + done, part);
    }
    for (size_t done = period; done < count; done *= 2)
        memcpy(out + done, out, txs_min(done, count - done) * sizeof *out);
}

void txs_prefetch_row(const txs_source *source, ptrdiff_t y, ptrdiff_t x, size_t count) {
    const texseg_image *image = &source->image;
    size_t first = x > 0 ? (size_t)x : 0, stride = (size_t)image->column_stride;
    if ((size_t)y >= source->height || first >= source->width || stride > TXS_CACHE_LINE)
        return;
    const char *samples = txs_sample_at(image, (size_t)y, first, 0);
    for (size_t at = 0; at < txs_min(count, source->width - first) * stride; at += TXS_CACHE_LINE)
        TXS_PREFETCH(samples + at);
}
