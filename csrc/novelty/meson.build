sources += files('evidence.c', 'familiar.c', 'map.c', 'mixture.c', 'patches.c', 'verdict.c')
