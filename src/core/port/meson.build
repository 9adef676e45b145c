core_sources += files(
  'bare.c',
  'counters.c',
  'file.c',
  'filter.c',
  'netdev.c',
  'offloads.c',
  'pool.c',
  'port.c',
  'rx_trim.c',
)
subdir('raw')
subdir('xdp')
subdir('dpdk')
