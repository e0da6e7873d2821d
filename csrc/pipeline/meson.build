sources += files('fit.c', 'learn.c', 'predict.c', 'segment.c')
