/* The receive queues of a raw port. */
#pragma once

#include "port/netdev.h"

typedef struct pks_raw_rx pks_raw_rx;

/* Opens needs->rx_queues queues into `queues`. `netdev` outlives them. */
pks_raw_rx *pks_raw_rx_open(const pks_netdev *netdev, const pks_port_needs *needs, bool has_hardware_time,
                            pks_rx_queue **queues, GError **error);

/* The frames so far that found their ring full. Any thread may ask. */
uint64_t pks_raw_rx_dropped(pks_raw_rx *rx);

void pks_raw_rx_close(pks_raw_rx *rx);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_raw_rx, pks_raw_rx_close)
