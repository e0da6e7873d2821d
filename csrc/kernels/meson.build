kernel_sources += files(
  'dense.c',
  'filter.c',
  'histogram.c',
  'labels.c',
  'narrow_band.c',
  'pixels.c',
  'points.c',
  'texture_features.c',
)
