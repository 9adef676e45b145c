/* The PCI diagnostics, against made-up sysfs trees. */
#include <glib/gstdio.h>
#include <unistd.h>

#include "port/dpdk/pci.h"

#define CARD "0000:03:00.0"
#define TWIN "0000:03:00.1"
#define DEVICES "sys/bus/pci/devices/"
#define NODE_1_PAGES "sys/devices/system/node/node1/hugepages/"

/* Each test has a folder of its own, which GLib removes. */
static const char *root(void)
{
    return g_get_user_data_dir();
}

static char *prepare(const char *folder, const char *name)
{
    g_autofree char *parent = g_build_filename(root(), folder, NULL);
    g_assert_no_errno(g_mkdir_with_parents(parent, 0700));
    char *path = g_build_filename(parent, name, NULL);
    g_remove(path);
    return path;
}

static void put(const char *folder, const char *name, const char *text)
{
    g_autofree char *path = prepare(folder, name);
    g_assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static void bind_driver(const char *folder, const char *driver)
{
    g_autofree char *path = prepare(folder, "driver"), *target = g_strconcat("../../drivers/", driver, NULL);
    g_assert_no_errno(symlink(target, path));
}

static void add_card(const char *folder, const char *vendor, const char *device, const char *driver)
{
    put(folder, "class", "0x020000\n");
    put(folder, "vendor", vendor);
    put(folder, "device", device);
    put(folder, "numa_node", "1\n");
    bind_driver(folder, driver);
}

static void add_iommu_group(void)
{
    put("sys/kernel/iommu_groups/7/devices", CARD, "");
    put("sys/kernel/iommu_groups/7/devices", TWIN, "");
    g_autofree char *path = prepare(DEVICES CARD, "iommu_group");
    g_assert_no_errno(symlink("../../../../kernel/iommu_groups/7", path));
}

/* `expected` is a pattern for the error, or NULL for none. */
static void assert_verdict(const char *expected)
{
    pks_pci_device device;
    g_autoptr(GError) error = NULL;
    g_assert_cmpint(pks_dpdk_pci_check(root(), CARD, &device, &error), ==, expected == NULL);
    if (expected && !g_pattern_match_simple(expected, error->message))
        g_error("\"%s\" does not match \"%s\"", error->message, expected);
}

static void test_addresses(void)
{
    g_autofree char *brief = pks_pci_parse_address("AF:00.1"), *wide = pks_pci_parse_address("10000:03:00.0");
    g_assert_cmpstr(brief, ==, "0000:af:00.1");
    g_assert_cmpstr(wide, ==, "10000:03:00.0");
    const char *bad[] = {"", "03:00", "03:00.8", "03:00.0\n", "../03:00.0", "net_null0", "\xff"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_null(pks_pci_parse_address(bad[i]));
}

/* Each remedy, once applied, leads to the next. */
static void test_from_the_kernel_to_vfio(void)
{
    assert_verdict("*not a device of this machine*");
    put(DEVICES CARD, "vendor", "0x144d\n");
    put(DEVICES CARD, "class", "0x010802\n");
    assert_verdict("*not a network card*");
    add_card(DEVICES CARD, "0x8086\n", "0x1583\n", "i40e");
    add_card(DEVICES TWIN, "0x8086\n", "0x1583\n", "i40e");
    put(DEVICES CARD "/net", "eth1", "");
    assert_verdict("*IOMMU*intel_iommu=on*");
    add_iommu_group();
    assert_verdict("*bound to i40e*ip link set eth1 down && *modprobe vfio-pci && *--bind=vfio-pci " CARD);
    bind_driver(DEVICES CARD, "vfio-pci");
    assert_verdict("*shares IOMMU group 7 with " TWIN "*--bind=vfio-pci " TWIN);
    bind_driver(DEVICES TWIN, "vfio-pci");
    assert_verdict("*/dev/vfio/7, which is missing*");

    put("dev/vfio", "7", "");
    if (geteuid() != 0) {
        g_autofree char *node = g_build_filename(root(), "dev/vfio/7", NULL);
        g_assert_no_errno(g_chmod(node, 0));
        assert_verdict("*sudo chown * /dev/vfio/7");
        return;
    }
    put("sys/devices/system/node/node0/hugepages/hugepages-2048kB", "free_hugepages", "1024\n");
    put(NODE_1_PAGES "hugepages-2048kB", "free_hugepages", "10\n");
    assert_verdict("*there are 20; run: sudo dpdk-hugepages.py --pagesize 2M --node 1 --reserve 2G");
    put(NODE_1_PAGES "hugepages-1048576kB", "free_hugepages", "1\n");
    assert_verdict(NULL);
}

static void test_mellanox_stays_with_the_kernel(void)
{
    add_card(DEVICES CARD, "0x15b3\n", "0x1017\n", "vfio-pci");
    assert_verdict("*must keep its own*--bind=mlx5_core " CARD);
    bind_driver(DEVICES CARD, "mlx5_core");
    assert_verdict("*modprobe -a ib_uverbs mlx5_ib");
    put(DEVICES CARD "/infiniband_verbs", "uverbs2", "");
    assert_verdict("*/dev/infiniband/uverbs2*");
}

static void test_listing(void)
{
    add_card(DEVICES "0000:81:00.0", "0x15b3\n", "0x1017\n", "mlx5_core");
    add_card(DEVICES CARD, "0x8086\n", "0x1592\n", "vfio-pci");
    add_card(DEVICES TWIN, "0x8086\n", "0x1592\n", "ice");
    add_card(DEVICES "0000:04:00.0", "0x10de\n", "0x2204\n", "vfio-pci");
    put(DEVICES "0000:04:00.0", "class", "0x030000\n");

    g_autoptr(GArray) devices = pks_pci_list_dpdk_cards(root());
    const pks_pci_device *found = (pks_pci_device *)devices->data;
    g_assert_cmpuint(devices->len, ==, 2);
    g_assert_cmpstr(found[0].address, ==, CARD);
    g_assert_cmpint(found[0].numa_node, ==, 1);
    g_assert_cmpstr(pks_dpdk_pci_driver(&found[0]), ==, "net_ice");
    g_assert_cmpstr(found[1].driver, ==, "mlx5_core");
    g_assert_cmpstr(pks_dpdk_pci_driver(&found[1]), ==, "net_mlx5");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
    g_test_add_func("/dpdk-pci/addresses", test_addresses);
    g_test_add_func("/dpdk-pci/from-the-kernel-to-vfio", test_from_the_kernel_to_vfio);
    g_test_add_func("/dpdk-pci/mellanox-stays-with-the-kernel", test_mellanox_stays_with_the_kernel);
    g_test_add_func("/dpdk-pci/listing", test_listing);
    return g_test_run();
}
