/* Planes are stored in fixed point, which halves their memory and the time to fill it. Rows of all
 * the planes alternate, so that all the values of a node lie close together.
 *
 * Cost: linear in the nodes.
 */
#include "features/planes.h"

txs_planes txs_new_planes(txs_call *call, const txs_source *source, size_t level, size_t count) {
    txs_planes planes = {level,
                         TEXSEG_LEVEL_SIDE(source->height, level),
                         TEXSEG_LEVEL_SIDE(source->width, level),
                         count,
                         0,
                         NULL};
    /* An odd number of vectors, so that the planes of a node share no cache set. */
    planes.stride = txs_round_up(planes.width, TXS_VECTOR) | TXS_VECTOR;
    size_t values = txs_product(txs_product(planes.height, count), planes.stride);
    /* Readers round a span up to whole vectors, which may take them past the last row. */
    planes.values = TXS_NEW(call, int16_t, txs_max(values, values + TXS_VECTOR));
    return planes;
}

txs_grid txs_grid_of_planes(const txs_planes *planes, size_t first, size_t count) {
    double step = (double)((size_t)1 << planes->level);
    ptrdiff_t row = (ptrdiff_t)(planes->count * planes->stride);
    return (txs_grid){.size = sizeof(txs_grid),
                      .shape = {1, planes->height, planes->width},
                      .step = {1.0, step, step},
                      .n_features = count,
                      .values = txs_plane_row(planes, first, 0),
                      .quantum = TXS_QUANTUM,
                      .strides = {(ptrdiff_t)planes->height * row, row, 1},
                      .feature_stride = (ptrdiff_t)planes->stride};
}

txs_patch txs_new_patch(const txs_call *call) {
    return (txs_patch){.kernels = TXS_KERNELS(call, planes)};
}

void txs_place_patch(txs_patch *patch, const txs_planes *planes, size_t index) {
    size_t across = txs_ceil_div(planes->width, TXS_PATCH_WIDTH);
    patch->ys = txs_task_span(index / across, TXS_PATCH_HEIGHT, planes->height);
    patch->xs = txs_task_span(index % across, TXS_PATCH_WIDTH, planes->width);
    patch->rows = txs_round_up(patch->ys.end - patch->ys.begin, 2);
    patch->columns = txs_round_up(patch->xs.end - patch->xs.begin, TXS_VECTOR);
    patch->stride = patch->columns + 2 * TXS_PATCH_HALO;
}

txs_extent txs_patch_extent(const txs_patch *patch, size_t halo) {
    if (!patch->rows)
        return (txs_extent){0, 0};
    size_t before = halo * patch->stride + (halo ? TXS_VECTOR : 0);
    return (txs_extent){-(ptrdiff_t)before, before + (patch->rows + halo) * patch->stride};
}

void txs_load_stored(const txs_patch *patch, const txs_planes *planes, size_t plane, size_t halo,
                     int16_t *buffer) {
    /* Columns are counted from the left edge of the widest halo. */
    ptrdiff_t left = (ptrdiff_t)patch->xs.begin - TXS_PATCH_HALO;
    size_t first = left < 0 ? TXS_PATCH_HALO : 0;
    size_t last = txs_min(patch->stride, (size_t)((ptrdiff_t)planes->width - left));
    size_t beyond = 0, places[3 * TXS_VECTOR], mirrored[3 * TXS_VECTOR];
    for (size_t x = first ? 0 : last; x < patch->stride; x = x + 1 == first ? last : x + 1)
        places[beyond] = x, mirrored[beyond++] = txs_mirror(left + (ptrdiff_t)x, planes->width);
    for (ptrdiff_t y = -(ptrdiff_t)halo; y < (ptrdiff_t)(patch->rows + halo); y++) {
        const int16_t *in = txs_plane_row(
            planes, plane, txs_mirror((ptrdiff_t)patch->ys.begin + y, planes->height));
        int16_t *out = buffer + y * (ptrdiff_t)patch->stride - TXS_PATCH_HALO;
        memcpy(out + first, in + (left + (ptrdiff_t)first), (last - first) * sizeof *in);
        for (size_t i = 0; i < beyond; i++)
            out[places[i]] = in[mirrored[i]];
    }
}

void txs_load_patch(const txs_patch *patch, const txs_planes *planes, size_t plane, size_t halo,
                    float *buffer) {
    if (!patch->rows)
        return;
    _Alignas(64) int16_t memory[TXS_PATCH_FLOATS];
    size_t before = halo * patch->stride + TXS_PATCH_HALO;
    txs_load_stored(patch, planes, plane, halo, memory + before);
    txs_block_shape shape = {1, (patch->rows + 2 * halo) * patch->stride, 0, 0};
    patch->kernels->unpack(memory, shape, buffer - before);
}

void txs_store_patch(const txs_patch *patch, const float *buffer, const txs_planes *planes,
                     size_t plane) {
    txs_block_shape shape = {patch->ys.end - patch->ys.begin, patch->columns, patch->stride,
                             planes->count * planes->stride};
    patch->kernels->pack(buffer, TXS_ONE, shape,
                         txs_plane_row(planes, plane, patch->ys.begin) + patch->xs.begin);
}

void txs_copy_stored(const txs_patch *patch, const int16_t *buffer, const txs_planes *planes,
                     size_t plane) {
    for (size_t y = patch->ys.begin; y < patch->ys.end; y++, buffer += patch->stride)
        memcpy(txs_plane_row(planes, plane, y) + patch->xs.begin, buffer,
               patch->columns * sizeof *buffer);
}

void txs_store_halved(const txs_patch *patch, const int16_t *buffer, const txs_planes *coarse,
                      size_t plane) {
    txs_block_shape shape = {patch->rows / 2, txs_round_up(patch->columns / 2, TXS_VECTOR),
                             patch->stride, coarse->count * coarse->stride};
    patch->kernels->downsample(
        buffer, shape, txs_plane_row(coarse, plane, patch->ys.begin / 2) + patch->xs.begin / 2);
}

typedef struct downsample_job {
    txs_patch patch;
    const txs_planes *fine, *coarse;
} downsample_job;

static void downsample_patch(void *argument, size_t index, size_t worker) {
    (void)worker;
    const downsample_job *job = argument;
    _Alignas(64) int16_t memory[TXS_PATCH_FLOATS] = {0};
    txs_patch patch = job->patch;
    txs_place_patch(&patch, job->fine, index);
    int16_t *buffer = memory + txs_patch_origin(&patch);
    for (size_t plane = 0; plane < job->fine->count; plane++) {
        txs_load_stored(&patch, job->fine, plane, 1, buffer);
        txs_store_halved(&patch, buffer, job->coarse, plane);
    }
}

bool txs_downsample_planes(txs_call *call, const txs_source *source, const txs_planes *fine,
                           txs_planes *coarse) {
    *coarse = txs_new_planes(call, source, fine->level + 1, fine->count);
    downsample_job job = {txs_new_patch(call), fine, coarse};
    return txs_parallel(call, "pyramid", txs_patch_count(fine), downsample_patch, &job);
}
