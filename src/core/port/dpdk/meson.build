core_sources += files(
  'dpdk.c',
  'loader.c',
  'pci.c',
  'sockets.c',
)
