core_sources += files(
  'far.c',
  'far_iperf3.c',
  'far_ssh.c',
  'path.c',
  'rfc6349.c',
  'transfer.c',
  'verdict.c',
)
