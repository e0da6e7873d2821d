sources += files(
  'components.c',
  'corrections.c',
  'isolated.c',
  'marks.c',
  'means.c',
  'numbering.c',
  'region_shapes.c',
  'region_table.c',
  'runs.c',
  'seeds.c',
  'sieve.c',
  'small_components.c',
)
