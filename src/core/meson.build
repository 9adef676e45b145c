core_include = include_directories('.')
glib_dep = dependency('glib-2.0', version: '>= 2.74', include_type: 'system')

core_deps = [glib_dep, dependency('threads'), cc.find_library('m'), cc.find_library('net')]
foreach name : ['gio-unix-2.0', 'gmodule-no-export-2.0', 'libpcap', 'zlib', 'libarchive', 'jansson', 'libmnl', 'libxdp',
                'libbpf', 'libcap', 'cairo', 'pangocairo']
  core_deps += dependency(name, include_type: 'system')
endforeach

# A folder uses only those before it.
core_sources = []
subdir('base')
subdir('proto')
subdir('frame')
subdir('capture')
subdir('plan')
subdir('traffic')
subdir('host')
subdir('port')
subdir('measure')
subdir('analyze')
subdir('engine')
subdir('judge')
subdir('agent')
subdir('session')
subdir('methods')
subdir('report')

core_lib = static_library('pktsmith-core', core_sources,
  include_directories: [core_include, config_include],
  dependencies: core_deps)
core_dep = declare_dependency(link_with: core_lib,
  sources: get_option('b_sanitize').contains('address') ? files('../../tests/font_leaks.c') : [],
  include_directories: [core_include, config_include],
  dependencies: core_deps)
