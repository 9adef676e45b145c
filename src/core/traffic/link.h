/* What compiling a plan needs to know about the port that it will run on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/limits.h"

typedef struct {
    const char *name;      /* for messages: eth1 */
    uint64_t speed_bps;    /* 0: unknown */
    bool speed_is_nominal; /* a virtual device claims it, and may carry more */
    uint32_t mtu;          /* 0: no limit */
    bool allows_tag;       /* a frame whose outer type is 0x8100 may be 4 bytes longer */
    bool is_kernel;        /* `ip link` can change its MTU */
    bool is_offline;       /* no real time passes: a file */
    bool has_mac;
    uint8_t mac[6];
} pks_link;

/* The largest frame with this outer EtherType that the link carries. */
uint32_t pks_link_max_frame_bytes(const pks_link *link, const uint8_t *frame);

/* The largest frame that may come in: the kernel leaves room for two tags beyond the MTU. */
static inline uint32_t pks_kernel_arrival_bytes(uint32_t mtu)
{
    return mtu + PKS_ETH_HEADER_BYTES + 2 * PKS_VLAN_TAG_BYTES;
}

/* Fails with "<what> is 7306 bytes but eth1 carries 1514; raise the MTU (...) or add oversize=skip". */
bool pks_link_refuse_oversize(const pks_link *link, const char *what, const uint8_t *frame, uint32_t size,
                              bool may_segment, GError **error);
