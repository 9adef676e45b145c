#include "port/dpdk/pci.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <unistd.h>

#include "host/privilege.h"
#include "host/sysfs.h"

const char *pks_dpdk_pci_driver(const pks_pci_device *device)
{
    static const struct {
        uint16_t vendor_id, first_id, last_id;
        const char *driver;
    } cards[] = {
        {PKS_VENDOR_INTEL, 0x1572, 0x1574, "net_i40e"},    {PKS_VENDOR_INTEL, 0x1580, 0x158b, "net_i40e"},
        {PKS_VENDOR_INTEL, 0x37ce, 0x37d3, "net_i40e"},    {PKS_VENDOR_INTEL, 0x1591, 0x159b, "net_ice"},
        {PKS_VENDOR_INTEL, 0x10f7, 0x10fc, "net_ixgbe"},   {PKS_VENDOR_MELLANOX, 0x1003, 0x1007, "net_mlx4"},
        {PKS_VENDOR_MELLANOX, 0x1013, 0xffff, "net_mlx5"}, {PKS_VENDOR_BROADCOM, 0x16c8, 0x1752, "net_bnxt"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cards); i++)
        if (device->vendor_id == cards[i].vendor_id && device->device_id >= cards[i].first_id &&
            device->device_id <= cards[i].last_id)
            return cards[i].driver;
    return NULL;
}

static bool fail_binding(const pks_pci_device *device, GError **error)
{
    const char *address = device->address, *driver = device->driver[0] ? device->driver : "no driver";
    if (pks_pci_must_be_shared(device))
        return pks_fail_system(error,
                               "dpdk:%s is bound to %s, but this card must keep its own; run: sudo "
                               "dpdk-devbind.py --bind=%s %s",
                               address, driver, pks_pci_driver_for_dpdk(device), address);
    if (!device->iommu_group[0])
        return pks_fail_system(
            error,
            "dpdk:%s needs vfio-pci, which needs the IOMMU, and that is off; enable VT-d or "
            "AMD-Vi in the firmware and boot with intel_iommu=on iommu=pt",
            address);
    g_autofree char *take_down =
        device->interface[0] ? g_strdup_printf("sudo ip link set %s down && ", device->interface) : NULL;
    return pks_fail_system(error,
                           "dpdk:%s is bound to %s, not vfio-pci; to take it from the kernel, run: %ssudo "
                           "modprobe vfio-pci && sudo dpdk-devbind.py --bind=vfio-pci %s",
                           address, driver, take_down ? take_down : "", address);
}

static bool check_access(const char *root, const pks_pci_device *device, const char *node, GError **error)
{
    g_autofree char *path = g_build_filename(root ? root : "/", node, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return pks_fail_system(error,
                               "dpdk:%s needs %s, which is missing; in a container, pass that device in",
                               device->address, node);
    return access(path, R_OK | W_OK) == 0 ||
           pks_fail(error, PKS_ERROR_PRIVILEGE,
                    "dpdk:%s needs %s, which this user may not open; use sudo, or run: sudo chown %u %s",
                    device->address, node, getuid(), node);
}

static bool check_vfio(const char *root, const pks_pci_device *device, GError **error)
{
    /* What VFIO accepts on the other devices of a group. */
    static const char *const harmless_drivers[] = {"vfio-pci", "pci-stub", "pcieport", NULL};
    g_auto(GStrv) members = pks_sysfs_list(root, PKS_PCI_FOLDER "iommu_group/devices", device->address);
    for (char **member = members; *member; member++) {
        g_autofree char *driver = pks_sysfs_link_name(root, PKS_PCI_FOLDER "driver", *member);
        if (driver && !g_strv_contains(harmless_drivers, driver))
            return pks_fail_system(
                error,
                "dpdk:%s shares IOMMU group %s with %s, which is bound to %s; move the card "
                "to another slot, or run: sudo dpdk-devbind.py --bind=vfio-pci %s",
                device->address, device->iommu_group, *member, driver, *member);
    }
    g_autofree char *node = pks_pci_vfio_node(root, device);
    if (!check_access(root, device, node, error))
        return false;

    struct rlimit limit;
    if (!pks_privilege_has(CAP_IPC_LOCK) && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
        limit.rlim_cur < (rlim_t)PKS_DPDK_HUGE_MIB << 20)
        return pks_fail(error, PKS_ERROR_PRIVILEGE,
                        "dpdk:%s locks %d MiB of memory, more than this user may; use sudo, or run: sudo "
                        "prlimit --memlock=unlimited --pid $$",
                        device->address, PKS_DPDK_HUGE_MIB);
    return true;
}

static bool check_verbs(const char *root, const pks_pci_device *device, GError **error)
{
    g_auto(GStrv) verbs = pks_sysfs_list(root, PKS_PCI_FOLDER "infiniband_verbs", device->address);
    if (!verbs[0])
        return pks_fail_system(error,
                               "dpdk:%s has no RDMA verbs device; run: sudo modprobe -a ib_uverbs %.4s_ib",
                               device->address, device->driver);
    g_autofree char *node = g_strconcat("/dev/infiniband/", verbs[0], NULL);
    if (!check_access(root, device, node, error))
        return false;
    g_autofree char *remedy = pks_privilege_remedy();
    return pks_privilege_has(CAP_NET_RAW) ||
           pks_fail(error, PKS_ERROR_PRIVILEGE, "dpdk:%s needs the CAP_NET_RAW privilege; %s",
                    device->address, remedy);
}

static bool check_hugepages(const char *root, const pks_pci_device *device, GError **error)
{
    int node = device->numa_node;
    int64_t free_mib = pks_hugepages_free_mib(root, node);
    if (free_mib >= PKS_DPDK_HUGE_MIB)
        return true;
    g_autofree char *on_node = node < 0 ? g_strdup("") : g_strdup_printf(" --node %d", node);
    return pks_fail_system(
        error,
        "dpdk:%s needs %d MiB of free hugepages near the card, and there are %d; run: sudo "
        "dpdk-hugepages.py --pagesize 2M%s --reserve 2G",
        device->address, PKS_DPDK_HUGE_MIB, (int)MAX(free_mib, 0), on_node);
}

static bool check_binding(const char *root, const pks_pci_device *device, GError **error)
{
    switch (pks_pci_binding_of(device)) {
    case PKS_BINDING_VFIO:
        return check_vfio(root, device, error);
    case PKS_BINDING_SHARED:
        return check_verbs(root, device, error);
    case PKS_BINDING_UIO:
        return geteuid() == 0 || pks_fail(error, PKS_ERROR_PRIVILEGE,
                                          "dpdk:%s is bound to %s, which only root can use; run it with sudo",
                                          device->address, device->driver);
    default:
        return fail_binding(device, error);
    }
}

bool pks_dpdk_pci_check(const char *root, const char *address, pks_pci_device *device, GError **error)
{
    bool exists = pks_pci_read(root, address, device);
    if (!exists || !device->is_network_card)
        return pks_fail_input(error,
                              "dpdk:%s is %s; `dpdk-devbind.py --status-dev net` lists the network cards",
                              address, exists ? "not a network card" : "not a device of this machine");
    return check_binding(root, device, error) && check_hugepages(root, device, error);
}
