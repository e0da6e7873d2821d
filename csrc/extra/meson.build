sources += files('clusters.c', 'expert.c', 'inference.c', 'landmarks.c', 'probe.c', 'samples.c', 'supply.c', 'trust.c')
