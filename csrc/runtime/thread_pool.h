#ifndef TXS_RUNTIME_THREAD_POOL_H
#define TXS_RUNTIME_THREAD_POOL_H

#include "runtime/call.h"

/* Joins the call's threads, if it started any. */
void txs_join_pool(txs_call *call);

#endif
