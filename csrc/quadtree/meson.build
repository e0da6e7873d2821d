sources += files('boundary.c', 'classes.c', 'compactness.c', 'segment.c', 'statistics.c', 'top.c', 'tree.c')
