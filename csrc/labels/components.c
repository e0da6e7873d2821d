/* Connected components in two passes. Each run of equal labels is united with those that it touches
 * in the row above, and the second pass numbers the roots.
 *
 * Reference: Rosenfeld and Pfaltz, Sequential operations in digital picture processing, 1966.
 * Cost: linear in pixels, with 4 bytes a run.
 */
#include "labels/labels.h"
#include "labels/union_find.h"

enum { ROWS_PER_REPORT = 256 };

static size_t count_runs(const uint16_t *labels, size_t height, size_t width) {
    size_t runs = height;
    for (size_t i = 1; i < height * width; i++)
        runs += labels[i] != labels[i - 1];
    return runs;
}

bool txs_connected_components(txs_call *call, const uint16_t *labels, size_t height, size_t width,
                              bool diagonal, uint32_t *regions, size_t *count) {
    const txs_labels_kernels *kernels = TXS_KERNELS(call, labels);
    size_t max_runs = count_runs(labels, height, width);
    if (!TXS_REQUIRE(call, max_runs < UINT32_MAX, "labels has too many runs: %zu", max_runs))
        return false;
    uint32_t *parents = TXS_NEW(call, uint32_t, max_runs + 1), runs = 0;
    if (!parents)
        return false;

    for (size_t y = 0; y < height; y++) {
        if ((y + 1) % ROWS_PER_REPORT == 0 &&
            !txs_report(call, "regions", (double)y / (double)height))
            return false;
        const uint16_t *row = labels + y * width;
        for (size_t x = 0, end; x < width; x = end) {
            end = kernels->run_end(row, x, width);
            uint32_t run = row[x] ? ++runs : 0;
            parents[run] = run;
            for (size_t i = x; i < end; i++)
                regions[y * width + i] = run;
            size_t last = txs_min(end + diagonal, width);
            for (size_t i = x - (diagonal && x); run && y && i < last;
                 i = kernels->run_end(row - width, i, last))
                if ((row - width)[i] == row[x])
                    txs_unite(parents, run, regions[(y - 1) * width + i]);
        }
    }

    uint32_t found = parents[0] = 0;
    for (uint32_t run = 1; run <= runs; run++)
        parents[run] = parents[run] == run ? ++found : parents[parents[run]];
    for (size_t i = 0; i < height * width; i++)
        regions[i] = parents[regions[i]];
    *count = found;
    txs_free(call, parents);
    return true;
}

texseg_status texseg_connected_regions(texseg_context *context, const uint16_t *labels,
                                       size_t height, size_t width, uint32_t *regions,
                                       size_t *count) {
    txs_call call;
    if (txs_begin(&call, context) && txs_check_shape(&call, height, width) &&
        TXS_REQUIRE(&call, labels && regions && count, "labels, regions or count is NULL"))
        txs_connected_components(&call, labels, height, width, true, regions, count);
    return txs_end(&call);
}
