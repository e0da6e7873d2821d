/* Each level of a Gaussian pyramid gives three sorts of features:
 *
 * - Local shape: the smoothed value, the detail that smoothing removed, the slope, and the
 * Hessian's eigenvalues. These find spots, lines and edges of the level's size.
 * - Energies: the sizes of those responses, pooled one and three levels up, as logarithms; and how
 *   well the pooled gradients agree in direction. These tell textures apart.
 * - Local histograms of the luminance and of its slope, pooled at every level. Unlike a mean, a
 *   histogram keeps the shares of the phases that lie near a pixel.
 *
 * Most come a second time relative to the surround, so that a classifier can do without the
 * exposure. Only the direction features change when the image is rotated.
 *
 * A level hands the next its carried planes: the channels, the energies still being pooled, and the
 * histograms. Every function below stores features and reads and writes carried planes in one fixed
 * order. Run on an empty patch, the same functions list the features. To add one, call `emit`.
 *
 * References: Burt and Adelson, The Laplacian pyramid as a compact image code, 1983; Liu, Wang and
 * Srivastava, Image segmentation using local spectral histograms, 2001.
 * Cost: about 200 operations and 30 bytes a pixel for one channel; 50 and 4 for each further one.
 */
#include "features/pyramid.h"

#include "features/surround.h"
#include "features/tile_buffer.h"

/* In standard deviations of the luminance: about the noise of an 8-bit image. */
#define ENERGY_FLOOR 0.01f
#define COHERENCE_FLOOR 0.003f
enum { POOLING_LEVELS = 3 }; /* that an energy climbs */

typedef struct histogram {
    const char *name;
    txs_cue cue;
    float first, width; /* the first bin's centre, and the step between centres */
    size_t bins;
    size_t lowest; /* the first level that keeps it as features */
} histogram;

/* Each spans nearly all the values of a standardised image. */
static const histogram intensity_histogram = {"histogram", TXS_CUE_BRIGHTNESS, -2.0f, 0.5f, 9, 1};
static const histogram relative_histogram = {"relative_histogram", TXS_CUE_NONE, -2.1f, 0.7f, 7, 2};
static const histogram slope_histogram = {"slope_histogram", TXS_CUE_CONTRAST, -4.2f, 0.7f, 6, 2};

/* A walk's buffers, each of one patch. */
enum {
    SMOOTHED,         /* the smoothed channel, valid 2 nodes beyond the patch; then scratch */
    WORK,             /* scratch of the describe functions */
    SPARE,            /* free for a new feature, until the next emit_relative */
    MEAN,             /* the surround's mean, */
    INVERSE_CONTRAST, /* 1 / its contrast, */
    LOG_CONTRAST,     /* and the logarithm of that contrast */
    STORED,           /* a plane in stored form, on its way to or from a level */
    PLACES,           /* and the nodes' places among a histogram's bins, in that form too */
    SHAPE,            /* the slope, the curvatures and the rest of kernels/planes.h */
    VALUES = SHAPE + TXS_SHAPE_PLANES /* the channels themselves */
};

typedef struct walk {
    txs_patch patch;
    size_t level, channels;
    const txs_surround *surround;
    /* `next` has no values at the top level, and none has in a walk that only lists. */
    txs_planes carried, features, next;
    size_t read, stored, written; /* planes of each so far */
    size_t slope_plane;           /* where the luminance's slope was last read */
    txs_pixel_feature *list;
    float *buffers[VALUES + TXS_MAX_CHANNELS];
} walk;

static int16_t *stored(const walk *w, size_t buffer) {
    return (int16_t *)(void *)w->buffers[buffer];
}

/* Stores `buffer` as this level's next feature, which saturates at +-16. `name` has up to 36
 * characters. `channel` is 0 for the luminance. `origin` is w->level, unless the feature was pooled
 * from below. `cue` says what else changes it: training weakens or drops features by their cue.
 * `buffer` is NULL if the caller has stored the feature itself. */
static void emit(walk *w, const float *buffer, const char *name, size_t channel, size_t origin,
                 txs_cue cue) {
    if (w->list)
        w->list[w->stored] =
            (txs_pixel_feature){name, (uint8_t)channel, (uint8_t)origin, 0, (uint8_t)cue};
    if (w->features.values && buffer)
        txs_store_patch(&w->patch, buffer, &w->features, w->stored);
    w->stored++;
}

/* Emits (buffer - offset) * scale, of which either may be NULL. */
static void emit_relative(walk *w, const float *buffer, const float *offset, const float *scale,
                          const char *name, size_t channel, size_t origin) {
    w->patch.kernels->subtract(buffer, offset, scale, txs_patch_extent(&w->patch, 0).count,
                               w->buffers[SPARE]);
    emit(w, w->buffers[SPARE], name, channel, origin, TXS_CUE_NONE);
}

