# One program per topic: test_TOPIC.c.
topics = ['runtime', 'image', 'quadtree', 'histogram', 'linalg', 'texture', 'model']

foreach topic : topics
  program = executable('test_' + topic, 'test_' + topic + '.c', 'support.c', c_args: core_args, dependencies: core_dep)
  test(topic, program, timeout: 240)
endforeach
