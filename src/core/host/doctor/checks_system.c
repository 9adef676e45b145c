/* The doctor's checks of the CPUs, the clock, and what the kernel lets this process do. */
#include <unistd.h>

#include "base/units.h"
#include "host/doctor/exam.h"
#include "host/privilege.h"
#include "host/sysfs.h"

#define CLOCK_SOURCE "sys/devices/system/clocksource/clocksource0/"

enum {
    LARGEST_SINGLE_XDP_FRAME_BYTES = 4096,
    AMPLE_SEND_BUFFER_BYTES = 8 << 20,
};

#define SEND_COMPLETION_S 0.0002

static void check_governor(pks_exam *exam)
{
    uint32_t told_count = 0, slow_count = 0;
    g_autofree char *slow = NULL;
    for (guint i = 0; i < exam->cpus->len; i++) {
        g_autofree char *governor =
            pks_sysfs_text(exam->root, "sys/devices/system/cpu/cpu%d/cpufreq/scaling_governor",
                           g_array_index(exam->cpus, int, i));
        told_count += governor != NULL;
        if (governor && !g_str_equal(governor, "performance") && slow_count++ == 0)
            slow = g_steal_pointer(&governor);
    }
    if (slow_count) {
        pks_exam_find(exam, PKS_CHECK_WARN, "%s on %u of %u CPUs", slow, slow_count, exam->cpus->len);
        pks_exam_advise(exam, "echo performance | tee /sys/devices/system/cpu/cpu*/cpufreq/scaling_governor");
    } else if (told_count < exam->cpus->len) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "the kernel does not set the CPUs' frequency");
    } else {
        pks_exam_find(exam, PKS_CHECK_OK, "performance");
    }
}

static void check_clock_source(pks_exam *exam)
{
    /* Those that are read without a system call or a trip to the chipset. */
    static const char *const fast[] = {"tsc",       "arch_sys_counter",
                                       "timebase",  "riscv_clocksource",
                                       "kvm-clock", "hyperv_clocksource_tsc_page",
                                       NULL};
    static const char *const slow[] = {"hpet", "acpi_pm", "pit", "jiffies", "refined-jiffies", NULL};
    g_autofree char *source = pks_sysfs_text(exam->root, CLOCK_SOURCE "current_clocksource");
    if (!source) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "the kernel does not tell");
    } else if (g_strv_contains(fast, source)) {
        pks_exam_find(exam, PKS_CHECK_OK, "%s", source);
    } else if (!g_strv_contains(slow, source)) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "%s, whose cost is not known", source);
    } else {
        pks_exam_find(exam, PKS_CHECK_WARN, "%s, which is slow or coarse", source);
        g_autofree char *available = pks_sysfs_text(exam->root, CLOCK_SOURCE "available_clocksource");
        if (available && strstr(available, "tsc"))
            pks_exam_advise(exam, "echo tsc > /" CLOCK_SOURCE "current_clocksource");
        else
            pks_exam_advise(exam, "dmesg | grep -i -e tsc -e clocksource  # says why the TSC is not used");
    }
}

static void check_dpdk_privileges(pks_exam *exam)
{
    if (!exam->pci) {
        pks_exam_find(exam, PKS_CHECK_INFO, "a virtual device needs only what its own driver opens");
        return;
    }
    g_autofree char *node = pks_pci_vfio_node(exam->root, exam->pci);
    g_autofree char *path = g_build_filename(exam->root ? exam->root : "/", node, NULL);
    if (!exam->pci->iommu_group[0] || !g_file_test(path, G_FILE_TEST_EXISTS)) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN,
                      "the device is not under VFIO; other drivers mostly need root");
    } else if (access(path, R_OK | W_OK) == 0) {
        pks_exam_find(exam, PKS_CHECK_OK, "%s can be opened", node);
    } else {
        pks_exam_find(exam, PKS_CHECK_FAIL, "%s cannot be opened", node);
        pks_exam_advise(exam, "chown %u %s  # or run with sudo", getuid(), node);
    }
}

