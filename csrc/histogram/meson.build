sources += files(
  'background.c',
  'classify.c',
  'counting.c',
  'energy.c',
  'filters.c',
  'grid.c',
  'localize.c',
  'merge.c',
  'responses.c',
  'seeds.c',
  'segment.c',
  'sliding.c',
  'templates.c',
  'tones.c',
)
kernel_sources += files('../kernels/histogram.c')
