core_sources += files(
  'address.c',
  'bits.c',
  'checksum.c',
  'crc32c.c',
  'error.c',
  'format.c',
  'nearest.c',
  'shuffle.c',
  'units.c',
)
