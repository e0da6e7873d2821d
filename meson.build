project(
  'texseg',
  'c',
  version: '0.2.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.3',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2'],
)

subdir('csrc')
if get_option('python')
  subdir('src')
endif
if get_option('tests')
  subdir('tests/c')
endif
if get_option('benchmarks')
  subdir('benchmarks')
endif
