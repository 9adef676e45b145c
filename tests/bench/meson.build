executable('meter_loop', 'meter_loop.c', dependencies: core_dep)
if dpdk_dep.found()
  shared_module('nic-ring', 'nic_ring.c', name_prefix: '', dependencies: dpdk_dep)
endif
