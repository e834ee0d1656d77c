subdir('supervise')

sources += files(
  'ceilings.c',
  'counters.c',
  'cpu_load.c',
  'environment.c',
  'gpu_lock.c',
  'lane.c',
  'lane_report.c',
  'lane_run.c',
  'queue.c',
  'recover.c',
  'tickets.c',
)
