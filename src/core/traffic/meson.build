core_sources += files(
  'content.c',
  'intended_load.c',
  'link.c',
  'payloads.c',
  'program.c',
  'sizes.c',
)
subdir('render')
subdir('replay')
subdir('schedule')
