foreach name : [
  'accept_messages', 'accept_standards', 'accept_verdict', 'address_list', 'base', 'chart', 'doctor',
  'dpdk_pci', 'far_end_input', 'faults', 'flows', 'frame', 'gap_analysis', 'interface', 'libnet', 'meter', 'pacing', 'plan',
  'render', 'replay_cursor', 'schedule', 'signature', 'tcp_verdict', 'trains', 'tx_report', 'values',
]
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: core_dep))
endforeach

if gtk_dep.found()
  test('gui_model', executable('test_gui_model', 'test_gui_model.c', dependencies: gui_model_dep))
endif
