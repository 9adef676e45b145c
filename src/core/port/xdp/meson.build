core_sources += files(
  'program.c',
  'rx.c',
  'socket.c',
  'tx.c',
  'xdp.c',
)
