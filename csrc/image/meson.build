sources += files('donors.c', 'narrow.c', 'pixels.c', 'source.c')
kernel_sources += files('../kernels/pixels.c')
