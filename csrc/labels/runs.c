/* Connected components of runs. Each run is united with those of its label that it touches in the
 * row above and in three rows of the slice before.
 *
 * Reference: He, Chao and Suzuki, A run-based two-scan labeling algorithm, 2008.
 * Cost: two passes over the labels, on all threads; then linear in runs, with 16 bytes each.
 */
#include "labels/runs.h"

#include "kernels/labels.h"
#include "labels/union_find.h"

typedef struct runs_job {
    const txs_labels_kernels *kernels;
    const txs_runs *found;
    size_t rows, rows_per_task;
    uint32_t *numbers;
} runs_job;

static runs_job new_job(txs_call *call, const txs_runs *found) {
    return (runs_job){TXS_KERNELS(call, labels), found, found->depth * found->height,
                      txs_rows_per_task(found->width), NULL};
}

static bool for_rows(txs_call *call, txs_task task, runs_job *job) {
    return txs_parallel(call, "regions", txs_ceil_div(job->rows, job->rows_per_task), task, job);
}

static void count_runs(void *argument, size_t index, size_t worker) {
    (void)worker;
    const runs_job *job = argument;
    size_t width = job->found->width;
    txs_span rows = txs_task_span(index, job->rows_per_task, job->rows);
    for (size_t y = rows.begin; y < rows.end; y++) {
        const uint16_t *row = job->found->labels + y * width;
        uint32_t count = row[0] != 0;
        for (size_t x = 1; x < width; x++)
            count += (uint32_t)((row[x] != row[x - 1]) & (row[x] != 0));
        job->found->row_starts[y + 1] = count;
    }
}

static void list_runs(void *argument, size_t index, size_t worker) {
    (void)worker;
    const runs_job *job = argument;
    size_t width = job->found->width;
    txs_span rows = txs_task_span(index, job->rows_per_task, job->rows);
    for (size_t y = rows.begin; y < rows.end; y++) {
        const uint16_t *row = job->found->labels + y * width;
        size_t next = job->found->row_starts[y], last = job->found->row_starts[y + 1];
        for (size_t x = 0, end; x < width && next < last; x = end) {
            end = job->kernels->run_end(row, x, width);
            job->found->runs[next] = (txs_label_run){(uint32_t)x, (uint32_t)end, row[x]};
            next += row[x] != 0;
        }
    }
}

static void join_rows(const txs_runs *found, size_t row, size_t earlier) {
    const txs_label_run *runs = found->runs;
    uint32_t overlap = found->sides_only; /* the least that joins two runs */
    size_t first = found->row_starts[earlier], last = found->row_starts[earlier + 1];
    for (size_t i = found->row_starts[row]; i < found->row_starts[row + 1]; i++) {
        while (first < last && runs[first].end < runs[i].begin + overlap)
            first++;
        for (size_t j = first; j < last && runs[j].begin + overlap <= runs[i].end; j++)
            if (runs[j].label == runs[i].label)
                txs_unite(found->regions, (uint32_t)i, (uint32_t)j);
    }
}

bool txs_find_runs(txs_call *call, txs_runs *found) {
    runs_job job = new_job(call, found);
    size_t *starts = found->row_starts = TXS_ZEROS(call, size_t, job.rows + 1);
    if (!for_rows(call, count_runs, &job))
        return false;
    for (size_t row = 0; row < job.rows; row++)
        starts[row + 1] += starts[row];
    size_t count = starts[job.rows];
    if (!TXS_REQUIRE(call, count < UINT32_MAX, "labels has too many runs: %zu", count))
        return false;
    found->runs = TXS_NEW(call, txs_label_run, count + 1);
    uint32_t *parents = found->regions = TXS_NEW(call, uint32_t, count + 1);
    if (!for_rows(call, list_runs, &job))
        return false;

    for (uint32_t i = 0; i < count; i++)
        parents[i] = i;
    for (size_t z = 0, row = 0, unreported = 0; z < found->depth; z++)
        for (size_t y = 0; y < found->height; y++, row++) {
            if (y)
                join_rows(found, row, row - 1);
            txs_span near = txs_span_around(y, !found->sides_only, found->height);
            for (size_t other = near.begin; z && other < near.end; other++)
                join_rows(found, row, (z - 1) * found->height + other);
            unreported += starts[row + 1] - starts[row];
            if (unreported > TXS_SAMPLES_PER_TASK) {
                unreported = 0;
                if (!txs_report(call, "regions", (double)row / (double)job.rows))
                    return false;
            }
        }
    uint32_t regions = 0;
    for (uint32_t i = 0; i < count; i++)
        parents[i] = parents[i] == i ? regions++ : parents[parents[i]];
    found->n_regions = regions;
    return true;
}

static void number_rows(void *argument, size_t index, size_t worker) {
    (void)worker;
    const runs_job *job = argument;
    const txs_runs *found = job->found;
    txs_span rows = txs_task_span(index, job->rows_per_task, job->rows);
    for (size_t y = rows.begin; y < rows.end; y++) {
        uint32_t *row = job->numbers + y * found->width;
        for (size_t x = 0; x < found->width; x++)
            row[x] = 0;
        for (size_t i = found->row_starts[y]; i < found->row_starts[y + 1]; i++) {
            uint32_t number = found->regions[i] + 1;
            for (size_t x = found->runs[i].begin, end = found->runs[i].end; x < end; x++)
                row[x] = number;
        }
    }
}

bool txs_number_regions(txs_call *call, const txs_runs *runs, uint32_t *numbers) {
    runs_job job = new_job(call, runs);
    job.numbers = numbers;
    return for_rows(call, number_rows, &job);
}
