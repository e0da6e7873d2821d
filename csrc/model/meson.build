sources += files('file.c', 'metadata.c', 'sections.c', 'stream.c')
