/* The line between the program and the module in dpdk/, which alone links to DPDK. */
#pragma once

#include "port/backend.h"

#define PKS_DPDK_MODULE_FILE "pktsmith-dpdk.so"
#define PKS_DPDK_MODULE_SYMBOL "pks_dpdk_module_exports"

/* Its strings outlive the device. */
typedef struct {
    const char *name;             /* for messages: dpdk:net_null0 */
    const char *device;           /* net_null0, 0000:03:00.0 */
    const char *devargs;          /* the device, then its driver's arguments */
    const char *driver;           /* net_i40e; NULL if it cannot be told from the name */
    bool is_virtual;              /* it has no hardware, and needs no hugepages */
    bool copies_frames;           /* its driver is done with an mbuf as soon as it has taken it */
    bool has_ring_peer;           /* its link is memory shared with another program */
    bool awaits_peer;             /* which connects to it */
    bool shares_interface;        /* the kernel drives it too, and owns its MTU and link */
    int interface_index;          /* which of the device's ports, by its kernel interface; 0: the first */
    uint32_t kernel_mtu;          /* of a card that it shares, by the start; 0: DPDK sets the MTU */
    bool needs_every_rx_queue;    /* it spreads frames over all its queues, whatever is configured */
    uint32_t driver_slot_bytes;   /* the size of a virtual driver's own buffers; 0: unknown */
    void (*drop_privilege)(void); /* run on the thread that DPDK starts for itself */
} pks_dpdk_request;

typedef struct pks_dpdk_nic pks_dpdk_nic;

/* The calls do what pks_backend's do. Open, start and close ports from one thread. */
typedef struct {
    const char *version; /* first, so that any release can read it */
    pks_dpdk_nic *(*open)(const pks_dpdk_request *request, pks_port_info *info, GError **error);
    bool (*start)(pks_dpdk_nic *nic, pks_port *port, const pks_port_needs *needs, GPtrArray *warnings,
                  GError **error);
    bool (*check_link)(pks_dpdk_nic *nic, GError **error);
    void (*read_counters)(pks_dpdk_nic *nic, pks_port_counters *counters);
    void (*close)(pks_dpdk_nic *nic);
} pks_dpdk_module;

/* loader.c. The module stays loaded. */
const pks_dpdk_module *pks_dpdk_module_load(GError **error);