static void check_privileges(pks_exam *exam)
{
    const pks_patient *patient = exam->patient;
    if (patient->path == PKS_PATH_DPDK) {
        check_dpdk_privileges(exam);
        return;
    }
    bool can_attach = patient->has_net_admin && patient->has_bpf;
    bool is_xdp = patient->path == PKS_PATH_XDP;
    if (!patient->has_net_raw)
        pks_exam_find(exam, PKS_CHECK_FAIL, "no CAP_NET_RAW");
    else if (is_xdp && !can_attach)
        pks_exam_find(exam, PKS_CHECK_WARN, "CAP_NET_RAW, but xdp: needs more to receive and for zero-copy");
    else
        pks_exam_find(exam, PKS_CHECK_OK, "CAP_NET_RAW%s", can_attach ? ", CAP_NET_ADMIN and CAP_BPF" : "");
    if (exam->check->status == PKS_CHECK_OK)
        return;
    g_autofree char *command = pks_privilege_grant_command(
        is_xdp ? "cap_net_raw,cap_net_admin,cap_bpf,cap_ipc_lock" : "cap_net_raw", "");
    pks_exam_advise(exam, "%s  # or run with sudo", command);
}

static void check_socket_buffer(pks_exam *exam)
{
    int64_t limit_bytes = pks_sysfs_number(exam->root, "proc/sys/net/core/wmem_max");
    if (exam->patient->path != PKS_PATH_KERNEL) {
        pks_exam_find(exam, PKS_CHECK_INFO, "only raw ports use one");
    } else if (exam->patient->has_net_admin) {
        pks_exam_find(exam, PKS_CHECK_OK, "not limited, with CAP_NET_ADMIN");
    } else if (limit_bytes < 0) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "net.core.wmem_max cannot be read here");
    } else {
        double needed_bytes = MIN((double)exam->rate_bps / 8 * SEND_COMPLETION_S, AMPLE_SEND_BUFFER_BYTES);
        bool is_small = (double)limit_bytes < needed_bytes;
        pks_exam_find(exam, is_small ? PKS_CHECK_WARN : PKS_CHECK_OK, "at most %s bytes",
                      pks_format_count((uint64_t)limit_bytes).text);
        if (is_small)
            pks_exam_advise(exam, "sysctl -w net.core.wmem_max=%d", AMPLE_SEND_BUFFER_BYTES);
    }
}

static void check_af_xdp(pks_exam *exam)
{
    const pks_patient *patient = exam->patient;
    bool is_asked = patient->path == PKS_PATH_XDP;
    g_autofree char *release = pks_sysfs_text(exam->root, "proc/sys/kernel/osrelease");
    bool needs_newer_kernel =
        exam->frame_bytes > LARGEST_SINGLE_XDP_FRAME_BYTES && release && strverscmp(release, "6.6") < 0;
    if (!patient->has_interface) {
        pks_exam_find(exam, PKS_CHECK_INFO, "not used by a dpdk: port");
    } else if (patient->nic.has_xdp_sockets == PKS_NO) {
        pks_exam_find(exam, is_asked ? PKS_CHECK_FAIL : PKS_CHECK_INFO, "this kernel lacks it");
        pks_exam_advise(exam, "# use -i raw:%s, or a kernel built with CONFIG_XDP_SOCKETS", exam->device);
    } else if (needs_newer_kernel) {
        pks_exam_find(exam, is_asked ? PKS_CHECK_FAIL : PKS_CHECK_INFO,
                      "Linux %s cannot carry %u-byte frames on it", release, exam->frame_bytes);
        pks_exam_advise(exam, "# use -i raw:%s, or Linux 6.6 or later", exam->device);
    } else if (patient->nic.has_xdp_sockets == PKS_UNTOLD) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "this process may not open a socket to try it");
    } else if (patient->nic.has_zero_copy == PKS_UNTOLD) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN,
                      "available; the kernel does not tell if the driver has zero-copy");
    } else if (patient->nic.has_zero_copy == PKS_NO) {
        pks_exam_find(exam, PKS_CHECK_INFO, "available, in copy mode only");
    } else {
        pks_exam_find(exam, PKS_CHECK_OK, "available, with zero-copy as xdp:%s", exam->device);
    }
}

const pks_check_row pks_system_checks[] = {
    {"cpu_governor", check_governor,
     "A CPU that changes its speed gives uneven gaps, and rates that differ between runs."},
    {"clock_source", check_clock_source, "Pacing and timestamps read the clock for every frame."},
    {"privileges", check_privileges,
     "The kernel lets only a privileged process send and capture whole frames."},
    {"socket_buffer", check_socket_buffer,
     "A raw port's frames count against it until the NIC reports them sent; a small one leaves the link "
     "idle."},
    {"af_xdp", check_af_xdp,
     "It is the fastest path that leaves the NIC with the kernel, above all with zero-copy."},
    {0},
};
