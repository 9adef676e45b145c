core_sources += files(
  'link_test.c',
  'mtu.c',
  'mtu_search.c',
  'probing.c',
  'rfc2544.c',
  'rfc2544_procedures.c',
  'rfc2544_verdict.c',
  'search.c',
  'procedure.c',
  'y1564.c',
  'y1564_burst.c',
  'y1564_control.c',
  'y1564_steps.c',
  'y1564_trials.c',
)
subdir('stamp')
subdir('tcp')
