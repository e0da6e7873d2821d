sources += files(
  'borders.c',
  'confidence.c',
  'distances.c',
  'fusion.c',
  'narrow_band.c',
  'opinions.c',
  'probabilities.c',
  'reliability.c',
)
