core_sources += files(
  'buffer_cache.c',
  'originals.c',
  'renderer.c',
  'template.c',
  'template_fill.c',
)
