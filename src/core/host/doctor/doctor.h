/* Finds what holds this host back as a tester. It changes nothing. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef enum {
    PKS_CHECK_OK,
    PKS_CHECK_INFO,    /* worth knowing, and nothing to mend for this job */
    PKS_CHECK_UNKNOWN, /* the device or the host cannot tell */
    PKS_CHECK_WARN,    /* may cost rate or accuracy */
    PKS_CHECK_FAIL,    /* the job cannot be done like this */
} pks_check_status;

typedef struct {
    const char *name; /* carrier, mtu, pcie_link */
    pks_check_status status;
    char *found;
    const char *why; /* why it matters */
    char *advice;    /* the commands that mend it, one a line; "" if there is nothing to do */
} pks_check;

typedef struct {
    const char *port;     /* as for pks_port_open */
    uint64_t rate_bps;    /* wire rate; 0: the link's speed */
    uint32_t frame_bytes; /* 0: not given */
    uint64_t rtt_ns;      /* 0: no TCP checks */
    const char *cpus;     /* those that the workers use; NULL: any that this process may */
    const char *root;     /* the folder that holds sys and proc; NULL: / */
} pks_doctor_request;

typedef struct {
    char *port;
    uint64_t rate_bps;  /* what was judged against; 0: unknown */
    uint64_t bdp_bytes; /* 0 without an RTT */
    GArray *checks;     /* of pks_check */
} pks_diagnosis;

/* Fails for a port that is not a device of this host (file:, ssh://). Takes a few milliseconds. */
pks_diagnosis *pks_doctor_examine(const pks_doctor_request *request, GError **error);
void pks_diagnosis_free(pks_diagnosis *diagnosis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_diagnosis, pks_diagnosis_free)

uint32_t pks_diagnosis_count(const pks_diagnosis *diagnosis, pks_check_status status);
const char *pks_check_status_name(pks_check_status status); /* ok, info, unknown, warn, fail */

/* The sysctl lines that a host needs before the kernel can tune one connection to fill such a path. For
 * another host, whose settings are unknown, they are those for both buffers. */
GPtrArray *pks_doctor_tcp_advice(uint64_t rate_bps, uint64_t rtt_ns, bool is_this_host);
