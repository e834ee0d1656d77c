sources += files(
  'buffer.c',
  'channel.c',
  'cpu.c',
  'dataset.c',
  'fault.c',
  'fill.c',
  'host.c',
  'loaded_plugin.c',
  'memory_limit.c',
  'program.c',
  'session.c',
  'workload.c',
)
