/* One host's end of a TCP transfer: its connections, a thread for each, and the kernel's counts of them. */
#pragma once

#include "host/socket.h"

enum {
    PKS_TCP_COOKIE_BYTES = 37, /* that open each connection, as iperf3 has it */
    PKS_TCP_HEADER_BYTES = 20,
};

typedef enum {
    PKS_TCP_SENDER,
    PKS_TCP_RECEIVER,
    PKS_TCP_ROLES,
} pks_tcp_role;

/* What both ends are told. */
typedef struct {
    uint32_t connections[PKS_TCP_ROLES]; /* by the role of the end that connects */
    uint32_t window_bytes;               /* the most for each; 0: the kernel tunes it */
    uint32_t mss;                        /* 0: the route's */
    bool is_probe;                       /* a sender sends one full segment */
    const char *congestion;              /* NULL: the host's own */
} pks_tcp_setup;

/* Summed over the connections of one role. All members are of one type, so that it travels as a list. */
typedef struct {
    /* Since the start. */
    uint64_t time_ns;
    uint64_t delivered_bytes;
    uint64_t sent_bytes, resent_bytes;                      /* a sender's; the first includes the second */
    uint64_t busy_ns, window_limited_ns, buffer_limited_ns; /* likewise; the first includes the others */
    uint64_t active_ns;                                     /* in which the threads ran or waited for a CPU */
    uint64_t softirq_ns;                                    /* of the host's busiest CPU */

    /* As they stand. */
    uint64_t rtt_ns; /* a receiver's is a rough one */
    uint64_t send_buffer_bytes, receive_window_bytes;
    uint64_t min_rtt_ns, mss, mtu; /* the least of any connection; 0 with none */
} pks_tcp_counts;

typedef struct pks_tcp_endpoint pks_tcp_endpoint;

pks_tcp_endpoint *pks_tcp_endpoint_new(const pks_tcp_setup *setup);

/* Resets the connections, so that what they still hold does not load the path. */
void pks_tcp_endpoint_free(pks_tcp_endpoint *endpoint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_tcp_endpoint, pks_tcp_endpoint_free)

/* For a socket that is yet to connect or listen. */
bool pks_tcp_prepare(int fd, const pks_tcp_setup *setup, GError **error);

/* Takes a connected socket over. */
void pks_tcp_endpoint_add(pks_tcp_endpoint *endpoint, int fd, pks_tcp_role role);
bool pks_tcp_endpoint_start(pks_tcp_endpoint *endpoint, GError **error);

/* False if a connection has broken. */
bool pks_tcp_endpoint_snapshot(pks_tcp_endpoint *endpoint, pks_tcp_counts counts[PKS_TCP_ROLES],
                               GError **error);

typedef struct {
    char text[17];
} pks_congestion_name;

pks_congestion_name pks_tcp_endpoint_congestion(const pks_tcp_endpoint *endpoint);

/* Of any connection; 0 if it has none yet. */
uint64_t pks_tcp_min_rtt_ns(int fd);
