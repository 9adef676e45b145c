core_sources += files(
  'merge.c',
  'round.c',
  'schedule.c',
  'sequence.c',
  'timeline.c',
  'timing.c',
)
