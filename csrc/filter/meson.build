sources += files('bank.c', 'prolate.c', 'separable.c')
kernel_sources += files('../kernels/filter.c')
