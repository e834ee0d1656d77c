if have_cuda
  sources += files(
    'counter_plan.c',
    'counters.c',
    'gpu.c',
    'launch.c',
    'map.c',
    'memory.c',
    'module.c',
    'shared.c',
    'streams.c',
    'timer.c',
    'trace.c',
  )
else
  sources += files('absent.c')
endif
