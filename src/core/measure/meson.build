core_sources += files(
  'flow_table.c',
  'flows.c',
  'histogram.c',
  'icmp_error.c',
  'inspect.c',
  'ledger.c',
  'meter.c',
  'meter_read.c',
  'outage.c',
  'results.c',
  'shape.c',
  'signature.c',
  'signature_search.c',
  'tally.c',
)
subdir('compare')
