core_sources += files(
  'edit_counts.c',
  'flow_shares.c',
  'patches.c',
  'renumbering.c',
  'replay.c',
  'replay_feed.c',
  'replay_pass.c',
  'replay_survey.c',
  'sides.c',
  'super_frames.c',
)
