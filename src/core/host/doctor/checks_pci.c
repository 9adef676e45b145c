/* The doctor's checks of where the NIC sits: its PCIe link, its NUMA node and its interrupts. */
#include <linux/pci_regs.h>
#include <stdlib.h>

#include "base/limits.h"
#include "base/units.h"
#include "host/cpus.h"
#include "host/doctor/exam.h"
#include "host/sysfs.h"

enum {
    PCIE_PACKET_OVERHEAD_BYTES = 24,
    USUAL_PAYLOAD_BYTES = 256,
    DESCRIPTOR_BYTES = 16,
    MAX_CAPABILITIES = 48,
};

static bool needs_pci(pks_exam *exam)
{
    if (!exam->pci)
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "not a PCI device");
    return exam->pci;
}

/* The PCIe Device Control register, or -1. Only root may read that far. */
static int read_device_control(const pks_exam *exam)
{
    g_autoptr(GBytes) file = pks_sysfs_bytes(exam->root, PKS_PCI_FOLDER "config", exam->pci->address);
    size_t size = 0;
    const uint8_t *config = file ? g_bytes_get_data(file, &size) : NULL;
    size_t at = size > PCI_CAPABILITY_LIST ? config[PCI_CAPABILITY_LIST] & ~3U : 0;
    for (int i = 0; i < MAX_CAPABILITIES && at && at + PCI_EXP_DEVCTL + 1 < size; i++) {
        if (config[at + PCI_CAP_LIST_ID] == PCI_CAP_ID_EXP)
            return config[at + PCI_EXP_DEVCTL] | config[at + PCI_EXP_DEVCTL + 1] << 8;
        at = config[at + PCI_CAP_LIST_NEXT] & ~3U;
    }
    return -1;
}

typedef struct {
    double gigatransfers;
    int lanes;
} pcie_link;

/* `which` is current or max. A device that cannot tell says "Unknown", and 0 or 255 lanes. */
static pcie_link read_link(const char *folder, const char *which)
{
    g_autofree char *speed = pks_sysfs_text(folder, "%s_link_speed", which);
    int64_t lanes = pks_sysfs_number(folder, "%s_link_width", which);
    return (pcie_link){speed ? g_ascii_strtod(speed, NULL) : 0, lanes > 0 && lanes <= 32 ? (int)lanes : 0};
}

static double link_bps(pcie_link link)
{
    double coding = link.gigatransfers < 8 ? 8.0 / 10 : 128.0 / 130;
    return link.gigatransfers * 1e9 * link.lanes * coding;
}

/* The device's folder lies inside that of each bridge between it and the CPU. */
static pcie_link narrowest_link(const char *device_folder)
{
    pcie_link narrowest = read_link(device_folder, "current");
    g_autofree char *folder = realpath(device_folder, NULL);
    for (char *slash; folder && (slash = strrchr(folder, '/')) && slash != folder;) {
        *slash = '\0';
        pcie_link link = read_link(folder, "current");
        if (link_bps(link) > 0 && link_bps(link) < link_bps(narrowest))
            narrowest = link;
    }
    return narrowest;
}

/* The Ethernet wire rate that the link can feed, once each frame's descriptor and PCIe headers are paid. */
static double carried_bps(const pks_exam *exam, pcie_link link)
{
    int control = read_device_control(exam);
    uint32_t payload_bytes =
        control < 0 ? USUAL_PAYLOAD_BYTES : 128U << ((control & PCI_EXP_DEVCTL_PAYLOAD) >> 5);
    uint32_t packets = (exam->frame_bytes + payload_bytes - 1) / payload_bytes;
    double bus_bytes = exam->frame_bytes + DESCRIPTOR_BYTES + packets * PCIE_PACKET_OVERHEAD_BYTES;
    return link_bps(link) * (exam->frame_bytes + PKS_WIRE_OVERHEAD_BYTES) / bus_bytes;
}

