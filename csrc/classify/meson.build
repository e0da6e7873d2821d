sources += files(
  'augment.c',
  'hypercolumns.c',
  'noisy_training.c',
  'outliers.c',
  'pixel_classifier.c',
  'pixel_samples.c',
  'region_classifier.c',
  'train.c',
  'training_set.c',
  'validation.c',
)
