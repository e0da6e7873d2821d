sources += files('weights.c')
