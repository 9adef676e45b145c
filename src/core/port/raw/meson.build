core_sources += files(
  'clock.c',
  'raw.c',
  'ring.c',
  'rx.c',
  'tx.c',
  'tx_ring.c',
)
