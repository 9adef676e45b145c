#include "host/doctor/doctor.h"
#include "host/statistics.h"

#include <linux/capability.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/limits.h"
#include "base/shell_word.h"
#include "host/cpus.h"
#include "host/doctor/exam.h"
#include "host/privilege.h"

enum {
    USUAL_FRAME_BYTES = 1514
};

void pks_exam_find(pks_exam *exam, pks_check_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    exam->check->status = status;
    exam->check->found = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

void pks_exam_advise(pks_exam *exam, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *before = exam->check->advice;
    exam->check->advice = g_strconcat(before, before[0] ? "\n" : "", line, NULL);
}

uint64_t pks_exam_bdp_bytes(const pks_exam *exam)
{
    pks_u128 bytes = (pks_u128)exam->rate_bps * exam->request->rtt_ns / (8 * PKS_NS_PER_S);
    return (uint64_t)MIN(bytes, INT64_MAX / 2);
}

static void find_no_interface(pks_exam *exam)
{
    pks_exam_find(exam, PKS_CHECK_UNKNOWN, "the kernel does not drive this device");
}

/* `instead` stands in for every row's own check, unless it is NULL. */
static void run_checks(pks_exam *exam, const pks_check_row *rows, void (*instead)(pks_exam *), GArray *checks)
{
    for (const pks_check_row *row = rows; row->name; row++) {
        pks_check check = {.name = row->name, .why = row->why, .advice = g_strdup("")};
        exam->check = &check;
        (instead ? instead : row->run)(exam);
        exam->check = NULL;
        g_array_append_val(checks, check);
    }
}

static void clear_check(void *data)
{
    pks_check *check = data;
    g_free(check->found);
    g_free(check->advice);
}

pks_diagnosis *pks_doctor_judge(const pks_doctor_request *request, const pks_patient *patient, GError **error)
{
    g_autoptr(GArray) cpus = request->cpus ? pks_cpus_parse(request->cpus, error) : pks_cpus_allowed();
    if (!cpus)
        return NULL;
    g_autofree char *device = pks_shell_word(patient->interface.name);
    pks_pci_device pci = {.numa_node = -1};
    bool is_pci = pks_pci_read(request->root, patient->pci_address, &pci);
    pks_exam exam = {
        .request = request,
        .patient = patient,
        .root = request->root,
        .device = device,
        .pci = is_pci ? &pci : NULL,
        .numa_node = pci.numa_node,
        .cpus = cpus,
        .rate_bps = request->rate_bps ? request->rate_bps : patient->interface.speed_bps,
        .frame_bytes = request->frame_bytes ? request->frame_bytes : USUAL_FRAME_BYTES,
    };
    exam.rate_pps = (double)exam.rate_bps / 8 / (exam.frame_bytes + PKS_WIRE_OVERHEAD_BYTES);

    GArray *checks = g_array_new(false, false, sizeof(pks_check));
    g_array_set_clear_func(checks, clear_check);
    run_checks(&exam, pks_link_checks, patient->has_interface ? NULL : find_no_interface, checks);
    run_checks(&exam, pks_pci_checks, NULL, checks);
    run_checks(&exam, pks_system_checks, NULL, checks);
    run_checks(&exam, pks_dpdk_checks, NULL, checks);
    if (request->rtt_ns)
        run_checks(&exam, pks_tcp_checks, NULL, checks);

    pks_diagnosis *diagnosis = g_new(pks_diagnosis, 1);
    *diagnosis = (pks_diagnosis){g_strdup(request->port), exam.rate_bps, pks_exam_bdp_bytes(&exam), checks};
    return diagnosis;
}

static bool admit_interface(pks_patient *patient, const char *name, GError **error)
{
    if (!pks_interface_find(name, &patient->interface, error))
        return false;
    patient->has_interface = true;
    pks_nic_add_hidden_misses(&patient->interface);
    patient->nic = pks_nic_read_settings(&patient->interface);
    g_strlcpy(patient->pci_address, patient->interface.bus, sizeof patient->pci_address);
    return true;
}

static bool admit_dpdk_device(pks_patient *patient, const char *root, const char *device, GError **error)
{
    patient->path = PKS_PATH_DPDK;
    if (g_str_has_prefix(device, "net_"))
        return true;
    g_auto(GStrv) words = g_strsplit(device, ",", 0);
    const char *typed = words[0] ? words[0] : "";
    g_autofree char *address = pks_pci_parse_address(typed);
    pks_pci_device card;
    if (!address || !pks_pci_read(root, address, &card))
        return pks_fail_input(
            error, "there is no PCI device %s; `pktsmith ports` lists those that DPDK can use", typed);
    if (!pks_pci_choose_port(&card, words + 1, error))
        return false;
    if (card.interface[0])
        admit_interface(patient, card.interface, NULL);
    g_strlcpy(patient->pci_address, address, sizeof patient->pci_address);
    return true;
}

static const char *after_prefix(const char *port, const char *prefix)
{
    return g_ascii_strncasecmp(port, prefix, strlen(prefix)) == 0 ? port + strlen(prefix) : NULL;
}

bool pks_doctor_admit(pks_patient *patient, const pks_doctor_request *request, GError **error)
{
    const char *address;
    if ((address = after_prefix(request->port, "dpdk:")))
        return admit_dpdk_device(patient, request->root, address, error);
    if ((address = after_prefix(request->port, "xdp:")))
        patient->path = PKS_PATH_XDP;
    else if (!(address = after_prefix(request->port, "raw:")))
        address = request->port;
    if (strchr(address, ':'))
        return pks_fail_input(
            error, "%s is not a device of this host; name one like eth1 or dpdk:0000:03:00.0", request->port);
    return admit_interface(patient, address, error);
}

pks_diagnosis *pks_doctor_examine(const pks_doctor_request *request, GError **error)
{
    pks_patient patient = {
        .has_net_raw = pks_privilege_was_given(CAP_NET_RAW),
        .has_net_admin = pks_privilege_was_given(CAP_NET_ADMIN),
        .has_bpf = pks_privilege_was_given(CAP_BPF) || pks_privilege_was_given(CAP_SYS_ADMIN),
    };
    return pks_doctor_admit(&patient, request, error) ? pks_doctor_judge(request, &patient, error) : NULL;
}

void pks_diagnosis_free(pks_diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    g_array_unref(diagnosis->checks);
    g_free(diagnosis->port);
    g_free(diagnosis);
}

uint32_t pks_diagnosis_count(const pks_diagnosis *diagnosis, pks_check_status status)
{
    uint32_t count = 0;
    for (guint i = 0; i < diagnosis->checks->len; i++)
        count += g_array_index(diagnosis->checks, pks_check, i).status == status;
    return count;
}

const char *pks_check_status_name(pks_check_status status)
{
    static const char *const names[] = {
        [PKS_CHECK_OK] = "ok",     [PKS_CHECK_INFO] = "info", [PKS_CHECK_UNKNOWN] = "unknown",
        [PKS_CHECK_WARN] = "warn", [PKS_CHECK_FAIL] = "fail",
    };
    return names[status];
}
