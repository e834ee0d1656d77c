sources += files(
  'catalog.c',
  'plugin.c',
  'plugin_comment.c',
)
