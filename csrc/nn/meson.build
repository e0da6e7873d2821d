sources += files(
  'mlp.c',
  'network.c',
)
