/* A call's status and memory. Its blocks form a list, so that any exit frees them all. */
#include "runtime/call.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "runtime/context.h"
#include "runtime/thread_pool.h"

/* Below this many samples, a thread costs more to start than it saves. */
enum { SAMPLES_PER_WORKER = 32768 };

/* A block of this size comes fresh from the system, which must clear each of its pages. */
enum { LARGE_BLOCK = 4 << 20 };

/* Sits just before the memory that it describes. */
typedef struct txs_block {
    struct txs_block *older, *newer;
    void *start;
    size_t number, bytes;
    bool kept;
} txs_block;

bool txs_begin(txs_call *call, texseg_context *context) {
    *call = (txs_call){.context = context, .status = TEXSEG_INVALID_ARGUMENT};
    if (!context)
        return false;
    context->message[0] = '\0';
    call->status = TEXSEG_OK;
    call->cpu = context->cpu;
    context->workers = 0;
    context->share_done = 0.0;
    return true;
}

texseg_status txs_end(txs_call *call) {
    txs_join_pool(call);
    while (call->newest)
        txs_free(call, call->newest + 1);
    return call->status;
}

txs_arena txs_detach_memory(txs_call *call) {
    txs_join_pool(call);
    txs_arena arena = {call->context->allocator, call->newest};
    call->newest = NULL;
    return arena;
}

void txs_free_arena(txs_arena arena) {
    for (txs_block *block = arena.newest, *older; block; block = older) {
        older = block->older;
        arena.allocator.release(arena.allocator.user, block->start);
    }
}

bool txs_fail(txs_call *call, texseg_status status, const char *format, ...) {
    if (txs_ok(call)) {
        call->status = status;
        va_list values;
        va_start(values, format);
        vsnprintf(call->context->message, sizeof call->context->message, format, values);
        va_end(values);
    }
    return false;
}

bool txs_read_settings(txs_call *call, const void *given, void *defaults, size_t size) {
    if (!given)
        return txs_ok(call);
    size_t given_size = *(const size_t *)given;
    if (!TXS_REQUIRE(call, given_size >= sizeof(size_t) && given_size <= size,
                     "settings.size is %zu but this library knows at most %zu bytes; start from "
                     "the defaults function",
                     given_size, size))
        return false;
    memcpy(defaults, given, given_size);
    return true;
}

void txs_write_defaults(void *given, size_t given_size, const void *defaults, size_t size) {
    if (given && given_size >= sizeof(size_t)) {
        memcpy(given, defaults, txs_min(given_size, size));
        *(size_t *)given = given_size;
    }
}

static void release_spares(texseg_context *context, size_t most_bytes) {
    for (txs_block *block; context->spare_bytes > most_bytes;) {
        context->spare = (block = context->spare)->older;
        context->spare_bytes -= block->bytes;
        context->allocator.release(context->allocator.user, block->start);
    }
}

void texseg_context_keep_memory(texseg_context *context, int keep) {
    if (context && !(context->keeps_memory = keep))
        release_spares(context, context->peak_bytes = 0);
}

void txs_set_repeating(txs_call *call, bool repeats) {
    if (!(call->repeats = repeats) && !call->context->keeps_memory)
        release_spares(call->context, 0);
}

/* Where the first spare block of at least so many bytes is linked. */
static txs_block **find_spare(texseg_context *context, size_t bytes) {
    txs_block **link = &context->spare;
    while (*link && (*link)->bytes < bytes)
        link = &(*link)->older;
    return link;
}

/* Takes a spare block that is at most a third too large. If there is none, it makes room for a new
 * one within the peak, and returns NULL. */
static txs_block *take_spare(txs_call *call, size_t bytes) {
    texseg_context *context = call->context;
    txs_block **link = find_spare(context, bytes), *block = *link;
    if (block && block->bytes - bytes <= bytes / 3) {
        *link = block->older;
        context->spare_bytes -= block->bytes;
        return block;
    }
    size_t needed = call->large_bytes + bytes;
    release_spares(context, context->peak_bytes - txs_min(context->peak_bytes, needed));
    return NULL;
}

