/* The other end of a TCP test: pktsmith over ssh, or a stock iperf3 server. */
#pragma once

#include <jansson.h>

#include "agent/tcp/endpoint.h"
#include "plan/config/tcp_config.h"

typedef struct pks_tcp_far pks_tcp_far;

/* What an iperf3 server tells at the end of a transfer, of all of it. */
typedef struct {
    double cpu_share; /* of one CPU */
    double resent_segments;
} pks_iperf3_results;

typedef struct {
    /* Adds the connections to `endpoint`, and sets the far end going for up to `duration_ns`. */
    bool (*begin)(pks_tcp_far *far, const pks_tcp_setup *setup, uint64_t duration_ns,
                  pks_tcp_endpoint *endpoint, GError **error);
    /* By its own roles. One that has no counts leaves them, and only shows that it is still there. */
    bool (*snapshot)(pks_tcp_far *far, pks_tcp_counts counts[PKS_TCP_ROLES], GError **error);
    bool (*end)(pks_tcp_far *far, pks_iperf3_results *results, GError **error);
    /* As pks_doctor_tcp_advice. */
    GPtrArray *(*advise)(pks_tcp_far *far, uint64_t rate_bps, uint64_t rtt_ns);
    void (*free)(pks_tcp_far *far);
} pks_tcp_far_ops;

struct pks_tcp_far {
    const pks_tcp_far_ops *ops;
    const pks_tcp_config *config;
    bool (*should_stop)(void);
    bool has_counts;
    pks_socket_address from;        /* this host's address, once it has connected */
    uint64_t idle_rtt_ns;           /* of the latest connection, as it opened */
    pks_congestion_name congestion; /* "" if unknown */
};

pks_tcp_far *pks_tcp_far_ssh(const pks_tcp_config *config, bool (*should_stop)(void), GError **error);
pks_tcp_far *pks_tcp_far_iperf3(const pks_tcp_config *config, bool (*should_stop)(void));

/* A socket that has sent the cookie, or -1. */
int pks_tcp_far_connect(pks_tcp_far *far, const pks_tcp_setup *setup, const char *cookie, GError **error);

/* False, with errno, after ten seconds or a stop. */
bool pks_tcp_far_await(const pks_tcp_far *far, int fd, short events);

bool pks_iperf3_results_parse(const char *text, size_t length, pks_iperf3_results *results);
