/* What the doctor's checks share: the facts that they judge, and how they give a finding. */
#pragma once

#include "host/doctor/doctor.h"
#include "host/nic.h"
#include "host/pci.h"

/* What the kernel said of the port. Everything else is read from files under the request's root. */
typedef struct {
    enum {
        PKS_PATH_KERNEL, /* a bare name or raw: */
        PKS_PATH_XDP,
        PKS_PATH_DPDK,
    } path;
    bool has_interface; /* a device that is bound for DPDK has none */
    pks_interface interface;
    pks_nic_settings nic;
    char pci_address[16]; /* its place on its bus, which need not be PCI */
    bool has_net_raw, has_net_admin, has_bpf;
} pks_patient;

/* Finds the port's interface and its place on the bus. */
bool pks_doctor_admit(pks_patient *patient, const pks_doctor_request *request, GError **error);
pks_diagnosis *pks_doctor_judge(const pks_doctor_request *request, const pks_patient *patient,
                                GError **error);

typedef struct {
    const pks_doctor_request *request;
    const pks_patient *patient;
    const char *root;
    const char *device;        /* the interface's name, fit for a command line */
    const pks_pci_device *pci; /* NULL if it is not a PCI device */
    int numa_node;             /* -1: unknown */
    const GArray *cpus;        /* those that workers may use */
    uint64_t rate_bps;         /* 0: unknown */
    uint32_t frame_bytes;
    double rate_pps;
    pks_check *check; /* the one being made */
} pks_exam;

typedef struct {
    const char *name; /* NULL ends a table */
    void (*run)(pks_exam *exam);
    const char *why;
} pks_check_row;

extern const pks_check_row pks_link_checks[]; /* run only where there is an interface */
extern const pks_check_row pks_pci_checks[];
extern const pks_check_row pks_system_checks[];
extern const pks_check_row pks_dpdk_checks[];
extern const pks_check_row pks_tcp_checks[]; /* run only with a round-trip time */

/* Each check gives one finding, and any number of lines of advice. */
void pks_exam_find(pks_exam *exam, pks_check_status status, const char *format, ...) G_GNUC_PRINTF(3, 4);
void pks_exam_advise(pks_exam *exam, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* 0 where the rate or the round-trip time is unknown. */
uint64_t pks_exam_bdp_bytes(const pks_exam *exam);
