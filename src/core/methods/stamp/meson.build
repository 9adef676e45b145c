core_sources += files(
  'book.c',
  'packet.c',
  'stamp.c',
  'verdict.c',
)
