/* The names that a driver gives its statistics and features, whose places change between kernels. */
#pragma once

#include <linux/ethtool.h>

#include "host/interface.h"

/* Those of one set, such as ETH_SS_STATS, or NULL. The caller frees them. */
struct ethtool_gstrings *pks_ethtool_names(const pks_interface *interface, uint32_t set);
bool pks_ethtool_is_named(const struct ethtool_gstrings *names, uint32_t index, const char *name);
