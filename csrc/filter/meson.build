sources += files('prolate.c', 'separable.c')
kernel_sources += files('../kernels/filter.c')
