sources += files('donors.c', 'narrow.c', 'pixels.c', 'repack.c', 'source.c')
kernel_sources += files('../kernels/pixels.c')
