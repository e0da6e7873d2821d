executable('in_c', 'interfaces/in_c.c', dependencies: texseg_dep)
if host_machine.cpu_family() == 'x86_64'
  executable('kernels', 'kernels.c', c_args: core_args, dependencies: core_dep)
endif