static void check_pcie_link(pks_exam *exam)
{
    if (!needs_pci(exam))
        return;
    g_autofree char *folder =
        g_strdup_printf("%s/" PKS_PCI_FOLDER, exam->root ? exam->root : "", exam->pci->address);
    pcie_link link = narrowest_link(folder), best = read_link(folder, "max");
    if (link_bps(link) <= 0) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "the device does not tell its PCIe link");
        return;
    }
    double bps = carried_bps(exam, link);
    bool is_degraded = link_bps(link) < link_bps(best);
    bool is_too_slow = bps < (double)exam->rate_bps;
    pks_check_status status = is_degraded ? PKS_CHECK_INFO : PKS_CHECK_OK;
    if (is_too_slow)
        status = PKS_CHECK_FAIL;
    else if (is_degraded && !exam->rate_bps)
        status = PKS_CHECK_WARN;
    g_autofree char *ability =
        g_strdup_printf(" (the card can do %g GT/s x%d)", best.gigatransfers, best.lanes);
    pks_exam_find(exam, status, "%g GT/s x%d%s: about %.1f Gbit/s of %u-byte frames", link.gigatransfers,
                  link.lanes, is_degraded ? ability : "", bps / 1e9, exam->frame_bytes);
    if (is_degraded)
        pks_exam_advise(exam, "dmidecode -t slot  # then move the card to a slot with %d lanes at %g GT/s",
                        best.lanes, best.gigatransfers);
    else if (is_too_slow)
        pks_exam_advise(exam, "# the card is at its own limit: share the load between two cards");
}

static void check_read_request(pks_exam *exam)
{
    if (!needs_pci(exam))
        return;
    int control = read_device_control(exam);
    if (control < 0) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "the device is not PCIe, or only root may read the setting");
        return;
    }
    uint32_t bytes = 128U << ((control & PCI_EXP_DEVCTL_READRQ) >> 12);
    double bps = (double)exam->rate_bps;
    uint32_t wanted_bytes = bps >= 25e9 ? 1024 : (bps > 1e9 || !exam->rate_bps ? 512 : 128);
    /* A request never spans two frames. */
    bool is_small = bytes < MIN(wanted_bytes, exam->frame_bytes);
    pks_exam_find(exam, is_small ? PKS_CHECK_WARN : PKS_CHECK_OK, "%u bytes", bytes);
    if (is_small)
        pks_exam_advise(exam, "setpci -s %s CAP_EXP+8.w=%x:%x  # 4096 bytes, until the next boot",
                        exam->pci->address, PCI_EXP_DEVCTL_READRQ_4096B, PCI_EXP_DEVCTL_READRQ);
}

static uint32_t count_among(const GArray *cpus, const GArray *among)
{
    uint32_t count = 0;
    for (guint i = 0; i < cpus->len; i++)
        count += pks_cpus_contain(among, g_array_index(cpus, int, i));
    return count;
}

static char *near_cpu_list(const pks_exam *exam)
{
    return pks_sysfs_text(exam->root, "sys/devices/system/node/node%d/cpulist", exam->numa_node);
}

static void check_numa(pks_exam *exam)
{
    if (!needs_pci(exam))
        return;
    g_autofree char *nodes = pks_sysfs_text(exam->root, "sys/devices/system/node/online");
    g_autoptr(GArray) near = pks_cpus_of_node(exam->root, exam->numa_node);
    if (g_strcmp0(nodes, "0") == 0) {
        pks_exam_find(exam, PKS_CHECK_OK, "the host has one node");
        return;
    }
    if (!near) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "the firmware does not tell which CPUs the NIC is near");
        return;
    }
    g_autofree char *list = near_cpu_list(exam);
    uint32_t near_count = count_among(exam->cpus, near);
    /* Left to choose, workers take near CPUs first. */
    if (exam->request->cpus ? near_count == exam->cpus->len : near_count > 0) {
        pks_exam_find(exam, PKS_CHECK_OK, "node %d; workers run on its CPUs, %s", exam->numa_node, list);
        return;
    }
    pks_exam_find(exam, PKS_CHECK_WARN, "node %d has CPUs %s; on another node: %u of the %u in use",
                  exam->numa_node, list, exam->cpus->len - near_count, exam->cpus->len);
    pks_exam_advise(exam, "# give the run --cpus %s", list);
}

static bool irqbalance_is_running(const char *root)
{
    g_auto(GStrv) entries = pks_sysfs_list(root, "proc");
    for (char **entry = entries; *entry; entry++) {
        g_autofree char *name =
            g_ascii_isdigit(**entry) ? pks_sysfs_text(root, "proc/%s/comm", *entry) : NULL;
        if (g_strcmp0(name, "irqbalance") == 0)
            return true;
    }
    return false;
}

