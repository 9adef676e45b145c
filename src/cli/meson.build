cli_sources = files(
  'arguments.c', 'cmd_analyze.c', 'cmd_build.c', 'cmd_capture.c', 'cmd_complete.c',
  'cmd_ctl.c', 'cmd_doctor.c', 'cmd_far_end.c', 'cmd_fields.c', 'cmd_mtu.c', 'cmd_ports.c', 'cmd_recv.c', 'cmd_reflect.c',
  'cmd_report.c', 'cmd_resolve.c', 'cmd_rfc2544.c', 'cmd_run.c', 'cmd_send.c', 'cmd_show.c', 'cmd_test.c',
  'cmd_y1564.c', 'cmd_rfc6349.c', 'cmd_stamp.c', 'commands.c', 'control.c', 'help.c', 'job.c', 'listening.c', 'main.c', 'output.c', 
  'result_files.c', 
  'steering.c', 'stop.c', 'testing.c',
  'packeth/flags.c', 'packeth/ids.c', 'packeth/packeth.c', 'packeth/receive.c', 'packeth/rules.c',
  'packeth/sequence.c', 'packeth/translate.c', 'packeth/transmit.c', 'packeth/usage.c',
)

if get_option('b_sanitize') == 'thread'
  cli_sources += files('../../tests/glib_locks.c')
endif

pktsmith = executable('pktsmith', cli_sources,
  dependencies: core_dep,
  install: true)
fs.copyfile('pktsmith-lab', install: true,
  install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
install_symlink('packETHcli', pointing_to: 'pktsmith', install_dir: get_option('bindir'))
install_data('pktsmith.bash', rename: 'pktsmith',
  install_dir: get_option('datadir') / 'bash-completion/completions')
