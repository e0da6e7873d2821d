sources += files('file.c')