static GArray *cpus_of_interrupt(const char *root, const char *number)
{
    g_autofree char *effective = pks_sysfs_text(root, "proc/irq/%s/effective_affinity_list", number);
    g_autofree char *allowed = pks_sysfs_text(root, "proc/irq/%s/smp_affinity_list", number);
    const char *list = effective && effective[0] ? effective : allowed;
    return list ? pks_cpus_parse(list, NULL) : NULL;
}

typedef struct {
    uint32_t count, far_count;
    bool share_one_cpu;
} interrupt_survey;

static interrupt_survey survey_interrupts(const pks_exam *exam)
{
    g_autoptr(GArray) near = pks_cpus_of_node(exam->root, exam->numa_node);
    g_auto(GStrv) numbers = pks_sysfs_list(exam->root, PKS_PCI_FOLDER "msi_irqs", exam->pci->address);
    interrupt_survey survey = {.share_one_cpu = true};
    int first_cpu = -1;
    for (char **number = numbers; *number; number++) {
        g_autoptr(GArray) cpus = cpus_of_interrupt(exam->root, *number);
        if (!cpus)
            continue;
        if (survey.count++ == 0)
            first_cpu = g_array_index(cpus, int, 0);
        survey.far_count += near && count_among(cpus, near) < cpus->len;
        survey.share_one_cpu &= cpus->len == 1 && g_array_index(cpus, int, 0) == first_cpu;
    }
    /* One of a NIC's interrupts is for its link, so two are one queue. */
    survey.share_one_cpu &=
        survey.count > 2 && pks_sysfs_number(exam->root, "sys/devices/system/cpu/cpu1/online") == 1;
    return survey;
}

static void check_irq_affinity(pks_exam *exam)
{
    if (!needs_pci(exam))
        return;
    if (exam->patient->path == PKS_PATH_DPDK) {
        pks_exam_find(exam, PKS_CHECK_INFO, "DPDK polls, and takes no interrupts for frames");
        return;
    }
    interrupt_survey survey = survey_interrupts(exam);
    bool is_balanced = irqbalance_is_running(exam->root);
    const char *also = is_balanced ? ", and irqbalance moves them" : "";
    g_autofree char *near = near_cpu_list(exam);
    g_autofree char *nodes = pks_sysfs_text(exam->root, "sys/devices/system/node/online");
    if (!survey.count)
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "the device shows no interrupts");
    else if (survey.far_count)
        pks_exam_find(exam, PKS_CHECK_WARN, "%u of %u interrupts can land on another node%s",
                      survey.far_count, survey.count, also);
    else if (survey.share_one_cpu)
        pks_exam_find(exam, PKS_CHECK_WARN, "all %u interrupts land on one CPU%s", survey.count, also);
    else if (is_balanced)
        pks_exam_find(exam, PKS_CHECK_WARN, "irqbalance moves the %u interrupts as it likes", survey.count);
    else if (!near && g_strcmp0(nodes, "0") != 0)
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "%u interrupts, but the NIC's node is not known",
                      survey.count);
    else
        pks_exam_find(exam, PKS_CHECK_OK, "%u interrupts, all on the NIC's node", survey.count);
    if (exam->check->status != PKS_CHECK_WARN)
        return;
    if (is_balanced)
        pks_exam_advise(exam, "systemctl stop irqbalance");
    pks_exam_advise(
        exam, "for n in $(ls /" PKS_PCI_FOLDER "msi_irqs); do echo %s > /proc/irq/$n/smp_affinity_list; done",
        exam->pci->address, near ? near : "$(cat /sys/devices/system/cpu/online)");
}

const pks_check_row pks_pci_checks[] = {
    {"pcie_link", check_pcie_link,
     "Every frame crosses PCIe, and a card in the wrong slot gets fewer or slower lanes."},
    {"pcie_read_request", check_read_request,
     "The NIC fetches each frame in reads of this size; small ones hold back a fast sender."},
    {"numa", check_numa,
     "A CPU on another node reaches the NIC across the link between sockets, which is slower."},
    {"irq_affinity", check_irq_affinity,
     "Where interrupts land can change at each boot: the usual reason why the same test gives another rate."},
    {0},
};
