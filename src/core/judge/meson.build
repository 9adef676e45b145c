core_sources += files(
  'availability.c',
  'delays.c',
  'delivery.c',
  'outages.c',
  'verdict.c',
)
