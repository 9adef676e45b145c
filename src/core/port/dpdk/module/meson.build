# DPDK's flags raise the instruction set, so no other target may depend on it.
dpdk_dep = dependency('libdpdk', version: '>= 22.11', required: get_option('dpdk'), include_type: 'system')
if dpdk_dep.found()
  shared_module('pktsmith-dpdk',
    'backlog.c', 'counters.c', 'eal.c', 'link.c', 'nic.c', 'pool.c', 'rx.c', 'setup.c', 'tx.c',
    name_prefix: '',
    gnu_symbol_visibility: 'hidden',
    link_args: '-Wl,--exclude-libs,ALL',
    dependencies: [core_dep, dpdk_dep],
    install: true,
    install_dir: module_dir)
endif
