/* Ports on DPDK devices. All that links to DPDK is in a module, loaded when the first of them is opened. */
#pragma once

#include "port/backend.h"

extern const pks_backend pks_dpdk_backend;

/* Whether the module is installed. */
bool pks_dpdk_is_available(void);

/* Whether a port's name is dpdk: and a PCI address. Of several ports, open such a one first: DPDK starts
 * once, with the memory that its first device needs, and a virtual device needs no hugepages. */
bool pks_dpdk_names_card(const char *port_name);
