/* The plans of the tests that use the kernel's sockets, resolved. They have no ports and no streams. */
#pragma once

#include <netinet/in.h>

#include "plan/config/config.h"

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} pks_socket_address;

/* `host` is an address or a name. `family` may be AF_UNSPEC. */
bool pks_socket_address_find(const char *host, uint16_t port, int family, pks_socket_address *address,
                             GError **error);

typedef struct {
    char text[64];
} pks_host_text;

pks_host_text pks_socket_address_text(const pks_socket_address *address); /* without the port */

static inline uint16_t pks_socket_address_port(const pks_socket_address *address)
{
    return ntohs(address->v4.sin_port);
}

/* Of the IP header. */
static inline uint32_t pks_socket_address_header_bytes(const pks_socket_address *address)
{
    return address->any.sa_family == AF_INET6 ? 40 : 20;
}

typedef struct {
    const pks_plan *plan;
    pks_socket_address to, from; /* `from` has no family unless it was given */
    uint8_t dscp;
    uint64_t interval_ns;
} pks_socket_config;

/* A plan that is only to be saved may leave the far end open, and its names are not looked up. */
bool pks_plan_is_draft(const pks_plan *plan);

/* `usual_port` is for a plan with no to-port. */
bool pks_socket_config_read(const pks_plan *plan, uint16_t usual_port, pks_socket_config *config,
                            GError **error);

enum {
    PKS_STAMP_BYTES = 44,
    PKS_STAMP_MAX_BYTES = 65507,
    PKS_STAMP_MAX_PPS = 10000,
};

typedef struct {
    pks_socket_config socket;
    uint32_t count, payload_bytes;
    uint32_t frame_bytes; /* on Ethernet, without the FCS */
    uint64_t gap_ns, settle_ns;
    pks_limits limits;
    pks_percentile percentile;
} pks_stamp_config;

bool pks_stamp_config_read(const pks_plan *plan, pks_stamp_config *config, GError **error);

/* Refuses the streams and ports of a plan that can have none. */
bool pks_socket_plan_check(const pks_plan *plan, GError **error);
