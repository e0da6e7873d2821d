add_languages('cython', native: false)
python = import('python').find_installation(pure: false)

python.extension_module(
  '_core',
  'bindings/_core.pyx',
  cython_args: ['-I', meson.current_source_dir()],
  dependencies: core_dep,
  limited_api: '3.15',
  install: true,
  subdir: 'texseg',
)
install_subdir('texseg', install_dir: python.get_install_dir(), exclude_directories: '__pycache__')

# What texseg.get_include() and texseg.get_library_dir() point to.
package_dir = python.get_install_dir() / 'texseg'
install_data('../csrc/include/texseg.h', install_dir: package_dir / 'include')
static_library('texseg', link_whole: core, install: true, install_dir: package_dir / 'lib')
