sources += files('outliers.c', 'region_classifier.c', 'train.c', 'training_set.c')
