sources += files('boundary.c', 'classes.c', 'compactness.c', 'score.c', 'segment.c', 'statistics.c', 'top.c', 'tree.c')
