core_sources += files(
  'originals.c',
  'renderer.c',
  'stencil.c',
  'stencil_fill.c',
  'stock.c',
)
