sources += files(
  'hypercolumns.c',
  'outliers.c',
  'pixel_classifier.c',
  'pixel_samples.c',
  'region_classifier.c',
  'train.c',
  'training_set.c',
)
