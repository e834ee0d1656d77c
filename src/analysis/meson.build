sources += files(
  'diagnosis.c',
  'diagnosis_kernel.c',
  'figures.c',
  'judge.c',
  'timing_warnings.c',
)
