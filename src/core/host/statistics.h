/* A driver's own counters. */
#pragma once

#include "host/interface.h"

/* One of the driver's own counters, as ethtool -S names it. */
bool pks_nic_read_statistic(const pks_interface *interface, const char *name, uint64_t *value);

/* Corrects freshly read counters. Some drivers, in Linux 6.1 for one, report the frames that found the ring
 * full only as "dropped", among those that the kernel had no use for; they would pass for the link's losses.
 */
void pks_nic_add_hidden_misses(pks_interface *interface);
