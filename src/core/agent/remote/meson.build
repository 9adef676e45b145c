core_sources += files(
  'channel.c',
  'connection.c',
  'message.c',
  'mirror.c',
  'proxy.c',
  'server.c',
  'transfer.c',
)
