sources += files(
  'cell_filters.c',
  'cells.c',
  'channels.c',
  'context.c',
  'features.c',
  'grid.c',
  'illumination.c',
  'names.c',
  'pyramid_level.c',
  'tile_buffer.c',
)
