core_sources += files(
  'allowances.c',
  'change_log.c',
  'checker.c',
  'checker_trains.c',
  'differences.c',
  'precedent.c',
)
