core_sources += files(
  'endpoint.c',
  'service.c',
)
