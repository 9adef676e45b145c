# All that needs no window, so that unit tests can link it.
gui_model = static_library('gui-model',
  'address_list.c', 'byte_edits.c', 'declarations.c', 'document.c', 'forecast.c', 'frames.c', 'hex_text.c',
  'job.c', 'layer_edits.c', 'plan_ports.c', 'port_edits.c', 'preview.c', 'runner.c', 'steering.c', 'stream_edits.c',
  'stream_frame.c', 'wording.c',
  include_directories: gui_include,
  dependencies: [core_dep, gtk_dep])
gui_model_dep = declare_dependency(link_with: gui_model,
  include_directories: gui_include,
  dependencies: [core_dep, gtk_dep])
