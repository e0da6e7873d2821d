sources += files('region_classifier.c', 'train.c', 'training_set.c')
