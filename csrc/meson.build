cc = meson.get_compiler('c')
includes = include_directories('.', 'include')
system_deps = [dependency('threads'), cc.find_library('m', required: false)]

# Without fused multiply-adds, every CPU rounds alike and so gives the same labels.
core_args = cc.get_supported_arguments(
  '-ffp-contract=off',
  '-fno-math-errno',
  '-fno-trapping-math',
  '-fno-loop-unroll-and-jam',  # it turns the kernels' register blocks into scalar code
  '-mstringop-strategy=libcall',  # gcc's inline `rep stos` is slow to start on short rows
  '-Wpointer-arith',
  '-Wshadow',
  '-Wvla',
)
core_args += '-DTEXSEG_VERSION_TEXT="@0@"'.format(meson.project_version())
if cc.get_id() == 'msvc'
  core_args += '/experimental:c11atomics'  # these versions fuse nothing unless asked to
elif cc.get_id() == 'clang-cl'
  core_args += ['/clang:-ffp-contract=off', '/clang:-fno-math-errno']
endif
if not get_option('python')
  core_args += '-DTEXSEG_EXPORTING'
endif

# Each folder appends to these. Kernel sources are compiled once per instruction set.
sources = []
kernel_sources = []
folders = [
  'runtime', 'kernels', 'image', 'linalg', 'nn', 'weights', 'labels',
  'features', 'discover', 'classify', 'refine', 'novelty', 'extra', 'model', 'pipeline', 'papers',
]
foreach folder : folders
  subdir(folder)
endforeach

instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  avx2 = cc.get_argument_syntax() == 'msvc' ? ['/arch:AVX2'] : ['-mavx2', '-mbmi', '-mbmi2', '-mpopcnt']
  if host_machine.system() == 'windows' and cc.get_id() == 'gcc'
    avx2 += '-Wa,-muse-unaligned-vector-move'  # mingw aligns its stack to 16 bytes only
  endif
  instruction_sets += {'avx2': avx2}
  if host_machine.system() != 'windows'
    instruction_sets += {'avx512': avx2 + ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl']}
  endif
  core_args += '-DTXS_X86_DISPATCH'
endif

# Below -O3 gcc leaves the kernels scalar. With sanitizers they are scalar anyway, and -O3 is slow
# to compile. An unoptimised build stays so.
kernel_level = get_option('b_sanitize') == 'none' ? '3' : '2'
kernel_options = get_option('optimization') == '0' ? [] : ['optimization=' + kernel_level]
kernels = []
foreach name, flags : instruction_sets
  kernels += static_library(
    'kernels_' + name,
    kernel_sources,
    c_args: core_args + flags + ['-DTXS_INSTRUCTION_SET=' + name],
    include_directories: includes,
    gnu_symbol_visibility: 'hidden',
    override_options: kernel_options,
    pic: true,
  )
endforeach

core = static_library(
  'core',
  sources,
  c_args: core_args,
  include_directories: includes,
  dependencies: system_deps,
  link_whole: kernels,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
# Linked whole, so that a name defined twice is an error.
core_dep = declare_dependency(link_whole: core, include_directories: includes, dependencies: system_deps)

if not get_option('python')
  libtexseg = both_libraries(
    'texseg',
    link_whole: core,
    dependencies: system_deps,
    version: meson.project_version(),
    soversion: 0,
    install: true,
  )
  install_headers('include/texseg.h')
  import('pkgconfig').generate(libtexseg, description: 'Texture segmentation')
  texseg_dep = declare_dependency(link_with: libtexseg, include_directories: 'include')
  meson.override_dependency('texseg', texseg_dep)
endif
