sources += files(
  'finding.c',
  'head.c',
  'inspect.c',
  'reference.c',
  'tolerance.c',
  'values.c',
  'verify.c',
)
