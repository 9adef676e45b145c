#include "port/dpdk/pci.h"

#include <errno.h>
#include <fcntl.h>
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

/* The first process that has the file open, of those that this user may look into; 0: none. */
static int holder_of(const char *path)
{
    g_auto(GStrv) processes = pks_sysfs_list(NULL, "proc");
    for (char **process = processes; *process; process++) {
        g_auto(GStrv) descriptors =
            g_ascii_isdigit(**process) ? pks_sysfs_list(NULL, "proc/%s/fd", *process) : NULL;
        for (char **descriptor = descriptors; descriptor && *descriptor; descriptor++) {
            g_autofree char *link = g_strdup_printf("/proc/%s/fd/%s", *process, *descriptor);
            g_autofree char *target = g_file_read_link(link, NULL);
            if (g_strcmp0(target, path) == 0)
                return (int)g_ascii_strtoll(*process, NULL, 10);
        }
    }
    return 0;
}

static bool fail_as_held(const pks_pci_device *device, int holder, GError **error)
{
    g_autofree char *program = pks_sysfs_text(NULL, "proc/%d/comm", holder);
    g_autofree char *who =
        program ? g_strdup_printf("%s (process %d)", program, holder) : g_strdup("another program");
    return pks_fail_system(error, "dpdk:%s is in use by %s; wait for that run to end, or stop it",
                           device->address, who);
}

/* VFIO gives a group to one process at a time, and this one may have it already, for another port. */
static bool check_group_is_free(const char *root, const pks_pci_device *device, const char *node,
                                GError **error)
{
    g_autofree char *path = g_build_filename(root ? root : "/", node, NULL);
    int group = open(path, O_RDWR | O_CLOEXEC);
    if (group >= 0)
        close(group);
    if (group >= 0 || errno != EBUSY)
        return true;
    int holder = holder_of(path);
    return holder == getpid() || fail_as_held(device, holder, error);
}

/* UIO would let a second program reset the card under the first. */
static bool check_uio(const char *root, const pks_pci_device *device, GError **error)
{
    if (geteuid() != 0)
        return pks_fail(error, PKS_ERROR_PRIVILEGE,
                        "dpdk:%s is bound to %s, which only root can use; run it with sudo", device->address,
                        device->driver);
    g_auto(GStrv) nodes = pks_sysfs_list(root, PKS_PCI_FOLDER "uio", device->address);
    g_autofree char *path = g_build_filename(root ? root : "/", "dev", nodes[0], NULL);
    int holder = nodes[0] ? holder_of(path) : 0;
    return !holder || holder == getpid() || fail_as_held(device, holder, error);
}

static bool check_memory_lock(const pks_pci_device *device, GError **error)
{
    struct rlimit limit;
    if (!pks_privilege_has(CAP_IPC_LOCK) && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
        limit.rlim_cur < (rlim_t)PKS_DPDK_HUGE_MIB << 20)
        return pks_fail(error, PKS_ERROR_PRIVILEGE,
                        "dpdk:%s locks %d MiB of memory, more than this user may; use sudo, or run: sudo "
                        "prlimit --memlock=unlimited --pid $$",
                        device->address, PKS_DPDK_HUGE_MIB);
    return true;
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
    return check_access(root, device, node, error) && check_group_is_free(root, device, node, error) &&
           check_memory_lock(device, error);
}

static bool check_verbs(const char *root, const pks_pci_device *device, GError **error)
{
    if (pks_pci_lacks_flow_steering(root, device))
        return pks_fail_system(error,
                               "dpdk:%s needs flow steering, which mlx4_core was loaded without; run: "
                               "echo " PKS_MLX4_STEERING_OPTION " | sudo tee " PKS_MLX4_OPTIONS_FILE
                               " && sudo update-initramfs -u, and reboot",
                               device->address);
    if (pks_pci_is_mlx4(device) && !device->interface[0])
        return pks_fail_system(error,
                               "dpdk:%s has no Ethernet port; run: echo eth | sudo tee /" PKS_PCI_FOLDER
                               "mlx4_port1 && sudo modprobe mlx4_en",
                               device->address, device->address);
    g_auto(GStrv) verbs = pks_sysfs_list(root, PKS_PCI_FOLDER "infiniband_verbs", device->address);
    if (!verbs[0])
        return pks_fail_system(error,
                               "dpdk:%s has no RDMA verbs device; run: sudo modprobe -a ib_uverbs %.4s_ib",
                               device->address, device->driver);
    g_autofree char *node = g_strconcat("/dev/infiniband/", verbs[0], NULL);
    if (!check_access(root, device, node, error))
        return false;
    g_autofree char *remedy = pks_privilege_remedy();
    if (!pks_privilege_has(CAP_NET_RAW))
        return pks_fail(error, PKS_ERROR_PRIVILEGE, "dpdk:%s needs the CAP_NET_RAW privilege; %s",
                        device->address, remedy);
    return check_memory_lock(device, error);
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
        return check_uio(root, device, error);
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
