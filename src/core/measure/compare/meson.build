core_sources += files(
  'allowances.c',
  'change_log.c',
  'checker.c',
  'differences.c',
  'precedent.c',
)
