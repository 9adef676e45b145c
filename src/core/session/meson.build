core_sources += files(
  'gather.c',
  'loop.c',
  'probe.c',
  'progress.c',
  'sampler.c',
  'session.c',
  'steer.c',
  'trial.c',
  'way_back.c',
)
