sources += files(
  'diagnosis.c',
  'diagnosis_kernel.c',
  'diagnosis_remark.c',
  'figures.c',
  'judge.c',
  'timing_warnings.c',
)
