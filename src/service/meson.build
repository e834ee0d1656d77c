sources += files(
  'housekeeper.c',
  'sensors.c',
  'service.c',
)
