sources += files('donors.c', 'pixels.c', 'source.c')
kernel_sources += files('../kernels/pixels.c')
