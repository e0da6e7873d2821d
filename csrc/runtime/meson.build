sources += files('call.c', 'context.c', 'elementary.c', 'select.c', 'thread_pool.c')
