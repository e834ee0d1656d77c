sources += files(
  'builds.c',
  'gate.c',
  'kept_truths.c',
  'look_ahead.c',
  'ncu.c',
  'process.c',
  'requests.c',
  'spawn.c',
  'supervise.c',
  'worker_slot.c',
  'worker_user.c',
)
