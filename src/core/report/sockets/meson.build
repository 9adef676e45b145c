core_sources += files(
  'sockets.c',
  'stamp.c',
)
