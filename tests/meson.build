# Unit tests: tests/unit/test_NAME.c. The rest are pytest's; see scripts/test.
unit_tests = [
  'bisection',
  'blame',
  'changes',
  'codec',
  'dataset',
  'device_code',
  'diagnosis',
  'dtype',
  'entry',
  'expr',
  'git',
  'instrument',
  'json',
  'leaders',
  'manifest',
  'map',
  'message',
  'paired',
  'power',
  'search',
  'self_test',
  'stopping',
  'store',
  'summary',
  'text',
  'timeline',
  'timing_warnings',
  'variables',
]
if have_cuda
  unit_tests += 'signature'
endif

cmocka = dependency('cmocka', required: get_option('tests'))
foreach name : cmocka.found() ? unit_tests : []
  test(name, executable('test_' + name, 'unit/test_@0@.c'.format(name),
                        dependencies: [kgauge_dependency, cmocka]),
       timeout: 300)
endforeach
