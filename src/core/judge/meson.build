core_sources += files(
  'availability.c',
  'delays.c',
  'delivery.c',
  'verdict.c',
)
