core_sources += files(
  'gap_analysis.c',
  'gap_bursts.c',
  'gap_flow_key.c',
  'gap_flow_table.c',
  'gap_histogram.c',
  'gap_rates.c',
  'gap_set.c',
  'tcp_flow.c',
  'tcp_samples.c',
  'tcp_sequence.c',
  'tcp_table.c',
)
