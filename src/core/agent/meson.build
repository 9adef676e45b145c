core_sources += files(
  'agent.c',
  'agent_port.c',
  'agent_run.c',
  'channel.c',
  'connection.c',
  'end.c',
  'host.c',
  'message.c',
  'remote_port.c',
)
