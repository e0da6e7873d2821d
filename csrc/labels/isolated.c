/* A majority filter for isolated labels: one that none of its eight neighbours shares takes the
 * commonest among them. It works in place, on even bands of rows and then on odd ones, so that no
 * two threads touch neighbours.
 *
 * Reference: Spann's thesis (1985), section 3.5.3.3.
 * Cost: one step per run of labels.
 */
#include "labels/labels.h"

enum { BAND_ROWS = 32 }; /* of a task; the order of changes, and so the result, depends on it */

typedef struct isolated_job {
    const txs_labels_kernels *kernels;
    uint16_t *labels;
    size_t height, width, parity;
} isolated_job;

static void replace_if_isolated(const isolated_job *job, size_t y, size_t x) {
    txs_span rows = txs_span_around(y, 1, job->height), columns = txs_span_around(x, 1, job->width);
    uint16_t *own = job->labels + y * job->width + x, others[8];
    size_t count = 0, max_votes = 0;
    for (size_t i = rows.begin; i < rows.end; i++)
        for (size_t j = columns.begin; j < columns.end; j++) {
            const uint16_t *other = job->labels + i * job->width + j;
            if (other != own && *other == *own)
                return;
            if (other != own && *other)
                others[count++] = *other;
        }
    for (size_t i = 0; i < count; i++) {
        size_t votes = 0;
        for (size_t j = i; j < count; j++)
            votes += others[j] == others[i];
        if (votes > max_votes) {
            max_votes = votes;
            *own = others[i];
        }
    }
}

static void clean_band(void *argument, size_t index, size_t worker) {
    (void)worker;
    const isolated_job *job = argument;
    txs_span rows = txs_task_span(2 * index + job->parity, BAND_ROWS, job->height);
    for (size_t y = rows.begin; y < rows.end; y++) {
        const uint16_t *row = job->labels + y * job->width;
        for (size_t x = 0, end; x < job->width; x = end) {
            end = job->kernels->run_end(row, x, job->width);
            if (end == x + 1 && row[x])
                replace_if_isolated(job, y, x);
        }
    }
}

bool txs_remove_isolated(txs_call *call, uint16_t *labels, size_t height, size_t width) {
    isolated_job job = {TXS_KERNELS(call, labels), labels, height, width, 0};
    size_t bands = txs_ceil_div(height, BAND_ROWS);
    for (; job.parity < 2; job.parity++)
        txs_parallel(call, "isolated nodes", (bands + 1 - job.parity) / 2, clean_band, &job);
    return txs_ok(call);
}