static txs_block *new_block(txs_call *call, size_t bytes) {
    const texseg_allocator *allocator = &call->context->allocator;
    size_t overhead = sizeof(txs_block) + TXS_CACHE_LINE;
    char *start = NULL;
    if (bytes <= PTRDIFF_MAX - overhead)
        start = allocator->allocate(allocator->user, bytes + overhead);
    if (!start) {
        txs_fail(call, TEXSEG_OUT_OF_MEMORY, "could not allocate %zu bytes", bytes);
        return NULL;
    }
    void *memory = start + overhead - (uintptr_t)(start + overhead) % TXS_CACHE_LINE;
    txs_block *block = (txs_block *)memory - 1;
    *block = (txs_block){.start = start, .bytes = bytes};
    if (bytes >= LARGE_BLOCK)
        call->context->peak_bytes = txs_max(call->context->peak_bytes, call->large_bytes + bytes);
    return block;
}

void *txs_allocate(txs_call *call, size_t count, size_t size, bool zeroed) {
    if (!txs_ok(call))
        return NULL;
    size_t bytes = txs_product(count, size);
    txs_block *block = bytes >= LARGE_BLOCK ? take_spare(call, bytes) : NULL;
    if (!block && !(block = new_block(call, bytes)))
        return NULL;
    *block =
        (txs_block){call->newest, NULL, block->start, call->allocations++, block->bytes, false};
    call->large_bytes += bytes >= LARGE_BLOCK ? block->bytes : 0;
    void *memory = block + 1;
    if (call->newest)
        call->newest->newer = block;
    call->newest = block;
    return zeroed ? memset(memory, 0, bytes) : memory;
}

void txs_free(txs_call *call, void *memory) {
    if (!memory)
        return;
    txs_block *block = (txs_block *)memory - 1;
    if (block->older)
        block->older->newer = block->newer;
    *(block->newer ? &block->newer->older : &call->newest) = block->older;
    texseg_context *context = call->context;
    call->large_bytes -= block->bytes >= LARGE_BLOCK ? block->bytes : 0;
    if ((context->keeps_memory || call->repeats) && block->bytes >= LARGE_BLOCK) {
        txs_block **link = find_spare(context, block->bytes);
        block->older = *link;
        *link = block;
        context->spare_bytes += block->bytes;
    } else
        context->allocator.release(context->allocator.user, block->start);
}

void txs_release(txs_call *call, size_t mark) {
    for (txs_block *block = call->newest, *older; block && block->number >= mark; block = older) {
        older = block->older;
        if (!block->kept)
            txs_free(call, block + 1);
    }
}

void *txs_keep(void *memory) {
    if (memory)
        ((txs_block *)memory)[-1].kept = true;
    return memory;
}

texseg_allocator txs_allocator(const txs_call *call) {
    return call->context->allocator;
}

txs_scratch txs_new_scratch(txs_call *call, size_t count, size_t size) {
    size_t lines = txs_ceil_div(txs_product(count, size), TXS_CACHE_LINE);
    char *memory = txs_allocate(call, txs_product(lines, txs_workers(call)), TXS_CACHE_LINE, false);
    return (txs_scratch){memory, lines * TXS_CACHE_LINE};
}

txs_scratch txs_new_zeroed_scratch(txs_call *call, size_t count, size_t size) {
    txs_scratch scratch = txs_new_scratch(call, count, size);
    if (scratch.memory)
        memset(scratch.memory, 0, scratch.stride * txs_workers(call));
    return scratch;
}

void txs_limit_workers(txs_call *call, size_t samples) {
    texseg_context *context = call->context;
    if (!context->workers)
        context->workers = txs_min(context->threads, txs_max(samples / SAMPLES_PER_WORKER, 1));
}

size_t txs_workers(txs_call *call) {
    txs_limit_workers(call, SIZE_MAX);
    return call->context->workers;
}

bool txs_report(txs_call *call, const char *stage, double done) {
    texseg_context *context = call->context;
    double share = call->progress.begin + done * (call->progress.end - call->progress.begin);
    if (share > context->share_done)
        context->share_done = share;
    if (txs_ok(call) && context->progress && context->progress(context->progress_user, stage, done))
        txs_fail(call, TEXSEG_CANCELLED, "cancelled during %s", stage);
    return txs_ok(call);
}

bool txs_report_end(txs_call *call) {
    call->progress = (txs_progress){1.0, 1.0};
    return txs_report(call, "finishing", 1.0);
}
