/* The doctor's checks of what DPDK needs. What is missing fails only a port that needs it. */
#include "host/doctor/exam.h"
#include "host/sysfs.h"

enum {
    AMPLE_HUGE_MIB = 1024
};

static bool needs_dpdk(const pks_exam *exam)
{
    return exam->patient->path == PKS_PATH_DPDK && exam->pci;
}

static void check_hugepages(pks_exam *exam)
{
    int64_t free_mib = pks_hugepages_free_mib(exam->root, exam->numa_node);
    if (free_mib < 0) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "the kernel shows none");
        return;
    }
    g_autofree char *found = g_strdup_printf("%" G_GINT64_FORMAT " MiB free%s", free_mib,
                                             exam->numa_node < 0 ? "" : " on the NIC's node");
    if (free_mib >= PKS_DPDK_HUGE_MIB) {
        pks_exam_find(exam, PKS_CHECK_OK, "%s", found);
    } else if (!needs_dpdk(exam)) {
        pks_exam_find(exam, PKS_CHECK_INFO, "%s; this port needs none", found);
    } else {
        pks_exam_find(exam, PKS_CHECK_FAIL, "%s", found);
        g_autofree char *folder = pks_hugepages_folder(exam->numa_node);
        int64_t reserved = pks_sysfs_number(exam->root, "%s/hugepages-2048kB/nr_hugepages", folder);
        pks_exam_advise(exam, "echo %" G_GINT64_FORMAT " > /%s/hugepages-2048kB/nr_hugepages",
                        MAX(reserved, 0) + AMPLE_HUGE_MIB / 2, folder);
    }
}

static void check_iommu(pks_exam *exam)
{
    const pks_pci_device *pci = exam->pci;
    if (!pci) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "not a PCI device");
        return;
    }
    const char *group = pci->iommu_group;
    g_autofree char *type = pks_sysfs_text(exam->root, PKS_PCI_FOLDER "iommu_group/type", pci->address);
    bool needs_vfio = needs_dpdk(exam) && !pks_pci_must_be_shared(pci);
    if (!group[0] && !pci->driver[0] && !needs_vfio) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "the kernel shows nothing of the device");
    } else if (!group[0] && needs_vfio) {
        bool is_bound = pks_pci_binding_of(pci) == PKS_BINDING_UIO;
        pks_exam_find(exam, is_bound ? PKS_CHECK_INFO : PKS_CHECK_FAIL, "off, and vfio-pci needs it");
        pks_exam_advise(exam,
                        "# switch on VT-d or AMD-Vi in the firmware, and boot with intel_iommu=on iommu=pt");
    } else if (!group[0]) {
        pks_exam_find(exam, PKS_CHECK_OK, "off, and this port needs none");
    } else if (needs_vfio) {
        pks_exam_find(exam, PKS_CHECK_OK, "on, group %s", group);
    } else if (!type) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "on, but the kernel does not tell in which mode");
    } else if (g_str_has_prefix(type, "DMA") && exam->patient->path == PKS_PATH_KERNEL) {
        pks_exam_find(exam, PKS_CHECK_WARN, "on, and mapping every frame (%s)", type);
        pks_exam_advise(exam, "# boot with iommu=pt");
    } else {
        pks_exam_find(exam, PKS_CHECK_OK, "on, group %s (%s)", group, type);
    }
}

static void check_binding(pks_exam *exam)
{
    const pks_pci_device *pci = exam->pci;
    if (!pci) {
        pks_exam_find(exam, PKS_CHECK_INFO, "not a PCI device, so there is nothing to bind");
    } else if (pks_pci_lacks_flow_steering(exam->root, pci)) {
        pks_exam_find(exam, needs_dpdk(exam) ? PKS_CHECK_FAIL : PKS_CHECK_INFO,
                      "mlx4_core was loaded without the flow steering that DPDK needs");
        if (needs_dpdk(exam))
            pks_exam_advise(exam, "echo " PKS_MLX4_STEERING_OPTION " > " PKS_MLX4_OPTIONS_FILE
                                  " && update-initramfs -u  # then reboot");
    } else if (pks_pci_binding_of(pci) != PKS_BINDING_NONE) {
        pks_exam_find(exam, PKS_CHECK_OK, "bound to %s, and usable as dpdk:%s", pci->driver, pci->address);
    } else if (!needs_dpdk(exam)) {
        pks_exam_find(exam, PKS_CHECK_INFO, "bound to %s, as this port needs",
                      pci->driver[0] ? pci->driver : "the kernel");
    } else {
        pks_exam_find(exam, PKS_CHECK_FAIL, "bound to %s", pci->driver[0] ? pci->driver : "no driver");
        if (exam->patient->has_interface)
            pks_exam_advise(exam, "ip link set %s down  # the kernel will lose this interface", exam->device);
        const char *driver = pks_pci_driver_for_dpdk(pci);
        pks_exam_advise(exam, "modprobe %s && dpdk-devbind.py --bind=%s %s", driver, driver, pci->address);
    }
}

const pks_check_row pks_dpdk_checks[] = {
    {"hugepages", check_hugepages, "DPDK keeps a NIC's buffers in them."},
    {"iommu", check_iommu,
     "DPDK needs it for vfio-pci, while a kernel driver pays for it on every frame unless it is in "
     "passthrough."},
    {"dpdk_binding", check_binding, "DPDK can drive only a device that the kernel has handed over."},
    {0},
};
