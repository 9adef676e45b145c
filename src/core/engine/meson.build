core_sources += files(
  'neighbour.c',
  'neighbour_frames.c',
  'neighbour_outlet.c',
  'neighbour_resolve.c',
  'receiver.c',
  'receiver_pool.c',
  'recorder.c',
  'reflector.c',
  'sender.c',
  'sender_pool.c',
  'sender_setup.c',
  'worker.c',
)
