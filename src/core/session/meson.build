core_sources += files(
  'legs.c',
  'legs_gather.c',
  'load.c',
  'probe.c',
  'progress.c',
  'session.c',
  'session_start.c',
  'topology.c',
  'trial.c',
  'trial_watch.c',
)
