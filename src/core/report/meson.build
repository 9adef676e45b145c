core_sources += files(
  'csv.c',
  'doctor.c',
  'head.c',
  'intervals.c',
  'json.c',
  'ports.c',
  'rx.c',
  'rx_text.c',
  'tx.c',
  'tx_text.c',
)
subdir('acceptance')
subdir('analysis')
subdir('chart')
subdir('document')
subdir('sockets')
