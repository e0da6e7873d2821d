# One program per topic: test_TOPIC.c, with whatever else it needs.
topics = {
  'stages': {},  # The slowest start first.
  'many_threads': {},
  'discovery': {},
  'runtime': {},
  'arguments': {},
  'image': {},
  'regions': {},
  'quadtree': {},
  'histogram': {},
  'narrow': {},
  'linalg': {},
  'texture': {},
  'model': {},
  'novelty': {},
  'extra': {},
  'volume': {},
  'damaged_models': {'sources': files('fuzz_model.c')},
  'threads': {},
}
if host_machine.system() == 'linux'
  topics += {'thread_failure': {'link_args': '-Wl,--wrap=pthread_create'}}
endif

support = static_library('support', 'support.c', c_args: core_args, include_directories: includes)
foreach topic, extras : topics
  program = executable(
    'test_' + topic,
    'test_' + topic + '.c',
    c_args: core_args,
    dependencies: core_dep,
    link_with: support,
    kwargs: extras,
  )
  test(topic, program, timeout: 600)
endforeach

if get_option('fuzzer')
  executable('fuzz_model', 'fuzz_model.c', dependencies: core_dep, link_with: support, link_args: '-fsanitize=fuzzer')
endif
