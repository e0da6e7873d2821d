/* Numbering the connected components of an image, by way of its runs. */
#include "labels/labels.h"
#include "labels/runs.h"

bool txs_connected_components(txs_call *call, const uint16_t *labels, size_t height, size_t width,
                              bool diagonal, uint32_t *regions, size_t *count) {
    size_t mark = txs_mark(call);
    txs_runs runs = {
        .labels = labels, .depth = 1, .height = height, .width = width, .sides_only = !diagonal};
    if (txs_find_runs(call, &runs) && txs_number_regions(call, &runs, regions))
        *count = runs.n_regions;
    txs_release(call, mark);
    return txs_ok(call);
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