static void carry_stored(walk *w) {
    if (w->next.values)
        txs_store_halved(&w->patch, stored(w, STORED), &w->next, w->written);
    w->written++;
}

/* Puts a buffer with a halo of 1 in stored form. */
static void pack(const walk *w, const float *buffer, float gain, int16_t *out) {
    txs_extent e = txs_patch_extent(&w->patch, 1);
    if (e.count)
        w->patch.kernels->pack(buffer + e.first, gain, (txs_block_shape){1, e.count, 0, 0},
                               out + e.first);
}

static void carry(walk *w, const float *buffer) {
    pack(w, buffer, TXS_ONE, stored(w, STORED));
    carry_stored(w);
}

/* Reads the next carried plane, and may carry it further. It also goes to `buffer`, unless NULL. */
static void pass_on(walk *w, size_t halo, bool further, float *buffer) {
    txs_extent e = txs_patch_extent(&w->patch, halo);
    if (e.count)
        txs_load_stored(&w->patch, &w->carried, w->read, halo, stored(w, STORED));
    w->read++;
    if (further)
        carry_stored(w);
    if (e.count && buffer)
        w->patch.kernels->unpack(stored(w, STORED) + e.first, (txs_block_shape){1, e.count, 0, 0},
                                 buffer + e.first);
}

static float *smooth(const walk *w, const float *in, size_t halo, float *out) {
    txs_extent e = txs_patch_extent(&w->patch, halo);
    w->patch.kernels->smooth(in + e.first, w->patch.stride, e.count, out + e.first);
    return out;
}

static void describe_luminance_shape(walk *w, const float *smoothed) {
    txs_extent e = txs_patch_extent(&w->patch, 1);
    float **shape = w->buffers + SHAPE, *out[TXS_SHAPE_PLANES];
    for (size_t k = 0; k < TXS_SHAPE_PLANES; k++)
        out[k] = shape[k] + e.first;
    w->patch.kernels->local_shape(smoothed + e.first, w->patch.stride, e.count, out);
    emit(w, shape[TXS_ROOT_SLOPE], "root_slope", 0, w->level, TXS_CUE_CONTRAST);
    emit(w, shape[TXS_HIGH_CURVATURE], "high_curvature", 0, w->level, TXS_CUE_CONTRAST);
    emit(w, shape[TXS_LOW_CURVATURE], "low_curvature", 0, w->level, TXS_CUE_CONTRAST);
    if (w->level > 0) {
        const float *scale = w->buffers[INVERSE_CONTRAST];
        emit_relative(w, shape[TXS_HIGH_CURVATURE], NULL, scale, "relative_high_curvature", 0,
                      w->level);
        emit_relative(w, shape[TXS_LOW_CURVATURE], NULL, scale, "relative_low_curvature", 0,
                      w->level);
    }
    for (size_t k = TXS_SLOPE; k < TXS_SHAPE_PLANES; k++)
        carry(w, shape[k]);
}

/* Carries the size of the detail and, for the luminance, the four energies of its shape. */
static void describe_shape(walk *w, size_t channel) {
    const float *value = w->buffers[VALUES + channel];
    float *light = smooth(w, value, 3, w->buffers[WORK]);
    float *smoothed = smooth(w, light, 2, w->buffers[SMOOTHED]), *detail = w->buffers[WORK];
    /* Pixels are smoothed less than nodes, so that a line one pixel wide keeps its value. Their
     * chroma, which gets no detail, is not smoothed at all. */
    emit(w,
         w->level  ? smoothed
         : channel ? value
                   : light,
         "value", channel, w->level, TXS_CUE_BRIGHTNESS);
    txs_extent e = txs_patch_extent(&w->patch, 1);
    w->patch.kernels->subtract(value + e.first, smoothed + e.first, NULL, e.count,
                               detail + e.first);
    /* The two finest levels take most of the memory, so they keep less of the chroma. */
    if (!channel || w->level > 0)
        emit(w, detail, "detail", channel, w->level, TXS_CUE_CONTRAST);
    if (w->level > (channel > 0)) {
        const float *scale = w->buffers[INVERSE_CONTRAST];
        txs_load_surround(&w->patch, w->level, w->surround, TXS_SURROUND_MEANS + channel,
                          w->buffers[MEAN]);
        emit_relative(w, smoothed, w->buffers[MEAN], scale, "relative_value", channel, w->level);
        if (!channel)
            emit_relative(w, detail, NULL, scale, "relative_detail", channel, w->level);
    }
    w->patch.kernels->absolute(detail + e.first, e.count);
    carry(w, detail);
    if (!channel)
        describe_luminance_shape(w, smoothed);
}

