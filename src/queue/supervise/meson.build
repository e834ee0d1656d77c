sources += files(
  'gate.c',
  'ncu.c',
  'process.c',
  'spawn.c',
  'supervise.c',
  'worker_slot.c',
  'worker_user.c',
)
