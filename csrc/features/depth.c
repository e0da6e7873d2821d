/* The luminance is differenced along z at two scales: between the nearest slices that are a pixel
 * apart, and, after smoothing within the slices, between those that are two pixels apart. Each
 * scale gives the four responses of kernels/depth.h. A depth channel is a weighted sum of them:
 *
 *     channel c = Σ_r weights[c][r] (response_r - means[r])
 *
 * At the ends of the volume and beside masked voxels, the three slices that a response reads are
 * moved by one step. Mirroring would make every texture look smooth along z there.
 *
 * Cost: about 150 operations a voxel, and 2 bytes a pixel for each slice within reach.
 */
#include "features/depth.h"

#include "features/tile_buffer.h"

enum { TAPS = 5, OWN = TAPS / 2 };

/* A task's buffers, each of one patch. The responses take the place of the slices. */
enum { SLICES, BEFORE = SLICES + TAPS, AFTER, VALUE, PRESENT, SUMS };
enum { BUFFERS = SUMS + TXS_MAX_DEPTH_CHANNELS };

txs_slice_reader txs_new_slice_reader(txs_call *call, const texseg_volume *volume,
                                      const txs_preprocessing *preprocessing) {
    size_t reach = txs_depth_reach(&preprocessing->depth);
    txs_slice_reader reader = {volume, *preprocessing,
                               .n_slots = reach ? txs_min(2 * reach + 1, volume->depth) : 0};
    txs_source shape = {.height = volume->slice.height, .width = volume->slice.width};
    for (size_t i = 0; i < reader.n_slots; i++)
        reader.slots[i] = (struct txs_slot){SIZE_MAX, false, txs_new_planes(call, &shape, 0, 1)};
    return reader;
}

typedef struct luminance_job {
    const txs_depth_kernels *kernels;
    txs_tile_buffer tile;
    txs_source source;
    txs_preprocessing first_channel;
    const uint8_t *valid;
    const txs_planes *out;
} luminance_job;

static void read_luminance(void *argument, size_t index, size_t worker) {
    (void)worker;
    const luminance_job *job = argument;
    size_t width = job->source.width;
    txs_span ys = txs_task_span(index, txs_rows_per_task(width), job->source.height);
    for (size_t y = ys.begin; y < ys.end; y++)
        for (size_t x = 0; x < width; x += TXS_BLOCK_SIDE) {
            size_t count = txs_min(TXS_BLOCK_SIDE, width - x);
            float values[TXS_BLOCK_SIDE];
            txs_read_channels(&job->tile, &job->source, &job->first_channel, (ptrdiff_t)y,
                              (ptrdiff_t)x, count, 0, values);
            job->tile.planes->compress(values, TXS_LINEAR_RANGE, count);
            if (job->valid)
                job->kernels->mark_missing(job->valid + y * width + x, count, values);
            job->tile.planes->pack(values, TXS_ONE, (txs_block_shape){1, count, 0, 0},
                                   txs_plane_row(job->out, 0, y) + x);
        }
}

/* NULL for a slice beyond the volume. */
static const struct txs_slot *fetch(txs_call *call, txs_slice_reader *reader, size_t z) {
    if (z >= reader->volume->depth)
        return NULL;
    struct txs_slot *slot = &reader->slots[z % reader->n_slots];
    if (slot->z == z)
        return slot;
    texseg_image slice = txs_slice_of(reader->volume, z);
    size_t mark = txs_mark(call), count;
    luminance_job job = {TXS_KERNELS(call, depth),
                         txs_new_tile_buffer(call),
                         {slice, slice.height, slice.width, slice.bands,
                          .scales = reader->preprocessing.scales,
                          .kernels = TXS_KERNELS(call, pixels)},
                         reader->preprocessing,
                         txs_find_valid_voxels(call, reader->volume, z, &count),
                         &slot->luminance};
    job.first_channel.bands = slice.bands;
    job.first_channel.channels = 1;
    job.first_channel.working_level = 0;
    job.first_channel.compress_outliers = false;
    txs_parallel(call, "depth", txs_ceil_div(slice.height, txs_rows_per_task(slice.width)),
                 read_luminance, &job);
    slot->z = z;
    slot->has_gaps = job.valid;
    txs_release(call, mark);
    return slot;
}

typedef struct response_job {
    const txs_depth_kernels *kernels;
    txs_patch patch;
    const txs_preprocessing *preprocessing;
    const struct txs_slot *slots[TXS_DEPTH_SCALES][TAPS]; /* NULL if missing, or not needed */
    bool mixed;                                           /* into channels; else they are stored */
    const txs_planes *out;
    txs_scratch memory;
    const float *missing; /* a patch of TXS_MISSING */
} response_job;

static void smooth_twice(const txs_patch *patch, float *values, float *work) {
    txs_extent e = txs_patch_extent(patch, 2);
    patch->kernels->smooth(values + e.first, patch->stride, e.count, work + e.first);
    e = txs_patch_extent(patch, 1);
    patch->kernels->smooth(work + e.first, patch->stride, e.count, values + e.first);
}

