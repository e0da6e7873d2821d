sources += files('file.c', 'metadata.c')
