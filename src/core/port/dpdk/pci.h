/* Whether a card is ready for DPDK. `root` is as in host/sysfs.h. */
#pragma once

#include "host/pci.h"

/* Reads the card at `address`, and fails with the command that mends the first thing that keeps DPDK from
 * using it: its binding, the IOMMU, a permission, hugepages. */
bool pks_dpdk_pci_check(const char *root, const char *address, pks_pci_device *device, GError **error);

/* DPDK's driver for it, such as net_i40e; NULL if it is not one of the common fast cards. */
const char *pks_dpdk_pci_driver(const pks_pci_device *device);
