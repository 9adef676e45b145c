/* The doctor's checks on a made-up host: two sockets and a 40 Gbit/s NIC, laid out as the kernel's
 * Documentation/ABI describes. It starts well tuned, and each case spoils one thing. */
#include <glib/gstdio.h>
#include <unistd.h>

#include "host/cpus.h"
#include "host/doctor/exam.h"
#include "host/sysfs.h"

#define ADDRESS "0000:83:00.0"
#define BRIDGE "sys/devices/pci0000:80/0000:80:02.0/"
#define NIC BRIDGE ADDRESS "/"
#define NODES "sys/devices/system/node/"
#define CLOCK "sys/devices/system/clocksource/clocksource0/"
#define GBPS UINT64_C(1000000000)

typedef struct {
    char *root;
    pks_doctor_request request;
    pks_patient patient;
} host;

static char *prepare(const host *h, const char *name)
{
    char *path = g_build_filename(h->root, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_assert_cmpint(g_mkdir_with_parents(folder, 0700), ==, 0);
    g_remove(path);
    return path;
}

static void put_bytes(const host *h, const char *name, const void *bytes, size_t size)
{
    g_autofree char *path = prepare(h, name);
    g_assert_true(g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static void put(const host *h, const char *name, const char *text)
{
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    put_bytes(h, name, line, strlen(line));
}

static void put_link(const host *h, const char *name, const char *target)
{
    g_autofree char *path = prepare(h, name);
    g_autofree char *absolute = g_build_filename(h->root, target, NULL);
    g_assert_cmpint(symlink(absolute, path), ==, 0);
}

static void take_away(const host *h, const char *name)
{
    g_free(prepare(h, name));
}

/* Power management at 0x40, then PCIe at 0xa0 with a payload of 256 bytes. */
static void put_config(const host *h, unsigned read_request_code, size_t readable_bytes)
{
    uint8_t config[256] = {[0x34] = 0x40, [0x40] = 0x01, [0x41] = 0xa0, [0xa0] = 0x10, [0xa8] = 0x20};
    config[0xa9] = (uint8_t)(read_request_code << 4);
    put_bytes(h, NIC "config", config, readable_bytes);
}

static void lay_out_files(const host *h)
{
    static const char *const files[][2] = {
        {NIC "vendor", "0x8086"},
        {NIC "numa_node", "1"},
        {NIC "current_link_speed", "8.0 GT/s PCIe"},
        {NIC "current_link_width", "8"},
        {NIC "max_link_speed", "8.0 GT/s PCIe"},
        {NIC "max_link_width", "8"},
        {BRIDGE "current_link_speed", "8.0 GT/s PCIe"},
        {BRIDGE "current_link_width", "8"},
        {NIC "msi_irqs/90", "msix"},
        {NIC "msi_irqs/91", "msix"},
        {NIC "msi_irqs/92", "msix"},
        {"proc/irq/90/effective_affinity_list", "8"},
        {"proc/irq/91/effective_affinity_list", "9"},
        {"proc/irq/92/smp_affinity_list", "8-15"},
        {NODES "online", "0-1"},
        {NODES "node0/cpulist", "0-7"},
        {NODES "node1/cpulist", "8-15"},
        {NODES "node1/hugepages/hugepages-2048kB/free_hugepages", "0"},
        {NODES "node1/hugepages/hugepages-2048kB/nr_hugepages", "100"},
        {NODES "node1/hugepages/hugepages-1048576kB/free_hugepages", "2"},
        {"sys/devices/system/cpu/cpu1/online", "1"},
        {"sys/devices/system/cpu/cpu8/cpufreq/scaling_governor", "performance"},
        {"sys/devices/system/cpu/cpu9/cpufreq/scaling_governor", "performance"},
        {CLOCK "current_clocksource", "tsc"},
        {CLOCK "available_clocksource", "tsc hpet acpi_pm "},
        {"sys/kernel/iommu_groups/41/type", "identity"},
        {"proc/1/comm", "systemd"},
        {"proc/sys/kernel/osrelease", "6.12.9-amd64"},
        {"proc/sys/net/core/wmem_max", "212992"},
        {"proc/sys/net/ipv4/tcp_rmem", "4096\t131072\t6291456"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        put(h, files[i][0], files[i][1]);
    put_config(h, 5, 256);
    put_link(h, "sys/bus/pci/devices/" ADDRESS, BRIDGE ADDRESS);
    put_link(h, NIC "driver", "sys/bus/pci/drivers/i40e");
    put_link(h, NIC "iommu_group", "sys/kernel/iommu_groups/41");
}

static void set_up(host *h, G_GNUC_UNUSED const void *data)
{
    h->root = g_dir_make_tmp("pktsmith-doctor-XXXXXX", NULL);
    lay_out_files(h);
    h->request = (pks_doctor_request){.port = "eth1", .frame_bytes = 9000, .cpus = "8,9", .root = h->root};
    h->patient = (pks_patient){
        .has_interface = true,
        .interface = {.name = "eth1",
                      .driver = "i40e",
                      .is_up = true,
                      .has_carrier = true,
                      .mtu = 9000,
                      .max_mtu = 9702,
                      .speed_bps = 40 * GBPS},
        .nic = {.has_rings = true,
                .has_channels = true,
                .has_coalescing = true,
                .has_pause = true,
                .has_offloads = true,
                .rings =
                    {.rx_pending = 4096, .rx_max_pending = 8160, .tx_pending = 4096, .tx_max_pending = 8160},
                .channels = {.combined_count = 8, .max_combined = 64},
                .coalescing = {.rx_coalesce_usecs = 50},
                .has_xdp_sockets = PKS_YES,
                .has_zero_copy = PKS_YES},
        .pci_address = ADDRESS,
        .has_net_raw = true,
        .has_net_admin = true,
        .has_bpf = true,
    };
}

static void remove_tree(const char *path)
{
    if (g_remove(path) == 0)
        return;
    g_auto(GStrv) names = pks_sysfs_list(path, ".");
    for (char **name = names; *name; name++) {
        g_autofree char *inner = g_build_filename(path, *name, NULL);
        remove_tree(inner);
    }
    g_remove(path);
}

static void tear_down(host *h, G_GNUC_UNUSED const void *data)
{
    remove_tree(h->root);
    g_free(h->root);
}

/* `pattern` is matched against "status: found | advice". */
static void expect_in(const pks_diagnosis *diagnosis, const char *name, const char *pattern)
{
    for (guint i = 0; i < diagnosis->checks->len; i++) {
        const pks_check *check = &g_array_index(diagnosis->checks, pks_check, i);
        if (!g_str_equal(check->name, name))
            continue;
        g_autofree char *text =
            g_strdup_printf("%s: %s | %s", pks_check_status_name(check->status), check->found, check->advice);
        if (!g_pattern_match_simple(pattern, text))
            g_test_fail_printf("%s gave \"%s\", not \"%s\"", name, text, pattern);
        if (check->status >= PKS_CHECK_WARN)
            g_assert_cmpstr(check->advice, !=, "");
        return;
    }
    g_test_fail_printf("no check is called %s", name);
}

static void expect(const host *h, const char *name, const char *pattern)
{
    g_autoptr(pks_diagnosis) diagnosis = pks_doctor_judge(&h->request, &h->patient, NULL);
    expect_in(diagnosis, name, pattern);
}

#define CASE(name) static void name(host *h, G_GNUC_UNUSED const void *data)

CASE(tuned)
{
    g_autoptr(pks_diagnosis) diagnosis = pks_doctor_judge(&h->request, &h->patient, NULL);
    expect_in(diagnosis, "dpdk_binding", "info: bound to i40e*");
    g_assert_cmpuint(pks_diagnosis_count(diagnosis, PKS_CHECK_OK), ==, diagnosis->checks->len - 1);
}

CASE(silent)
{
    remove_tree(h->root);
    h->patient.nic = (pks_nic_settings){0};
    h->patient.interface.speed_bps = 0;
    h->patient.has_net_admin = false;
    h->request.rtt_ns = 1000000;
    static const char *const names[] = {"speed",         "rings",        "queues",       "coalescing",
                                        "offloads",      "pause",        "pcie_link",    "pcie_read_request",
                                        "numa",          "irq_affinity", "cpu_governor", "clock_source",
                                        "socket_buffer", "af_xdp",       "hugepages",    "iommu",
                                        "bdp",           "tcp_sack",     "tcp_rmem",     "rmem_max"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        expect(h, names[i], "unknown: *");
}

CASE(link_state)
{
    pks_interface *interface = &h->patient.interface;
    interface->has_carrier = false;
    expect(h, "carrier", "fail: no carrier*");
    interface->is_half_duplex = true;
    expect(h, "speed", "warn: *half duplex*");
    h->request.rate_bps = 100 * GBPS;
    expect(h, "speed", "fail: 40.000 Gbit/s, below the 100.000 Gbit/s asked*");
    h->request.frame_bytes = 9014;
    expect(h, "mtu", "ok: *");
    h->request.frame_bytes = 9015;
    expect(h, "mtu", "fail: * | ip link set eth1 mtu 9001");
    h->request.frame_bytes = 12000;
    expect(h, "mtu", "fail: *at most 9716 bytes");
    interface->counters.rx_crc_errors = 1200;
    expect(h, "errors", "warn: *1,200 bad FCS*ethtool -m eth1*");
}

CASE(driver_settings)
{
    pks_nic_settings *nic = &h->patient.nic;
    nic->rings.rx_pending = 512;
    expect(h, "rings", "warn: * | ethtool -G eth1 rx 4096 tx 4096");
    nic->coalescing.rx_coalesce_usecs = 1000;
    expect(h, "coalescing", "warn: 1000 us, in which 554 frames* | ethtool -C eth1 rx-usecs 50");
    nic->coalescing.rx_coalesce_usecs = 0;
    expect(h, "coalescing", "warn: off*");
    nic->coalescing.use_adaptive_rx_coalesce = true;
    expect(h, "coalescing", "info: *adaptive-rx off*");
    nic->channels.combined_count = 1;
    expect(h, "queues", "warn: 1 of 64* | ethtool -L eth1 combined 2");
    nic->gro = nic->lro = true;
    expect(h, "offloads", "warn: on: gro, lro | ethtool -K eth1 gro off lro off");
    nic->pause.rx_pause = true;
    expect(h, "pause", "warn: the NIC obeys * | ethtool -A eth1 rx off tx off");
    h->request.rate_bps = GBPS;
    expect(h, "rings", "ok: *");
    expect(h, "queues", "ok: *");
    h->request.rate_bps = 0;
    h->request.frame_bytes = 60;
    expect(h, "queues", "warn: *59.524 Mpps*dpdk: port");
}

CASE(pcie)
{
    /* 63.0 Gbit/s of PCIe, in which 9000 bytes take 36 headers of 24 bytes and a descriptor. */
    expect(h, "pcie_link", "ok: 8 GT/s x8: about 57.6 Gbit/s of 9000-byte frames | ");
    put(h, BRIDGE "current_link_speed", "5.0 GT/s PCIe");
    expect(h, "pcie_link", "fail: 5 GT/s x8 (the card can do 8 GT/s x8): about 29.2 Gbit/s*slot*");
    put(h, NIC "current_link_width", "4");
    expect(h, "pcie_link", "fail: 8 GT/s x4 *");
    h->request.rate_bps = 10 * GBPS;
    expect(h, "pcie_link", "info: 8 GT/s x4 *");
    put(h, NIC "current_link_speed", "Unknown");
    expect(h, "pcie_link", "unknown: *");

    put_config(h, 2, 256);
    expect(h, "pcie_read_request", "ok: 512 bytes | ");
    h->request.rate_bps = 40 * GBPS;
    expect(h, "pcie_read_request", "warn: 512 bytes | setpci -s " ADDRESS " CAP_EXP+8.w=5000:7000*");
    put_config(h, 2, 64);
    expect(h, "pcie_read_request", "unknown: *root*");
}

CASE(placement)
{
    h->request.cpus = "7-9";
    expect(h, "numa", "warn: *1 of the 3 in use | *--cpus 8-15");
    put(h, "proc/irq/91/effective_affinity_list", "3");
    expect(h, "irq_affinity", "warn: 1 of 3 interrupts*another node | for n in *echo 8-15 >*");
    put(h, "proc/irq/91/effective_affinity_list", "8");
    put(h, "proc/irq/92/effective_affinity_list", "8");
    expect(h, "irq_affinity", "warn: all 3 interrupts land on one CPU*");
    put(h, "proc/irq/92/effective_affinity_list", "10");
    put(h, NIC "numa_node", "-1");
    expect(h, "numa", "unknown: *");
    expect(h, "irq_affinity", "unknown: *");
    put(h, NODES "online", "0");
    expect(h, "numa", "ok: *");
    put(h, "proc/812/comm", "irqbalance");
    expect(h, "irq_affinity", "warn: irqbalance* | systemctl stop irqbalance\n*");
}

CASE(kernel)
{
    put(h, "sys/devices/system/cpu/cpu9/cpufreq/scaling_governor", "powersave");
    expect(h, "cpu_governor", "warn: powersave on 1 of 2 CPUs | echo performance*");
    put(h, CLOCK "current_clocksource", "hpet");
    expect(h, "clock_source", "warn: hpet* | echo tsc > *");
    put(h, "sys/kernel/iommu_groups/41/type", "DMA-FQ");
    expect(h, "iommu", "warn: *iommu=pt");
    h->patient.has_net_admin = false;
    expect(h, "socket_buffer", "warn: at most 212,992 bytes | sysctl -w net.core.wmem_max=*");
    put(h, "proc/sys/kernel/osrelease", "6.1.0-28-amd64");
    expect(h, "af_xdp", "info: Linux 6.1.0-28-amd64 cannot carry*");
    h->patient.path = PKS_PATH_XDP;
    expect(h, "af_xdp", "fail: *");
    expect(h, "privileges", "warn: *setcap cap_net_raw,cap_net_admin,cap_bpf*");
    h->patient.has_net_raw = false;
    expect(h, "privileges", "fail: *");
}

static void expect_of_dpdk(host *h, const char *name, const char *pattern)
{
    h->request.port = "dpdk:83:00.0,some_argument=1";
    g_autoptr(pks_diagnosis) diagnosis = pks_doctor_examine(&h->request, NULL);
    expect_in(diagnosis, name, pattern);
}

CASE(dpdk)
{
    expect_of_dpdk(h, "dpdk_binding", "fail: bound to i40e | *dpdk-devbind.py --bind=vfio-pci " ADDRESS);
    put_link(h, NIC "driver", "sys/bus/pci/drivers/vfio-pci");
    put(h, "dev/vfio/41", "");
    expect_of_dpdk(h, "dpdk_binding", "ok: *");
    expect_of_dpdk(h, "privileges", "ok: /dev/vfio/41*");
    expect_of_dpdk(h, "carrier", "unknown: *");
    expect_of_dpdk(h, "hugepages", "ok: 2048 MiB free on the NIC's node*");
    put(h, NODES "node1/hugepages/hugepages-1048576kB/free_hugepages", "0");
    put(h, NODES "node1/hugepages/hugepages-2048kB/free_hugepages", "100");
    expect_of_dpdk(h, "hugepages",
                   "fail: * | echo 612 > /" NODES "node1/hugepages/hugepages-2048kB/nr_hugepages");
    expect(h, "hugepages", "info: *");
    take_away(h, NIC "iommu_group");
    expect_of_dpdk(h, "iommu", "fail: off*");
    put(h, NIC "vendor", "0x15b3");
    put(h, NIC "device", "0x1017");
    expect_of_dpdk(h, "dpdk_binding", "fail: bound to vfio-pci | *--bind=mlx5_core " ADDRESS);
    put_link(h, NIC "driver", "sys/bus/pci/drivers/mlx5_core");
    expect_of_dpdk(h, "iommu", "ok: *");
    expect_of_dpdk(h, "dpdk_binding", "ok: *");
}

CASE(tcp)
{
    h->request.rate_bps = 10 * GBPS;
    h->request.rtt_ns = 20000000;
    expect(h, "bdp", "info: * 25,000,000 bytes*rfc6349 *--connections 1");
    expect(h, "tcp_rmem", "warn: *about 1.258 Gbit/s | sysctl -w net.ipv4.tcp_rmem='4096 131072 50000000'");
    expect(h, "wmem_max", "warn: * | sysctl -w net.core.wmem_max=25000000");
    /* The advice must still fit the kernel's int. */
    h->request.rate_bps = 400 * GBPS;
    h->request.rtt_ns = 100000000;
    expect(h, "bdp", "warn: * 5,000,000,000 bytes*rfc6349 *--connections 5");
    expect(h, "tcp_rmem", "warn: * 2147450880'");
}

static void test_cpu_lists(void)
{
    g_autoptr(GArray) cpus = pks_cpus_parse("6, 2-4,3,0..1", NULL);
    const int expected[] = {6, 2, 3, 4, 0, 1};
    g_assert_cmpuint(cpus->len, ==, G_N_ELEMENTS(expected));
    g_assert_cmpint(memcmp(cpus->data, expected, sizeof expected), ==, 0);
    static const char *const bad[] = {"", ",", "1,", "-1", "4-2", "1-", "a", "1-2-3", "0-99999999999"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_null(pks_cpus_parse(bad[i], NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
#define ADD(name) g_test_add("/doctor/" #name, host, NULL, set_up, name, tear_down)
    ADD(tuned);
    ADD(silent);
    ADD(link_state);
    ADD(driver_settings);
    ADD(pcie);
    ADD(placement);
    ADD(kernel);
    ADD(dpdk);
    ADD(tcp);
    g_test_add_func("/cpus/lists", test_cpu_lists);
    return g_test_run();
}
