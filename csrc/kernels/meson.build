kernel_sources += files(
  'dense.c',
  'depth.c',
  'filter.c',
  'fusion.c',
  'histogram.c',
  'labels.c',
  'narrow_band.c',
  'perceptron.c',
  'pixels.c',
  'planes.c',
  'points.c',
  'texture_features.c',
)
