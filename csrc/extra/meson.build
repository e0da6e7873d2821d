sources += files('advice.c', 'expert.c', 'landmarks.c', 'probe.c', 'samples.c', 'supply.c')
