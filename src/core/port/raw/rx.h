/* The receive queues of a raw port. */
#pragma once

#include "port/netdev.h"
#include "port/raw/clock.h"

typedef struct pks_raw_rx pks_raw_rx;

/* Opens needs->rx_queues queues into `queues`. `netdev` outlives them, and so does `nic_clock`, which is
 * NULL for the kernel's times. */
pks_raw_rx *pks_raw_rx_open(const pks_netdev *netdev, const pks_port_needs *needs,
                            const pks_raw_clock *nic_clock, pks_rx_queue **queues, GError **error);

/* Adds the frames so far that found their ring full, had no hardware time or were outgoing. Any thread may
 * ask. */
void pks_raw_rx_add_counters(pks_raw_rx *rx, pks_port_counters *counters);

void pks_raw_rx_close(pks_raw_rx *rx);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_raw_rx, pks_raw_rx_close)
