#include "host/pci.h"

#include <net/if_arp.h>

#include "host/sysfs.h"

enum {
    CLASS_NETWORK = 0x02,
    MLX4_VIRTUAL_FUNCTION_ID = 0x1004,
    FIRST_MLX5_ID = 0x1011,
};

char *pks_pci_parse_address(const char *text)
{
    if (!g_regex_match_simple("^([0-9a-f]{4,5}:)?[0-9a-f]{2}:[0-9a-f]{2}\\.[0-7]\\z", text,
                              G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return NULL;
    g_autofree char *lower = g_ascii_strdown(text, -1);
    return g_strconcat(strlen(text) == strlen("03:00.0") ? "0000:" : "", lower, NULL);
}

/* Names do not sort as the ports do, and a port in InfiniBand mode has an interface too. */
static void read_mlx4_ports(const char *root, char **interfaces, pks_pci_device *device)
{
    for (char **name = interfaces; *name; name++) {
        int64_t port = pks_sysfs_number(root, PKS_PCI_FOLDER "net/%s/dev_port", device->address, *name);
        int64_t type = pks_sysfs_number(root, PKS_PCI_FOLDER "net/%s/type", device->address, *name);
        if (port >= 0 && port < PKS_PCI_MAX_PORTS && type == ARPHRD_ETHER)
            g_strlcpy(device->ports[port], *name, sizeof device->ports[port]);
    }
    g_strlcpy(device->interface, device->ports[device->ports[0][0] ? 0 : 1], sizeof device->interface);
}

bool pks_pci_read(const char *root, const char *address, pks_pci_device *device)
{
    int64_t vendor_id = pks_sysfs_number(root, PKS_PCI_FOLDER "vendor", address);
    if (vendor_id < 0)
        return false;
    *device = (pks_pci_device){
        .vendor_id = (uint16_t)vendor_id,
        .device_id = (uint16_t)pks_sysfs_number(root, PKS_PCI_FOLDER "device", address),
        .numa_node = (int)pks_sysfs_number(root, PKS_PCI_FOLDER "numa_node", address),
        .is_network_card = pks_sysfs_number(root, PKS_PCI_FOLDER "class", address) >> 16 == CLASS_NETWORK,
    };
    g_autofree char *driver = pks_sysfs_link_name(root, PKS_PCI_FOLDER "driver", address);
    g_autofree char *group = pks_sysfs_link_name(root, PKS_PCI_FOLDER "iommu_group", address);
    g_auto(GStrv) interfaces = pks_sysfs_list(root, PKS_PCI_FOLDER "net", address);
    g_strlcpy(device->address, address, sizeof device->address);
    g_strlcpy(device->driver, driver ? driver : "", sizeof device->driver);
    g_strlcpy(device->iommu_group, group ? group : "", sizeof device->iommu_group);
    g_strlcpy(device->interface, interfaces[0] ? interfaces[0] : "", sizeof device->interface);
    if (pks_pci_is_mlx4(device))
        read_mlx4_ports(root, interfaces, device);
    return true;
}

bool pks_pci_must_be_shared(const pks_pci_device *device)
{
    return device->vendor_id == PKS_VENDOR_MELLANOX;
}

bool pks_pci_is_mlx4(const pks_pci_device *device)
{
    return device->vendor_id == PKS_VENDOR_MELLANOX && device->device_id < FIRST_MLX5_ID;
}

bool pks_pci_choose_port(pks_pci_device *device, char *const *arguments, GError **error)
{
    if (!pks_pci_is_mlx4(device))
        return true;
    for (int given = 0; *arguments; arguments++) {
        if (!g_str_has_prefix(*arguments, "port="))
            continue;
        guint64 port;
        if (given++ ||
            !g_ascii_string_to_unsigned(*arguments + strlen("port="), 10, 0, PKS_PCI_MAX_PORTS - 1, &port,
                                        NULL) ||
            !device->ports[port][0])
            return pks_fail_input(error,
                                  "dpdk:%s takes one Ethernet port, counted from 0, and cannot take %s; "
                                  "`pktsmith ports` lists them",
                                  device->address, *arguments);
        g_strlcpy(device->interface, device->ports[port], sizeof device->interface);
    }
    return true;
}

/* A virtual function steers as its host does. */
bool pks_pci_lacks_flow_steering(const char *root, const pks_pci_device *device)
{
    return pks_pci_is_mlx4(device) && device->device_id != MLX4_VIRTUAL_FUNCTION_ID &&
           pks_sysfs_number(root, "sys/module/mlx4_core/parameters/log_num_mgm_entry_size") > 0;
}

const char *pks_pci_driver_for_dpdk(const pks_pci_device *device)
{
    if (!pks_pci_must_be_shared(device))
        return "vfio-pci";
    return pks_pci_is_mlx4(device) ? "mlx4_core" : "mlx5_core";
}

pks_pci_binding pks_pci_binding_of(const pks_pci_device *device)
{
    static const char *const shared_drivers[] = {"mlx5_core", "mlx4_core", NULL};
    static const char *const uio_drivers[] = {"igb_uio", "uio_pci_generic", NULL};
    if (pks_pci_must_be_shared(device))
        return g_strv_contains(shared_drivers, device->driver) ? PKS_BINDING_SHARED : PKS_BINDING_NONE;
    if (g_str_equal(device->driver, "vfio-pci"))
        return PKS_BINDING_VFIO;
    return g_strv_contains(uio_drivers, device->driver) ? PKS_BINDING_UIO : PKS_BINDING_NONE;
}

static int compare_addresses(const void *a, const void *b)
{
    return strcmp(((const pks_pci_device *)a)->address, ((const pks_pci_device *)b)->address);
}

GArray *pks_pci_list_dpdk_cards(const char *root)
{
    GArray *cards = g_array_new(false, false, sizeof(pks_pci_device));
    g_auto(GStrv) addresses = pks_sysfs_list(root, PKS_PCI_FOLDER, "");
    for (char **address = addresses; *address; address++) {
        pks_pci_device device;
        if (pks_pci_read(root, *address, &device) && device.is_network_card &&
            pks_pci_binding_of(&device) != PKS_BINDING_NONE)
            g_array_append_val(cards, device);
    }
    g_array_sort(cards, compare_addresses);
    return cards;
}

char *pks_pci_vfio_node(const char *root, const pks_pci_device *device)
{
    g_autofree char *unsafe = g_strconcat("noiommu-", device->iommu_group, NULL);
    g_auto(GStrv) nodes = pks_sysfs_list(root, "dev/vfio");
    return g_strconcat("/dev/vfio/",
                       g_strv_contains((const char *const *)nodes, unsafe) ? unsafe : device->iommu_group,
                       NULL);
}

char *pks_hugepages_folder(int numa_node)
{
    return numa_node < 0 ? g_strdup("sys/kernel/mm/hugepages")
                         : g_strdup_printf("sys/devices/system/node/node%d/hugepages", numa_node);
}

int64_t pks_hugepages_free_mib(const char *root, int numa_node)
{
    g_autofree char *folder = pks_hugepages_folder(numa_node);
    g_auto(GStrv) pools = pks_sysfs_list(root, "%s", folder);
    int64_t free_kib = 0;
    for (char **pool = pools; *pool; pool++) {
        int64_t page_kib = g_ascii_strtoll(*pool + strcspn(*pool, G_CSET_DIGITS), NULL, 10);
        int64_t pages = pks_sysfs_number(root, "%s/%s/free_hugepages", folder, *pool);
        free_kib += page_kib * MAX(pages, 0);
    }
    return pools[0] ? free_kib / 1024 : -1;
}
