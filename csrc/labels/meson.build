sources += files('isolated.c', 'means.c', 'numbering.c', 'regions.c')
kernel_sources += files('../kernels/labels.c')
