sources += files(
  'await.c',
  'client.c',
  'curl.c',
  'endpoint.c',
  'git.c',
  'health.c',
  'interrupt.c',
  'local.c',
  'path.c',
  'plugin_file.c',
  'replies.c',
  'watch.c',
)
