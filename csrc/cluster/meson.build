sources += files('centroid.c', 'masses.c', 'points.c', 'window.c')
kernel_sources += files('../kernels/points.c')