/* Reads an energy of some `age`: the levels that it has climbed. Returns it smoothed. */
static float *pool(walk *w, size_t age, float *out) {
    float *energy = age % 2 ? w->buffers[WORK] : NULL;
    pass_on(w, 1, age < POOLING_LEVELS, energy);
    return energy ? smooth(w, energy, 0, out) : NULL;
}

static void emit_energy(walk *w, const float *energy, const char *name, const char *relative_name,
                        size_t channel, size_t age) {
    size_t count = txs_patch_extent(&w->patch, 0).count, origin = w->level - age;
    float *logarithm = memcpy(w->buffers[SMOOTHED], energy, count * sizeof *energy);
    w->patch.kernels->logarithm(logarithm, ENERGY_FLOOR, count);
    emit(w, logarithm, name, channel, origin, TXS_CUE_CONTRAST);
    if (w->level > 1 && !channel)
        emit_relative(w, logarithm, w->buffers[LOG_CONTRAST], NULL, relative_name, channel, origin);
}

/* Energies of even age only pass through: those on either side say nearly the same. */
static void describe_energies(walk *w, size_t channel, size_t age) {
    float **shape = w->buffers + SHAPE;
    const float *detail = pool(w, age, shape[0]);
    if (!channel)
        w->slope_plane = w->read;
    for (size_t k = TXS_SLOPE; !channel && k < TXS_SHAPE_PLANES; k++)
        pool(w, age, shape[k]);
    if (!detail)
        return;
    emit_energy(w, detail, "detail_energy", "relative_detail_energy", channel, age);
    if (channel)
        return;
    emit_energy(w, shape[TXS_SLOPE], "slope_energy", "relative_slope_energy", 0, age);
    emit_energy(w, shape[TXS_SKEW], "skew_energy", "relative_skew_energy", 0, age);
    w->patch.kernels->coherence(shape[TXS_COSINE], shape[TXS_SINE], shape[TXS_SLOPE],
                                COHERENCE_FLOOR, txs_patch_extent(&w->patch, 0).count);
    emit(w, shape[TXS_SLOPE], "coherence", 0, w->level - age, TXS_CUE_NONE);
    if (age == POOLING_LEVELS) {
        emit(w, shape[TXS_COSINE], "direction_cosine", 0, w->level - age, TXS_CUE_DIRECTION);
        emit(w, shape[TXS_SINE], "direction_sine", 0, w->level - age, TXS_CUE_DIRECTION);
    }
}

/* Bins `values`, at level 1. Above that they are NULL, and the bins come from the level below. */
static void describe_histogram(walk *w, const histogram *h, const float *values) {
    txs_extent e = txs_patch_extent(&w->patch, 1);
    if (values)
        pack(w, values, TXS_ONE / h->width, stored(w, PLACES));
    int16_t first = (int16_t)(TXS_ONE * h->first / h->width);
    for (size_t bin = 0; bin < h->bins; bin++) {
        if (values && e.count) {
            w->patch.kernels->soft_bin(stored(w, PLACES) + e.first, first, bin, h->bins, e.count,
                                       stored(w, STORED) + e.first);
            carry_stored(w);
        } else
            pass_on(w, 1, true, NULL);
        if (w->level < h->lowest)
            continue;
        if (e.count)
            txs_copy_stored(&w->patch, stored(w, STORED), &w->features, w->stored);
        emit(w, NULL, h->name, 0, 1, h->cue);
        if (w->list)
            w->list[w->stored - 1].bin = (uint8_t)(bin + 1);
    }
}

static void describe_histograms(walk *w) {
    const float *values = NULL, *relative = NULL, *slopes = NULL;
    if (w->level == 1) {
        txs_extent e = txs_patch_extent(&w->patch, 1);
        values = w->buffers[VALUES], relative = w->buffers[SPARE], slopes = w->buffers[SMOOTHED];
        txs_load_surround(&w->patch, 1, w->surround, TXS_SURROUND_MEANS, w->buffers[MEAN]);
        w->patch.kernels->subtract(values + e.first, w->buffers[MEAN] + e.first,
                                   w->buffers[INVERSE_CONTRAST] + e.first, e.count,
                                   w->buffers[SPARE] + e.first);
        txs_load_patch(&w->patch, &w->carried, w->slope_plane, 1, w->buffers[SMOOTHED]);
        w->patch.kernels->logarithm(w->buffers[SMOOTHED] + e.first, ENERGY_FLOOR, e.count);
    }
    describe_histogram(w, &intensity_histogram, values);
    describe_histogram(w, &relative_histogram, relative);
    describe_histogram(w, &slope_histogram, slopes);
}

