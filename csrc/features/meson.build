sources += files('cell_filters.c', 'cells.c', 'channels.c', 'pyramid_level.c', 'tile_buffer.c')
