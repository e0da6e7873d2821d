/* Areas and renumbering. Both work a run at a time, while the runs are long. Cost: linear. */
#include <stdlib.h>
#include <string.h>

#include "labels/labels.h"

enum { TASK_PIXELS = 1 << 17 }; /* enough to repay handing a task to a thread */

typedef struct label_job {
    const txs_labels_kernels *kernels;
    uint16_t *labels;
    size_t count;
    const void *table;
} label_job;

typedef struct area_job {
    const txs_labels_kernels *kernels;
    const uint16_t *labels;
    size_t count;
    txs_scratch areas;
} area_job;

static void count_part(void *argument, size_t index, size_t worker) {
    const area_job *job = argument;
    size_t *areas = txs_scratch_of(job->areas, worker);
    txs_span part = txs_task_span(index, TASK_PIXELS, job->count);
    size_t i = part.begin;
    for (size_t runs = 0, end; i < part.end && !txs_runs_are_short(runs++, i - part.begin);
         i = end) {
        end = job->kernels->run_end(job->labels, i, part.end);
        areas[job->labels[i]] += end - i;
    }
    for (; i < part.end; i++)
        areas[job->labels[i]]++;
}

bool txs_count_areas(txs_call *call, const uint16_t *labels, size_t count, size_t id_limit,
                     size_t *areas) {
    area_job job = {TXS_KERNELS(call, labels), labels, count,
                    txs_new_zeroed_scratch(call, id_limit, sizeof(size_t))};
    if (!txs_ok(call))
        return false;
    txs_parallel(call, "areas", txs_ceil_div(count, TASK_PIXELS), count_part, &job);
    memset(areas, 0, id_limit * sizeof *areas);
    for (size_t worker = 0; worker < txs_workers(call); worker++)
        for (size_t id = 0; id < id_limit; id++)
            areas[id] += ((const size_t *)txs_scratch_of(job.areas, worker))[id];
    txs_free(call, job.areas.memory);
    return txs_ok(call);
}

static void relabel_part(void *argument, size_t index, size_t worker) {
    (void)worker;
    const label_job *job = argument;
    const uint16_t *new_ids = job->table;
    txs_span part = txs_task_span(index, TASK_PIXELS, job->count);
    size_t i = part.begin;
    for (size_t runs = 0, end; i < part.end && !txs_runs_are_short(runs++, i - part.begin);
         i = end) {
        end = job->kernels->run_end(job->labels, i, part.end);
        if (new_ids[job->labels[i]] != job->labels[i])
            job->kernels->fill(job->labels + i, end - i, new_ids[job->labels[i]]);
    }
    for (; i < part.end; i++)
        job->labels[i] = new_ids[job->labels[i]];
}

bool txs_relabel(txs_call *call, uint16_t *labels, size_t count, const uint16_t *new_ids) {
    label_job job = {TXS_KERNELS(call, labels), labels, count, new_ids};
    return txs_parallel(call, "numbering", txs_ceil_div(count, TASK_PIXELS), relabel_part, &job);
}

static void clear_part(void *argument, size_t index, size_t worker) {
    (void)worker;
    const label_job *job = argument;
    txs_span part = txs_task_span(index, TASK_PIXELS, job->count);
    job->kernels->clear_invalid(job->labels + part.begin, (const uint8_t *)job->table + part.begin,
                                part.end - part.begin);
}

bool txs_clear_invalid(txs_call *call, const txs_source *source, uint16_t *labels) {
    label_job job = {TXS_KERNELS(call, labels), labels, source->height * source->width,
                     source->valid};
    size_t tasks = source->valid ? txs_ceil_div(job.count, TASK_PIXELS) : 0;
    return txs_parallel(call, "masking", tasks, clear_part, &job);
}

typedef struct class_area {
    size_t area, id;
} class_area;

static int larger_first(const void *left, const void *right) {
    const class_area *a = left, *b = right;
    if (a->area != b->area)
        return a->area > b->area ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

bool txs_number_by_area(txs_call *call, uint16_t *labels, size_t count, size_t id_limit,
                        uint16_t *new_ids, size_t *n_classes) {
    size_t mark = txs_mark(call), present = 0;
    size_t *areas = TXS_NEW(call, size_t, id_limit);
    class_area *classes = TXS_NEW(call, class_area, id_limit);
    if (!new_ids)
        new_ids = TXS_NEW(call, uint16_t, id_limit);
    if (!txs_count_areas(call, labels, count, id_limit, areas))
        return false;
    for (size_t id = 1; id < id_limit; id++)
        if (areas[id])
            classes[present++] = (class_area){areas[id], id};
    qsort(classes, present, sizeof *classes, larger_first);

    bool changed = false;
    memset(new_ids, 0, id_limit * sizeof *new_ids);
    for (size_t rank = 0; rank < present; rank++) {
        new_ids[classes[rank].id] = (uint16_t)(rank + 1);
        changed |= classes[rank].id != rank + 1;
    }
    if (changed)
        txs_relabel(call, labels, count, new_ids);
    *n_classes = present;
    txs_release(call, mark);
    return txs_ok(call);
}
