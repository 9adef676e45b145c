/* A send queue of a raw port. */
#pragma once

#include "port/netdev.h"

/* `netdev` outlives the queue. */
pks_tx_queue *pks_raw_tx_open(const pks_netdev *netdev, const pks_port_needs *needs, GError **error);
void pks_raw_tx_close(pks_tx_queue *queue);