/* At level 0 the channels are already in their buffers. */
static void describe(walk *w) {
    for (size_t channel = 0; channel < w->channels; channel++) {
        float *value = w->buffers[VALUES + channel];
        if (w->level)
            pass_on(w, TXS_PATCH_HALO, true, value);
        else
            carry(w, value);
    }
    if (w->level > 0) {
        txs_load_surround(&w->patch, w->level, w->surround, TXS_INVERSE_CONTRAST,
                          w->buffers[INVERSE_CONTRAST]);
        txs_load_surround(&w->patch, w->level, w->surround, TXS_LOG_CONTRAST,
                          w->buffers[LOG_CONTRAST]);
    }
    for (size_t channel = 0; channel < w->channels; channel++)
        describe_shape(w, channel);
    for (size_t age = 1; age <= txs_min(w->level, POOLING_LEVELS); age++)
        for (size_t channel = 0; channel < w->channels; channel++)
            describe_energies(w, channel, age);
    if (w->level > 0)
        describe_histograms(w);
}

/* A walk over an empty patch, which computes nothing but counts and lists as any other does. */
static walk count_planes(size_t channels, size_t level, txs_pixel_feature *list) {
    float nothing;
    walk w = {
        .patch.kernels = &txs_planes_baseline, .level = level, .channels = channels, .list = list};
    for (size_t k = 0; k < VALUES + channels; k++)
        w.buffers[k] = &nothing;
    describe(&w);
    return (walk){.stored = w.stored, .written = w.written};
}

size_t txs_list_pixel_features(size_t channels, size_t level,
                               txs_pixel_feature list[TXS_MAX_LEVEL_FEATURES]) {
    return count_planes(channels, level, list).stored;
}

typedef struct level_job {
    walk start;
    const txs_source *source;
    txs_preprocessing at_pixels; /* the caller's, at working level 0 */
    txs_tile_buffer reader;
    txs_scratch memory;
} level_job;

static void read_channels(const level_job *job, walk *w) {
    const txs_patch *patch = &w->patch;
    for (ptrdiff_t y = -TXS_PATCH_HALO; y < (ptrdiff_t)patch->rows + TXS_PATCH_HALO; y++)
        txs_read_channels(
            &job->reader, job->source, &job->at_pixels, (ptrdiff_t)patch->ys.begin + y,
            (ptrdiff_t)patch->xs.begin - TXS_PATCH_HALO, patch->stride, TXS_PATCH_FLOATS,
            w->buffers[VALUES] + y * (ptrdiff_t)patch->stride - TXS_PATCH_HALO);
    txs_extent e = txs_patch_extent(patch, TXS_PATCH_HALO);
    for (size_t channel = 0; channel < w->channels; channel++)
        patch->kernels->compress(w->buffers[VALUES + channel] + e.first, TXS_LINEAR_RANGE, e.count);
}

static void describe_patch(void *argument, size_t index, size_t worker) {
    const level_job *job = argument;
    walk w = job->start;
    txs_place_patch(&w.patch, &w.features, index);
    float *memory = txs_scratch_of(job->memory, worker);
    for (size_t k = 0; k < VALUES + w.channels; k++)
        w.buffers[k] = txs_patch_buffer(&w.patch, memory + k * TXS_PATCH_FLOATS);
    if (w.level == 0)
        read_channels(job, &w);
    describe(&w);
}

bool txs_extract_pyramid(txs_call *call, const txs_source *source,
                         const txs_preprocessing *preprocessing, txs_planes *levels) {
    size_t channels = preprocessing->channels, count = txs_pyramid_levels(preprocessing);
    txs_surround surround = {0};
    level_job job = {
        {txs_new_patch(call), .channels = channels, .surround = &surround},
        source,
        *preprocessing,
        txs_new_tile_buffer(call),
        txs_new_zeroed_scratch(call, (VALUES + channels) * TXS_PATCH_FLOATS, sizeof(float))};
    job.at_pixels.working_level = 0;
    job.at_pixels.compress_outliers = false; /* read_channels compresses them further */
    txs_progress whole = call->progress;
    for (walk *w = &job.start; w->level < count && txs_ok(call); w->level++) {
        /* Each level takes about half as long as the one before. */
        double left = 1.0 / (double)((size_t)1 << w->level);
        txs_set_progress(call, whole, 1.0 - left, 1.0 - left / 2.0);
        walk counts = count_planes(channels, w->level, NULL);
        w->features = levels[w->level] = txs_new_planes(call, source, w->level, counts.stored);
        w->next = w->level + 1 < count ? txs_new_planes(call, source, w->level + 1, counts.written)
                                       : (txs_planes){0};
        if (w->level == 1)
            txs_measure_surround(call, &w->carried, channels, count - 1, &surround);
        txs_parallel(call, "pyramid", txs_patch_count(&w->features), describe_patch, &job);
        txs_free(call, w->carried.values);
        w->carried = w->next;
    }
    txs_free(call, surround.values);
    txs_free(call, job.memory.memory);
    return txs_ok(call);
}
