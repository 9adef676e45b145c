core_sources += files(
  'analysis_charts.c',
  'analysis_document.c',
  'analysis_findings.c',
  'analysis_json.c',
  'analysis_parts.c',
  'analysis_tables.c',
  'analysis_text.c',
)
