sources += files(
  'dataset.c',
  'extract.c',
  'fit.c',
  'label.c',
  'learn.c',
  'outputs.c',
  'painter.c',
  'predict.c',
  'segment.c',
)
