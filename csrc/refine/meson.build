sources += files(
  'borders.c',
  'confidence.c',
  'depth_smoothing.c',
  'distances.c',
  'fusion.c',
  'narrow_band.c',
  'opinions.c',
  'probabilities.c',
  'reliability.c',
)
