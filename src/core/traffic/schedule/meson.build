core_sources += files(
  'merge.c',
  'round_robin.c',
  'runs.c',
  'schedule.c',
  'sequence.c',
  'steering.c',
  'timeline.c',
  'timing.c',
  'window.c',
)
