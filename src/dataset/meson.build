sources += files(
  'cells.c',
  'dataset.c',
  'layout.c',
  'layout_thousands.c',
  'npy.c',
  'numeral.c',
  'text.c',
)
