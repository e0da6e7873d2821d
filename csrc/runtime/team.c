/* One team of threads per call, started by the first loop that can use it and joined at the end.
 * Nothing outlives the call, so fork() is safe.
 *
 * The caller opens a loop and works on it too. Helpers enter while it is open and draw task indices
 * from one counter. The caller waits only for helpers that entered, so one that is slow to wake, or
 * could not be started, delays nothing. Waiting threads poll briefly before they sleep.
 */
#include "runtime/team.h"

#include <stdatomic.h>

#include "runtime/threads.h"

enum { POLLS_BEFORE_SLEEP = 1000 };

typedef struct loop {
    txs_task task;
    void *job;
    size_t count;
    atomic_size_t next;
} loop;

typedef struct txs_team {
    txs_monitor monitor; /* guards changes to the next four fields */
    loop *open;
    bool ending;
    atomic_size_t notices; /* rises when a loop opens or the team ends */
    atomic_size_t inside;  /* helpers in the loop */
    atomic_size_t named;   /* worker indices handed out */
    size_t started;
    txs_thread threads[];
} txs_team;

/* Returns holding the lock, once (*counter == value) is `equal`. */
static void await(txs_team *team, atomic_size_t *counter, size_t value, bool equal) {
    for (int i = 0; i < POLLS_BEFORE_SLEEP && (atomic_load(counter) == value) != equal; i++)
        txs_thread_yield();
    txs_monitor_lock(&team->monitor);
    while ((atomic_load(counter) == value) != equal)
        txs_monitor_wait(&team->monitor);
}

static TXS_THREAD_RESULT help(void *argument) {
    txs_team *team = argument;
    size_t worker = atomic_fetch_add(&team->named, 1) + 1, seen = 0;
    for (bool ending = false; !ending;) {
        await(team, &team->notices, seen, false);
        seen = atomic_load(&team->notices);
        ending = team->ending;
        loop *work = team->open;
        if (work) {
            atomic_fetch_add(&team->inside, 1);
            txs_monitor_unlock(&team->monitor);
            for (size_t index; (index = atomic_fetch_add(&work->next, 1)) < work->count;)
                work->task(work->job, index, worker);
            txs_monitor_lock(&team->monitor);
            if (atomic_fetch_sub(&team->inside, 1) == 1)
                txs_monitor_wake_all(&team->monitor);
        }
        txs_monitor_unlock(&team->monitor);
    }
    return 0;
}

static void announce(txs_team *team, loop *work, bool ending) {
    txs_monitor_lock(&team->monitor);
    team->open = work;
    team->ending = ending;
    atomic_fetch_add(&team->notices, 1);
    txs_monitor_wake_all(&team->monitor);
    txs_monitor_unlock(&team->monitor);
}

/* The team, with up to `helpers` threads running, or NULL if there can be none. */
static txs_team *gather(txs_call *call, size_t helpers) {
    if (!call->team) {
        size_t bytes = sizeof(txs_team) + txs_workers(call) * sizeof(txs_thread);
        txs_team *team = txs_keep(txs_allocate(call, 1, bytes, true));
        if (!team || !txs_monitor_create(&team->monitor))
            return NULL;
        call->team = team;
    }
    txs_team *team = call->team;
    while (team->started < helpers && txs_thread_start(&team->threads[team->started], help, team))
        team->started++;
    return team;
}

bool txs_parallel(txs_call *call, const char *stage, size_t count, txs_task task, void *job) {
    if (!txs_ok(call))
        return false;
    loop work = {task, job, count, 0};
    size_t workers = txs_min(txs_workers(call), count);
    txs_team *team = workers > 1 ? gather(call, workers - 1) : NULL;
    if (team)
        announce(team, &work, false);
    for (size_t index; txs_ok(call) && (index = atomic_fetch_add(&work.next, 1)) < count;) {
        task(job, index, 0);
        txs_report(call, stage, (double)(index + 1) / (double)count);
    }
    if (team) {
        atomic_store(&work.next, count); /* after a cancel, helpers draw no more */
        await(team, &team->inside, 0, true);
        team->open = NULL;
        txs_monitor_unlock(&team->monitor);
    }
    return txs_ok(call);
}

void txs_disband_team(txs_call *call) {
    txs_team *team = call->team;
    if (!team)
        return;
    announce(team, NULL, true);
    for (size_t i = 0; i < team->started; i++)
        txs_thread_join(team->threads[i]);
    txs_monitor_destroy(&team->monitor);
    call->team = NULL;
}
