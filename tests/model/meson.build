shared_module('model-ethtool', 'ethtool.c', name_prefix: '', dependencies: glib_dep)
if dpdk_dep.found()
  shared_module('model-card', 'ethdev.c', 'wire.c', name_prefix: '', dependencies: [glib_dep, dpdk_dep])
endif
