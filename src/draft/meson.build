sources += files(
  'body.c',
  'bounds.c',
  'draft.c',
  'expression.c',
  'fit.c',
  'indent.c',
  'invent.c',
  'launch.c',
  'product.c',
  'signature.c',
  'types.c',
)
