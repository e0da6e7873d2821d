/* The sieve, which enforces `min_size`. In each round a small region joins its largest neighbour,
 * if that one is larger or must stay. Of two small neighbours at least one goes, so few rounds are
 * needed.
 *
 * Cost: linear in the pixels for each round.
 */
#include "labels/sieve.h"

#include "labels/runs.h"
#include "labels/union_find.h"

typedef struct region {
    size_t area;
    uint16_t label;
    bool stays;
} region;

typedef struct sieve_job {
    uint16_t *labels;
    size_t depth, height, width, pixels, count;
    bool diagonal;
    uint32_t *numbers; /* the region of each pixel */
    uint32_t *parents; /* the neighbour that each region joins, or itself */
    region *regions;
} sieve_job;

static bool mark_lasting_regions(txs_call *call, const sieve_job *job, uint64_t min_size,
                                 const uint16_t *seeds, bool keep_classes) {
    uint32_t *largest = keep_classes ? TXS_ZEROS(call, uint32_t, UINT16_MAX + 1) : NULL;
    if (!txs_ok(call))
        return false;
    region *regions = job->regions;
    for (size_t i = 0; i < job->pixels; i++) {
        region *at = &regions[job->numbers[i]];
        at->area++;
        at->label = job->labels[i];
        at->stays |= seeds && seeds[i];
    }
    regions[0] = (region){.stays = true};
    for (uint32_t k = 1; k <= job->count; k++) {
        regions[k].stays |= regions[k].area >= min_size;
        if (largest && regions[k].area > regions[largest[regions[k].label]].area)
            largest[regions[k].label] = k;
    }
    for (size_t k = 1; largest && k <= job->count; k++)
        regions[k].stays |= largest[regions[k].label] == k;
    return true;
}

/* A strict order, so that no chain of joins is a loop. */
static bool outranks(const region *regions, uint32_t a, uint32_t b) {
    if (regions[a].stays != regions[b].stays)
        return regions[a].stays;
    return regions[a].area != regions[b].area ? regions[a].area > regions[b].area : a < b;
}

/* Notes that two regions touch: the lower may join the upper. */
static inline void add_contact(const sieve_job *job, uint32_t a, uint32_t b) {
    if (a == b || !a || !b)
        return;
    uint32_t upper = outranks(job->regions, a, b) ? a : b, lower = a + b - upper;
    if (!job->regions[lower].stays && outranks(job->regions, upper, job->parents[lower]))
        job->parents[lower] = upper;
}

/* Between two rows that lie side by side. */
static void add_contacts(const sieve_job *job, const uint32_t *row, const uint32_t *other) {
    add_contact(job, row[0], other[0]);
    for (size_t x = 1; x < job->width; x++) {
        if (row[x] == row[x - 1] && other[x] == other[x - 1])
            continue;
        add_contact(job, row[x], other[x]);
        if (job->diagonal) {
            add_contact(job, row[x - 1], other[x]);
            add_contact(job, row[x], other[x - 1]);
        }
    }
}

/* Returns whether any region joined another. */
static bool join_regions(const sieve_job *job, float *confidence) {
    const region *regions = job->regions;
    for (uint32_t k = 0; k <= job->count; k++)
        job->parents[k] = k;
    size_t width = job->width;
    for (size_t z = 0; z < job->depth; z++)
        for (size_t y = 0; y < job->height; y++) {
            const uint32_t *row = job->numbers + (z * job->height + y) * width;
            for (size_t x = 1; x < width; x++)
                add_contact(job, row[x - 1], row[x]);
            if (y + 1 < job->height)
                add_contacts(job, row, row + width);
            txs_span ys = txs_span_around(y, job->diagonal, job->height);
            for (size_t other = ys.begin; z + 1 < job->depth && other < ys.end; other++)
                add_contacts(job, row, job->numbers + ((z + 1) * job->height + other) * width);
        }
    bool any = false;
    for (uint32_t k = 1; k <= job->count; k++) {
        job->parents[k] = txs_find_root(job->parents, k);
        any |= job->parents[k] != k;
    }
    for (size_t i = 0; any && i < job->pixels; i++) {
        uint16_t label = regions[job->parents[job->numbers[i]]].label;
        if (confidence && job->labels[i] != label)
            confidence[i] = 0.0f;
        job->labels[i] = label;
    }
    return any;
}

bool txs_sieve(txs_call *call, uint16_t *labels, const size_t shape[3], uint64_t min_size,
               const uint16_t *seeds, bool keep_classes, bool diagonal, float *confidence) {
    for (bool joined = min_size > 1; joined && txs_report(call, "small regions", 0.0);) {
        size_t mark = txs_mark(call);
        sieve_job job = {labels,
                         shape[0],
                         shape[1],
                         shape[2],
                         shape[0] * shape[1] * shape[2],
                         .diagonal = diagonal};
        job.numbers = TXS_NEW(call, uint32_t, job.pixels);
        txs_runs runs = {labels, shape[0], shape[1], shape[2], .sides_only = !diagonal};
        if (txs_ok(call) && txs_find_runs(call, &runs) &&
            txs_number_regions(call, &runs, job.numbers)) {
            job.count = runs.n_regions;
            job.regions = TXS_ZEROS(call, region, job.count + 1);
            job.parents = TXS_NEW(call, uint32_t, job.count + 1);
        }
        joined = mark_lasting_regions(call, &job, min_size, seeds, keep_classes) &&
                 join_regions(&job, confidence);
        txs_release(call, mark);
    }
    return txs_ok(call);
}
