/* The few thread primitives that the thread pool needs, on Win32 and on POSIX. */
#ifndef TXS_RUNTIME_THREADS_H
#define TXS_RUNTIME_THREADS_H

#include <stdbool.h>

#ifdef _WIN32
#include <process.h>
#include <windows.h>

typedef HANDLE txs_thread;
typedef struct txs_monitor {
    SRWLOCK lock;
    CONDITION_VARIABLE changed;
} txs_monitor;
#define TXS_THREAD_RESULT unsigned __stdcall
#define txs_thread_start(thread, run, argument)                                                    \
    ((*(thread) = (HANDLE)_beginthreadex(NULL, 0, run, argument, 0, NULL)) != NULL)
#define txs_thread_join(thread) (WaitForSingleObject(thread, INFINITE), CloseHandle(thread))
#define txs_thread_yield() SwitchToThread()
#define txs_monitor_lock(m) AcquireSRWLockExclusive(&(m)->lock)
#define txs_monitor_unlock(m) ReleaseSRWLockExclusive(&(m)->lock)
#define txs_monitor_wait(m) SleepConditionVariableSRW(&(m)->changed, &(m)->lock, INFINITE, 0)
#define txs_monitor_wake_all(m) WakeAllConditionVariable(&(m)->changed)
#define txs_monitor_destroy(m) ((void)(m))

static inline bool txs_monitor_create(txs_monitor *monitor) {
    InitializeSRWLock(&monitor->lock);
    InitializeConditionVariable(&monitor->changed);
    return true;
}

#else
#include <pthread.h>
#include <sched.h>

typedef pthread_t txs_thread;
typedef struct txs_monitor {
    pthread_mutex_t lock;
    pthread_cond_t changed;
} txs_monitor;
#define TXS_THREAD_RESULT void *
#define txs_thread_start(thread, run, argument) (pthread_create(thread, NULL, run, argument) == 0)
#define txs_thread_join(thread) pthread_join(thread, NULL)
#define txs_thread_yield() sched_yield()
#define txs_monitor_lock(m) pthread_mutex_lock(&(m)->lock)
#define txs_monitor_unlock(m) pthread_mutex_unlock(&(m)->lock)
#define txs_monitor_wait(m) pthread_cond_wait(&(m)->changed, &(m)->lock)
#define txs_monitor_wake_all(m) pthread_cond_broadcast(&(m)->changed)
#define txs_monitor_destroy(m)                                                                     \
    (pthread_cond_destroy(&(m)->changed), pthread_mutex_destroy(&(m)->lock))

static inline bool txs_monitor_create(txs_monitor *monitor) {
    if (pthread_mutex_init(&monitor->lock, NULL) != 0)
        return false;
    if (pthread_cond_init(&monitor->changed, NULL) == 0)
        return true;
    pthread_mutex_destroy(&monitor->lock);
    return false;
}
#endif

#endif
