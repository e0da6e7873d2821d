sources += files(
  'mirror_fill.c',
  'narrow.c',
  'perturb.c',
  'pixels.c',
  'prolate.c',
  'prolate_bank.c',
  'repack.c',
  'separable.c',
  'source.c',
  'volume.c',
)
