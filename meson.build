project('pktsmith', 'c',
  version: '2.0.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'optimization=3', 'debug=true'])

cc = meson.get_compiler('c')
fs = import('fs')
add_project_arguments('-D_GNU_SOURCE', '-Wconversion', '-Wshadow', '-Wmissing-prototypes', language: 'c')
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all', language: 'c')
endif

module_dir = get_option('prefix') / get_option('libdir') / 'pktsmith'
data_dir = get_option('prefix') / get_option('datadir') / 'pktsmith'

config = configuration_data()
config.set_quoted('PKS_VERSION', meson.project_version())
config.set_quoted('PKS_BIN_DIR', get_option('prefix') / get_option('bindir'))
config.set_quoted('PKS_MODULE_DIR', module_dir)
config.set_quoted('PKS_DATA_DIR', data_dir)
configure_file(output: 'config.h', configuration: config)
config_include = include_directories('.')

subdir('src/core')
subdir('src/core/port/dpdk/module')
subdir('src/cli')
subdir('src/gui')
subdir('man')
subdir('pcaps')
install_subdir('docs', install_dir: get_option('datadir') / 'doc/pktsmith')
if get_option('tests')
  subdir('tests/unit')
  subdir('tests/fuzz')
  subdir('tests/bench')
  subdir('tests/model')
endif
