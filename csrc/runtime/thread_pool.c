/* One thread pool for each call, started by the first loop that can use it and joined at the end.
 * Nothing outlives the call, so fork() is safe.
 *
 * The caller opens a loop and works on it too. The pool's threads enter while it is open and draw
 * task indices from one counter. The caller waits only for threads that entered, so one that is
 * slow to wake, or could not be started, delays nothing. Waiting threads poll briefly before they
 * sleep.
 */
#include "runtime/thread_pool.h"

#include <stdatomic.h>

#include "runtime/threads.h"

enum { POLLS_BEFORE_SLEEP = 1000 }; /* loops often follow sooner than a thread can wake */

typedef struct loop {
    txs_task task;
    void *job;
    size_t count;
    atomic_size_t next;
} loop;

typedef struct txs_thread_pool {
    txs_monitor monitor; /* guards changes to the next four fields */
    loop *open;
    bool ending;
    atomic_size_t notices; /* rises when a loop opens or the pool ends */
    atomic_size_t inside;  /* threads in the loop */
    atomic_size_t named;   /* worker indices handed out */
    size_t started;
    txs_thread threads[];
} txs_thread_pool;

/* Returns holding the lock, once (*counter == value) is `equal`. */
static void await(txs_thread_pool *pool, atomic_size_t *counter, size_t value, bool equal) {
    for (int i = 0; i < POLLS_BEFORE_SLEEP && (atomic_load(counter) == value) != equal; i++)
        txs_thread_yield();
    txs_monitor_lock(&pool->monitor);
    while ((atomic_load(counter) == value) != equal)
        txs_monitor_wait(&pool->monitor);
}

static TXS_THREAD_RESULT run_worker(void *argument) {
    txs_thread_pool *pool = argument;
    size_t worker = atomic_fetch_add(&pool->named, 1) + 1, seen = 0;
    for (bool ending = false; !ending;) {
        await(pool, &pool->notices, seen, false);
        seen = atomic_load(&pool->notices);
        ending = pool->ending;
        loop *work = pool->open;
        if (work) {
            atomic_fetch_add(&pool->inside, 1);
            txs_monitor_unlock(&pool->monitor);
            for (size_t index; (index = atomic_fetch_add(&work->next, 1)) < work->count;)
                work->task(work->job, index, worker);
            txs_monitor_lock(&pool->monitor);
            if (atomic_fetch_sub(&pool->inside, 1) == 1)
                txs_monitor_wake_all(&pool->monitor);
        }
        txs_monitor_unlock(&pool->monitor);
    }
    return 0;
}

static void announce(txs_thread_pool *pool, loop *work, bool ending) {
    txs_monitor_lock(&pool->monitor);
    pool->open = work;
    pool->ending = ending;
    atomic_fetch_add(&pool->notices, 1);
    txs_monitor_wake_all(&pool->monitor);
    txs_monitor_unlock(&pool->monitor);
}

/* The pool, with up to `n_threads` running, or NULL if there can be none. */
static txs_thread_pool *start_pool(txs_call *call, size_t n_threads) {
    if (!call->pool) {
        size_t bytes = sizeof(txs_thread_pool) + txs_workers(call) * sizeof(txs_thread);
        txs_thread_pool *pool = txs_keep(txs_allocate(call, 1, bytes, true));
        if (!pool || !txs_monitor_create(&pool->monitor))
            return NULL;
        call->pool = pool;
    }
    txs_thread_pool *pool = call->pool;
    while (pool->started < n_threads &&
           txs_thread_start(&pool->threads[pool->started], run_worker, pool))
        pool->started++;
    return pool;
}

bool txs_parallel(txs_call *call, const char *stage, size_t count, txs_task task, void *job) {
    if (!txs_ok(call))
        return false;
    loop work = {task, job, count, 0};
    size_t workers = txs_min(txs_workers(call), count);
    txs_thread_pool *pool = workers > 1 ? start_pool(call, workers - 1) : NULL;
    if (pool)
        announce(pool, &work, false);
    for (size_t index; txs_ok(call) && (index = atomic_fetch_add(&work.next, 1)) < count;) {
        task(job, index, 0);
        txs_report(call, stage, (double)(index + 1) / (double)count);
    }
    if (pool) {
        atomic_store(&work.next, count); /* after a cancel, threads draw no more */
        await(pool, &pool->inside, 0, true);
        pool->open = NULL;
        txs_monitor_unlock(&pool->monitor);
    }
    return txs_ok(call);
}

void txs_join_pool(txs_call *call) {
    txs_thread_pool *pool = call->pool;
    if (!pool)
        return;
    announce(pool, NULL, true);
    for (size_t i = 0; i < pool->started; i++)
        txs_thread_join(pool->threads[i]);
    txs_monitor_destroy(&pool->monitor);
    call->pool = NULL;
}
