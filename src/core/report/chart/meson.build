core_sources += files(
  'chart.c',
  'chart_canvas.c',
  'chart_layout.c',
  'chart_scale.c',
  'chart_series.c',
)
