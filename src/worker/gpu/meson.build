if have_cuda
  sources += files(
    'calibrate.c',
    'counter_plan.c',
    'counters.c',
    'gpu.c',
    'launch.c',
    'map.c',
    'memory.c',
    'method.c',
    'module.c',
    'pace.c',
    'shared.c',
    'timer.c',
    'trace.c',
    'traits.c',
  )
else
  sources += files('absent.c')
endif
