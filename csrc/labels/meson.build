sources += files('isolated.c', 'means.c', 'numbering.c', 'regions.c', 'specks.c')
kernel_sources += files('../kernels/labels.c')
