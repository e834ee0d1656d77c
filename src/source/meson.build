sources += files(
  'bundle.c',
  'device_code.c',
  'outline.c',
  'range.c',
  'tokens.c',
  'units.c',
)
