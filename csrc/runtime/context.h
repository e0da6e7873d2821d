/* What a context holds. Only the runtime looks inside. */
#ifndef TXS_RUNTIME_CONTEXT_H
#define TXS_RUNTIME_CONTEXT_H

#include "texseg.h"

struct texseg_context {
    texseg_allocator allocator;
    size_t threads;
    texseg_cpu_level cpu;
    texseg_progress progress;
    void *progress_user;
    int keeps_memory;
    struct txs_block *spare;        /* large blocks that calls have freed, smallest first */
    size_t spare_bytes, peak_bytes; /* of those, and of the large blocks in use at any one time */
    /* Of the call in progress: */
    size_t workers; /* 0 until txs_limit_workers fixes it; kept here, where no stage can write it */
    double share_done;
    char message[256];
};

#endif
