core_sources += files(
  'common_loss.c',
  'losses.c',
  'outage.c',
  'tracker.c',
  'tracker_book.c',
)
