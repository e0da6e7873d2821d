/* Reads seeds a run of equal ids at a time, since most of them are 0.
 * Cost: one pass over the seeds for each function. */
#include "labels/seeds.h"

#include <string.h>

#include "labels/labels.h"

bool txs_list_seed_ids(txs_call *call, const txs_source *sources, const uint16_t *const *seeds,
                       size_t count, txs_seed_ids *ids) {
    enum { UNUSED, MASKED, USED };
    uint16_t *labels = TXS_ZEROS(call, uint16_t, UINT16_MAX + 1);
    *ids = (txs_seed_ids){.labels = labels};
    for (size_t i = 0; i < count && txs_report(call, "seeds", (double)i / (double)count); i++)
        for (size_t y = 0; seeds[i] && y < sources[i].height; y++) {
            const uint16_t *row = seeds[i] + y * sources[i].width;
            for (txs_span run = {0, 0};
                 txs_next_seed_run(TXS_KERNELS(call, labels), row, sources[i].width, &run);)
                if (labels[row[run.begin]] != USED)
                    labels[row[run.begin]] =
                        txs_count_valid_in(&sources[i], y, run) ? USED : MASKED;
        }
    for (size_t id = 1; id <= UINT16_MAX && txs_ok(call); id++)
        if (labels[id] != UNUSED &&
            TXS_REQUIRE(call, labels[id] == USED, "seeds of class %zu are all on masked pixels",
                        id) &&
            TXS_REQUIRE(call, ids->count < TEXSEG_MAX_CLASSES,
                        "seeds holds more than %d different ids", TEXSEG_MAX_CLASSES)) {
            labels[id] = (uint16_t)++ids->count;
            ids->ids[ids->count] = (uint16_t)id;
        }
    return TXS_REQUIRE(call, ids->count, "seeds marks no pixel: it is 0 everywhere");
}

uint16_t txs_find_unknown_seed(const txs_call *call, const txs_source *source,
                               const uint16_t *seeds, const uint16_t *known, size_t count) {
    uint8_t is_known[(UINT16_MAX + 1) / 8] = {0}; /* a bit for each id */
    for (size_t k = 0; k < count; k++)
        is_known[known[k] / 8] |= (uint8_t)(1 << known[k] % 8);
    size_t pixels = source->height * source->width;
    for (txs_span run = {0, 0};
         txs_next_seed_run(TXS_KERNELS(call, labels), seeds, pixels, &run);) {
        uint16_t id = seeds[run.begin];
        if (!(is_known[id / 8] >> id % 8 & 1))
            return id;
    }
    return 0;
}

/* The majority vote of Boyer and Moore, which finds a majority if there is one. */
static void vote(uint16_t label, size_t count, uint16_t *leader, size_t *lead) {
    if (label == *leader) {
        *lead += count;
    } else if (count > *lead) {
        *leader = label;
        *lead = count - *lead;
    } else {
        *lead -= count;
    }
}

bool txs_label_seeded_cells(txs_call *call, const txs_source *source, size_t side,
                            const uint16_t *seeds, const txs_seed_ids *ids,
                            txs_seed_labels *seed_labels) {
    size_t width = txs_ceil_div(source->width, side);
    size_t count = txs_ceil_div(source->height, side) * width;
    *seed_labels = (txs_seed_labels){.cells = TXS_ZEROS(call, uint16_t, count)};
    size_t *leads = TXS_NEW(call, size_t, width);
    if (!txs_ok(call))
        return false;
    for (size_t y = 0; y < source->height; y++) {
        const uint16_t *row = seeds + y * source->width;
        if (y % side == 0)
            memset(leads, 0, width * sizeof *leads);
        for (txs_span run = {0, 0};
             txs_next_seed_run(TXS_KERNELS(call, labels), row, source->width, &run);)
            for (size_t x = run.begin / side; x * side < run.end; x++) {
                txs_span part = {txs_max(run.begin, x * side), txs_min(run.end, (x + 1) * side)};
                size_t votes = txs_count_valid_in(source, y, part), cell = y / side * width + x;
                uint16_t label = ids->labels[row[run.begin]];
                vote(label, votes, &seed_labels->cells[cell], &leads[x]);
                seed_labels->outnumbered[label] =
                    votes ? cell + 1 : seed_labels->outnumbered[label];
            }
    }
    for (size_t cell = 0; cell < count; cell++) {
        seed_labels->outnumbered[seed_labels->cells[cell]] = 0;
        seed_labels->marked += seed_labels->cells[cell] != 0;
    }
    txs_free(call, leads);
    return true;
}

void txs_impose_seeds(const txs_call *call, const txs_source *source, const uint16_t *seeds,
                      const uint16_t *label_of_id, uint16_t *labels, float *confidence) {
    const txs_labels_kernels *kernels = TXS_KERNELS(call, labels);
    const uint8_t *valid = source->valid;
    for (txs_span run = {0, 0};
         txs_next_seed_run(kernels, seeds, source->height * source->width, &run);) {
        uint16_t id = seeds[run.begin];
        kernels->fill(labels + run.begin, run.end - run.begin, label_of_id ? label_of_id[id] : id);
        if (valid)
            kernels->clear_invalid(labels + run.begin, valid + run.begin, run.end - run.begin);
        for (size_t i = run.begin; confidence && i < run.end; i++)
            confidence[i] = labels[i] ? 1.0f : 0.0f;
    }
}
