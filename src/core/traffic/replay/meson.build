core_sources += files(
  'replay.c',
  'replay_feed.c',
  'replay_pass.c',
  'replay_survey.c',
)
