core_sources += files(
  'acceptance_charts.c',
  'acceptance_html.c',
  'acceptance_json.c',
  'acceptance_standard.c',
  'acceptance_tables.c',
  'acceptance_text.c',
)
