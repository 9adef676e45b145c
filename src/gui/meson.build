gtk_dep = dependency('gtk+-3.0', version: '>= 3.24', required: get_option('gui'), include_type: 'system')
if not gtk_dep.found()
  subdir_done()
endif

app_id = 'org.pktsmith.Gui'
gui_resources = import('gnome').compile_resources('resources', 'resources.xml')

gui_include = include_directories('.')
subdir('model')

gui_sources = files(
  'actions.c', 'export.c', 'header_bar.c', 'main.c', 'plan_files.c', 'recent.c', 'window.c',
  'builder/address_book.c', 'builder/address_menu.c', 'builder/content_card.c',
  'builder/expectation_card.c', 'builder/frame_page.c', 'builder/hex_editing.c', 'builder/layer_card.c',
  'builder/layer_menu.c', 'builder/payload_box.c', 'builder/presets.c', 'builder/value_menu.c',
  'captures/capture_page.c', 'captures/charts.c', 'captures/frame_index.c', 'captures/frame_list.c',
  'run/launch.c', 'run/port_chooser.c', 'run/ports_card.c', 'run/report_view.c', 'run/result_table.c',
  'run/results.c', 'run/run_page.c',
  'streams/pace.c', 'streams/rate_page.c', 'streams/stream_list.c',
  'tools/doctor.c', 'tools/recorder.c', 'tools/tool.c',
  'widgets/ask.c', 'widgets/binding.c', 'widgets/card.c', 'widgets/chart_view.c', 'widgets/choice.c',
  'widgets/field.c', 'widgets/focus.c', 'widgets/hex_view.c', 'widgets/hex_view_input.c',
  'widgets/inspector.c', 'widgets/menu.c', 'widgets/style.c', 'widgets/toast.c',
)

executable('pktsmith-gui', gui_sources, gui_resources,
  c_args: '-DGUI_APP_ID="@0@"'.format(app_id),
  dependencies: gui_model_dep,
  install: true)

install_data('data' / app_id + '.desktop', install_dir: get_option('datadir') / 'applications')
install_data('data' / app_id + '.svg', install_dir: get_option('datadir') / 'icons/hicolor/scalable/apps')
configure_file(input: 'data/org.pktsmith.policy.in', output: 'org.pktsmith.policy',
  configuration: {'BIN_DIR': get_option('prefix') / get_option('bindir')},
  install_dir: get_option('datadir') / 'polkit-1/actions')
