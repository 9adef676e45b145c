core_sources += files(
  'link_test.c',
  'rfc2544.c',
  'rfc2544_procedures.c',
  'rfc2544_verdict.c',
  'search.c',
  'procedure.c',
  'y1564.c',
  'y1564_steps.c',
)
subdir('stamp')
