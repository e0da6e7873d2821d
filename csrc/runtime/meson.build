sources += files('call.c', 'context.c', 'elementary.c', 'select.c', 'team.c')
