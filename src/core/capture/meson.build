core_sources += files(
  'frame_notes.c',
  'input.c',
  'link_type.c',
  'log.c',
  'output.c',
  'packet_file.c',
  'pcapng.c',
  'reader.c',
  'time_merge.c',
  'writer.c',
)
