add_languages('cython', native: false)
python = import('python').find_installation(pure: false)

python.extension_module(
  '_core',
  'bindings/_core.pyx',
  dependencies: core_dep,
  limited_api: '3.11',
  install: true,
  subdir: 'texseg',
)
install_subdir('texseg', install_dir: python.get_install_dir(), exclude_directories: '__pycache__')
