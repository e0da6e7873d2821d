/* One public call: its status, its memory and its threads.
 *
 *     txs_call call;
 *     if (txs_begin(&call, context))
 *         work(&call, ...);
 *     return txs_end(&call);
 *
 * The first failure sticks: from then on allocations return NULL and parallel loops do nothing. So
 * a function may allocate several buffers, test `txs_ok` once, and return false with no clean-up.
 * Only the calling thread may use these functions. Tasks neither allocate nor fail.
 */
#ifndef TXS_RUNTIME_CALL_H
#define TXS_RUNTIME_CALL_H

#include <stdbool.h>

#include "texseg.h"

/* An interval of a call's progress, which runs from 0 to 1. */
typedef struct txs_progress {
    double begin, end;
} txs_progress;

typedef struct txs_call {
    texseg_context *context;
    texseg_status status;
    texseg_cpu_level cpu;
    txs_progress progress; /* what the stage at work spans */
    struct txs_block *newest;
    size_t allocations, large_bytes; /* so far, and in use */
    bool repeats;                    /* see txs_set_repeating */
    struct txs_thread_pool *pool;
} txs_call;

bool txs_begin(txs_call *call, texseg_context *context);
/* Joins the threads, frees all memory and returns the status. */
texseg_status txs_end(txs_call *call);

static inline bool txs_ok(const txs_call *call) {
    return call->status == TEXSEG_OK;
}

/* Records a failure with a printf-style message, unless one is recorded already. Returns false. */
bool txs_fail(txs_call *call, texseg_status status, const char *format, ...);
/* True if the call has not failed and `condition` holds; else fails with TEXSEG_INVALID_ARGUMENT.
 */
#define TXS_REQUIRE(call, condition, ...)                                                          \
    (txs_ok(call) && ((condition) || txs_fail(call, TEXSEG_INVALID_ARGUMENT, __VA_ARGS__)))

/* Lays the caller's settings, which begin with their size, over `defaults`. They may be NULL. */
bool txs_read_settings(txs_call *call, const void *given, void *defaults, size_t size);
/* Copies as much of `defaults` as the caller's struct of `given_size` bytes holds. */
void txs_write_defaults(void *given, size_t given_size, const void *defaults, size_t size);

/* ---- Memory: aligned to a cache line, and freed by txs_end at the latest ---- */

enum { TXS_CACHE_LINE = 64 };

void *txs_allocate(txs_call *call, size_t count, size_t size, bool zeroed);
#define TXS_NEW(call, type, count) ((type *)txs_allocate(call, count, sizeof(type), false))
#define TXS_ZEROS(call, type, count) ((type *)txs_allocate(call, count, sizeof(type), true))
void txs_free(txs_call *call, void *memory);
/* txs_release frees everything allocated since the mark was taken. */
static inline size_t txs_mark(const txs_call *call) {
    return call->allocations;
}
void txs_release(txs_call *call, size_t mark);
/* Exempts memory from txs_release, and returns it. */
void *txs_keep(void *memory);
/* While it is set, large blocks are used again, as after texseg_context_keep_memory. It is for a
 * loop whose turns are alike, and must be cleared after it. */
void txs_set_repeating(txs_call *call, bool repeats);
/* For what must outlive the call. */
texseg_allocator txs_allocator(const txs_call *call);

/* Memory that outlives its call, as that of a feature set does. */
typedef struct txs_arena {
    texseg_allocator allocator;
    struct txs_block *newest;
} txs_arena;
/* Takes over all that the call has allocated and not freed. Only txs_end may follow. */
txs_arena txs_detach_memory(txs_call *call);
void txs_free_arena(txs_arena arena);

/* A buffer for each worker, on cache lines of its own. */
typedef struct txs_scratch {
    char *memory;
    size_t stride;
} txs_scratch;
txs_scratch txs_new_scratch(txs_call *call, size_t count, size_t size);
txs_scratch txs_new_zeroed_scratch(txs_call *call, size_t count, size_t size);
static inline void *txs_scratch_of(txs_scratch scratch, size_t worker) {
    return scratch.memory + worker * scratch.stride;
}

/* ---- Threads and progress ---- */

/* Runs task(job, index, worker) for each index below `count`, in any order. Returns txs_ok.
 * Split work by the data, never by the worker count, and keep tasks under about 50 ms. */
typedef void (*txs_task)(void *job, size_t index, size_t worker);
bool txs_parallel(txs_call *call, const char *stage, size_t count, txs_task task, void *job);
/* Fixes the call's number of workers at what a job of this many samples repays. Only the first use
 * counts, since the threads and all scratch are sized by that number. */
void txs_limit_workers(txs_call *call, size_t samples);
/* Worker indices stay below this. If nothing has fixed it yet, it becomes the context's threads. */
size_t txs_workers(txs_call *call);
/* Reports progress from a long serial loop. False if the call is cancelled or has failed. */
bool txs_report(txs_call *call, const char *stage, double done);

/* Makes the reports that follow span `from` to `to` of `whole`, as shares of it. An entry point
 * divides TXS_WHOLE_CALL among its stages, and a stage may divide the `progress` that it is given.
 */
static inline void txs_set_progress(txs_call *call, txs_progress whole, double from, double to) {
    double length = whole.end - whole.begin;
    call->progress = (txs_progress){whole.begin + from * length, whole.begin + to * length};
}
/* It stops short of 1, which only txs_report_end reports. */
#define TXS_WHOLE_CALL ((txs_progress){0.0, 0.999})
/* The last report. It too may cancel, so it comes before any result is handed over. */
bool txs_report_end(txs_call *call);

/* ---- Sizes ---- */

static inline size_t txs_min(size_t a, size_t b) {
    return a < b ? a : b;
}
static inline size_t txs_max(size_t a, size_t b) {
    return a > b ? a : b;
}
static inline size_t txs_ceil_div(size_t a, size_t b) {
    return a / b + (a % b != 0);
}
static inline size_t txs_round_up(size_t a, size_t multiple) {
    return txs_ceil_div(a, multiple) * multiple;
}
/* Saturates, so that an allocation of an overflowed size fails. */
static inline size_t txs_product(size_t a, size_t b) {
    return b && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}

/* The part of 0..total that task `index` takes when each takes `size`. */
typedef struct txs_span {
    size_t begin, end;
} txs_span;
static inline txs_span txs_task_span(size_t index, size_t size, size_t total) {
    return (txs_span){index * size, txs_min((index + 1) * size, total)};
}
/* The indices within `reach` of `index`, among 0..total. */
static inline txs_span txs_span_around(size_t index, size_t reach, size_t total) {
    return (txs_span){index - txs_min(index, reach), txs_min(index + reach + 1, total)};
}
enum { TXS_SAMPLES_PER_TASK = 65536 }; /* of a light loop: enough to repay handing it to a thread */
/* How many rows of `samples` values make a task of a light loop. */
static inline size_t txs_rows_per_task(size_t samples) {
    return txs_ceil_div(TXS_SAMPLES_PER_TASK, txs_max(samples, 1));
}

#endif
