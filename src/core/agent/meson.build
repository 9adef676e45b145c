core_sources += files(
  'addressing.c',
  'introduction.c',
  'local_run.c',
  'local_setup.c',
  'local_watch.c',
  'probe_frames.c',
  'run.c',
  'testbed.c',
)
subdir('remote')
subdir('tcp')
