core_sources += files(
  'bare.c',
  'claim.c',
  'counters.c',
  'file.c',
  'filter.c',
  'netdev.c',
  'offloads.c',
  'pool.c',
  'port.c',
  'rx_trim.c',
  'shield.c',
  'shield_program.c',
)
subdir('raw')
subdir('xdp')
subdir('dpdk')
