/* What sysfs says of a PCI device, and of the memory near it. `root` is as in sysfs.h. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* A device's folder, for a path format of sysfs.h that is given its address. */
#define PKS_PCI_FOLDER "sys/bus/pci/devices/%s/"

enum {
    PKS_PCI_MAX_PORTS = 2,
    PKS_DPDK_HUGE_MIB = 256, /* the least that DPDK needs for a card */
};

enum {
    PKS_VENDOR_BROADCOM = 0x14e4,
    PKS_VENDOR_INTEL = 0x8086,
    PKS_VENDOR_MELLANOX = 0x15b3,
};

typedef struct {
    char address[16];     /* 0000:03:00.0; "" for no device */
    char driver[32];      /* the kernel's: vfio-pci, mlx5_core; "" if none is bound */
    char iommu_group[16]; /* "" if the IOMMU is off */
    char interface[16];   /* the kernel's first for it; "" if there is none */
    /* A ConnectX-3 has its ports at one address. Their Ethernet interfaces, by number from 0; "" for none. */
    char ports[PKS_PCI_MAX_PORTS][16];
    uint16_t vendor_id, device_id;
    int numa_node; /* -1: unknown */
    bool is_network_card;
} pks_pci_device;

/* How its driver lets DPDK use it. */
typedef enum {
    PKS_BINDING_NONE,
    PKS_BINDING_VFIO,
    PKS_BINDING_UIO,
    PKS_BINDING_SHARED, /* the card stays with the kernel, and DPDK works beside it */
} pks_pci_binding;

/* Reads 0000:03:00.0 or 03:00.0, in either case, into the form that sysfs uses. The caller frees it; NULL
 * for any other text. */
char *pks_pci_parse_address(const char *text);

/* False, leaving `device` as it was, if this machine has none at that address. */
bool pks_pci_read(const char *root, const char *address, pks_pci_device *device);

pks_pci_binding pks_pci_binding_of(const pks_pci_device *device);

/* A Mellanox card, which DPDK can use only through the card's own kernel driver. */
bool pks_pci_must_be_shared(const pks_pci_device *device);

bool pks_pci_is_mlx4(const pks_pci_device *device);

/* Makes the port that port=N names among a ConnectX-3's `arguments` its `interface`. Other cards have no
 * such choice. */
bool pks_pci_choose_port(pks_pci_device *device, char *const *arguments, GError **error);

/* Whether mlx4_core was loaded without the flow steering that DPDK needs. */
bool pks_pci_lacks_flow_steering(const char *root, const pks_pci_device *device);
#define PKS_MLX4_STEERING_OPTION "options mlx4_core log_num_mgm_entry_size=-1"
#define PKS_MLX4_OPTIONS_FILE "/etc/modprobe.d/mlx4-dpdk.conf"

/* The kernel driver to bind it to: vfio-pci, or a shared card's own. */
const char *pks_pci_driver_for_dpdk(const pks_pci_device *device);

/* An array of pks_pci_device, by address: the network cards whose driver lets DPDK use them. */
GArray *pks_pci_list_dpdk_cards(const char *root);

/* The file that VFIO gives for the device's group, such as /dev/vfio/7. The caller frees it. */
char *pks_pci_vfio_node(const char *root, const pks_pci_device *device);

/* Where the hugepage pools of a NUMA node (-1: all) are, under the root. The caller frees it. */
char *pks_hugepages_folder(int numa_node);

/* -1 if the kernel shows no pool. */
int64_t pks_hugepages_free_mib(const char *root, int numa_node);
