sources += files(
  'components.c',
  'isolated.c',
  'means.c',
  'numbering.c',
  'seeds.c',
  'sieve.c',
  'small_components.c',
)
