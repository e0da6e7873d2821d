sources += files('borders.c', 'narrow_band.c', 'pixels.c')
