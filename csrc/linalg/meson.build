sources += files('gaussians.c', 'lda.c', 'matrix.c')
