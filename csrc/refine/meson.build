sources += files('borders.c', 'confidence.c', 'narrow_band.c', 'probabilities.c')
