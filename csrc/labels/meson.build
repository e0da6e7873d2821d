sources += files(
  'components.c',
  'corrections.c',
  'isolated.c',
  'marks.c',
  'means.c',
  'numbering.c',
  'seeds.c',
  'sieve.c',
  'small_components.c',
)
