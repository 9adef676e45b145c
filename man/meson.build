expand = executable('expand', 'expand.c', dependencies: core_dep)

foreach page : [
  'packETHcli.1', 'pktsmith-analyze.1', 'pktsmith-capture.1', 'pktsmith-doctor.1', 'pktsmith-fields.1',
  'pktsmith-gui.1', 'pktsmith-plan.5', 'pktsmith-recv.1', 'pktsmith-show.1', 'pktsmith-test.1', 'pktsmith.1',
  'pktsmith-rfc6349.1', 'pktsmith-stamp.1',
]
  custom_target(page,
    input: page,
    output: page,
    command: [expand, '@INPUT@'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1])
endforeach

install_symlink('pktsmith-lab.1', pointing_to: 'pktsmith.1', install_dir: get_option('mandir') / 'man1')
