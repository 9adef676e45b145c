core_sources += files(
  'bare.c',
  'counters.c',
  'claim.c',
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
