core_sources += files(
  'config.c',
  'config_commands.c',
  'config_ports.c',
  'config_streams.c',
  'socket_config.c',
  'tcp_config.c',
)
