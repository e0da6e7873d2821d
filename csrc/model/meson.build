sources += files(
  'classifier.c',
  'sample.c',
  'train.c',
  'learning.c',
  'pixels.c',
  'segment.c',
  'fit.c',
  'predict.c',
  'file.c',
)
