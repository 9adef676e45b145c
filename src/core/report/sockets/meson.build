core_sources += files(
  'sockets.c',
  'stamp.c',
  'tcp_json.c',
  'tcp_sections.c',
)
