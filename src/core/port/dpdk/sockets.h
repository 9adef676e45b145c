/* DPDK's net_af_packet does not count the frames that its rings had no room for, but the kernel does. This
 * finds the driver's sockets among the process's descriptors, and asks them. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct pks_dpdk_sockets pks_dpdk_sockets;

/* Call the first just before the device is opened, and the second just after. */
pks_dpdk_sockets *pks_dpdk_sockets_new(void);
void pks_dpdk_sockets_find(pks_dpdk_sockets *sockets);

/* Since the device was opened, and while it is. Any thread may ask. */
uint64_t pks_dpdk_sockets_dropped(pks_dpdk_sockets *sockets);

void pks_dpdk_sockets_free(pks_dpdk_sockets *sockets);
