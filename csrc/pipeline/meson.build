sources += files(
  'dataset.c',
  'discover.c',
  'extract.c',
  'fit.c',
  'label.c',
  'learn.c',
  'outputs.c',
  'painter.c',
  'predict.c',
  'segment.c',
  'volume_fit.c',
  'volume_label.c',
)
