core_sources += files(
  'checks_dpdk.c',
  'checks_link.c',
  'checks_pci.c',
  'checks_system.c',
  'checks_tcp.c',
  'doctor.c',
)