/* Leaves the responses in the first buffers. */
static void respond(const response_job *job, const txs_patch *patch, size_t scale,
                    float *const *buffers) {
    size_t halo = scale ? 3 : 1;
    txs_extent e = txs_patch_extent(patch, halo);
    const float *slices[TAPS];
    for (size_t k = 0; k < TAPS; k++) {
        const struct txs_slot *slot = job->slots[scale][k];
        if (slot)
            txs_load_patch(patch, &slot->luminance, 0, halo, buffers[SLICES + k]);
        slices[k] = slot ? buffers[SLICES + k] + e.first : job->missing;
    }
    job->kernels->find_steps(slices, e.count,
                             (txs_steps){buffers[BEFORE] + e.first, buffers[AFTER] + e.first,
                                         buffers[VALUE] + e.first, buffers[PRESENT] + e.first});
    for (size_t k = BEFORE; scale && k <= VALUE; k++)
        smooth_twice(patch, buffers[k], buffers[SLICES]);
    job->kernels->respond(
        (txs_steps){buffers[BEFORE], buffers[AFTER], buffers[VALUE], buffers[PRESENT]},
        patch->stride, job->preprocessing->ignore_brightness, txs_patch_extent(patch, 0).count,
        buffers);
}

static void describe_patch(void *argument, size_t index, size_t worker) {
    const response_job *job = argument;
    const txs_depth_filters *filters = &job->preprocessing->depth;
    txs_patch patch = job->patch;
    txs_place_patch(&patch, job->out, index);
    float *memory = txs_scratch_of(job->memory, worker), *buffers[BUFFERS];
    for (size_t k = 0; k < BUFFERS; k++)
        buffers[k] = txs_patch_buffer(&patch, memory + k * TXS_PATCH_FLOATS);
    size_t count = txs_patch_extent(&patch, 0).count, channels = job->mixed ? filters->channels : 0;
    for (size_t c = 0; c < channels; c++)
        memset(buffers[SUMS + c], 0, count * sizeof(float));
    for (size_t scale = 0, r = 0; scale < TXS_DEPTH_SCALES; scale++) {
        respond(job, &patch, scale, buffers);
        for (size_t k = 0; k < TXS_RESPONSES; k++, r++) {
            if (!job->mixed)
                txs_store_patch(&patch, buffers[k], job->out, r);
            for (size_t c = 0; c < channels; c++)
                job->kernels->add_response(buffers[k], filters->means[r], filters->weights[c][r],
                                           count, buffers[SUMS + c]);
        }
    }
    for (size_t c = 0; c < channels; c++)
        txs_store_patch(&patch, buffers[SUMS + c], job->out, c);
}

static bool describe(txs_call *call, txs_slice_reader *reader, size_t z, bool mixed,
                     const txs_planes *out) {
    size_t mark = txs_mark(call);
    float *missing = TXS_NEW(call, float, TXS_PATCH_FLOATS);
    response_job job = {TXS_KERNELS(call, depth),
                        txs_new_patch(call),
                        &reader->preprocessing,
                        .mixed = mixed,
                        .out = out,
                        .memory =
                            txs_new_zeroed_scratch(call, BUFFERS * TXS_PATCH_FLOATS, sizeof(float)),
                        .missing = missing};
    if (!txs_ok(call))
        return false;
    for (size_t i = 0; i < TXS_PATCH_FLOATS; i++)
        missing[i] = TXS_MISSING;
    for (size_t scale = 0; scale < TXS_DEPTH_SCALES; scale++) {
        /* An index below 0 wraps around, to beyond the volume. */
        size_t lag = reader->preprocessing.depth.lags[scale];
        const struct txs_slot **slots = job.slots[scale];
        for (size_t k = OWN - 1; k <= OWN + 1; k++)
            slots[k] = fetch(call, reader, z + k * lag - OWN * lag);
        if (!slots[OWN + 1] || slots[OWN + 1]->has_gaps)
            slots[OWN - 2] = fetch(call, reader, z - 2 * lag);
        if (!slots[OWN - 1] || slots[OWN - 1]->has_gaps)
            slots[OWN + 2] = fetch(call, reader, z + 2 * lag);
    }
    txs_parallel(call, "depth", txs_patch_count(out), describe_patch, &job);
    txs_release(call, mark);
    return txs_ok(call);
}

bool txs_extract_responses(txs_call *call, txs_slice_reader *reader, size_t z, txs_planes *out) {
    txs_source shape = {.height = reader->volume->slice.height,
                        .width = reader->volume->slice.width};
    *out = txs_new_planes(call, &shape, 0, TXS_DEPTH_RESPONSES);
    return describe(call, reader, z, false, out);
}

bool txs_add_depth_bands(txs_call *call, txs_slice_reader *reader, size_t z, txs_planes planes,
                         txs_source *source) {
    source->scales = reader->preprocessing.scales;
    if (!planes.count)
        return txs_ok(call);
    source->bands += planes.count;
    source->depth_bands =
        texseg_packed_image(planes.values, TEXSEG_INT16, planes.height, planes.width, 1);
    source->depth_bands.band_stride = (ptrdiff_t)(planes.stride * sizeof *planes.values);
    source->depth_bands.row_stride = (ptrdiff_t)planes.count * source->depth_bands.band_stride;
    return describe(call, reader, z, true, &planes);
}

bool txs_open_slice(txs_call *call, txs_slice_reader *reader, size_t z, txs_source *source) {
    texseg_image slice = txs_slice_of(reader->volume, z);
    return txs_open_source(call, &slice, source) &&
           txs_add_depth_bands(
               call, reader, z,
               txs_new_planes(call, source, 0, reader->preprocessing.depth.channels), source);
}
