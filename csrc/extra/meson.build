sources += files('advice.c', 'clusters.c', 'expert.c', 'landmarks.c', 'probe.c', 'samples.c', 'supply.c', 'trust.c')
