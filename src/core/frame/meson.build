core_sources += files(
  'build.c',
  'describe.c',
  'dissect.c',
  'draft.c',
  'edit.c',
  'layout.c',
  'payload.c',
  'stack.c',
  'summary.c',
  'turn.c',
)
