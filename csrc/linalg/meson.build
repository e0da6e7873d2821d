sources += files('groups.c', 'matrix.c', 'network.c')
kernel_sources += files('../kernels/dense.c')
