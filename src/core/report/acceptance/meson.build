core_sources += files(
  'acceptance_charts.c',
  'acceptance_document.c',
  'acceptance_json.c',
  'acceptance_methods.c',
  'acceptance_sections.c',
  'acceptance_setup.c',
  'acceptance_standard.c',
  'acceptance_stream_json.c',
  'acceptance_streams.c',
  'acceptance_tables.c',
  'acceptance_text.c',
  'acceptance_timeline.c',
)
