/* TCP throughput by RFC 6349: the path's MTU and round trip, then transfers, and what limits each. */
#pragma once

#include "methods/procedure.h"
#include "plan/config/tcp_config.h"

typedef enum {
    PKS_TCP_BY_LINK,
    PKS_TCP_BY_LOSS,
    PKS_TCP_BY_SEND_BUFFER,
    PKS_TCP_BY_RECEIVE_WINDOW,
    PKS_TCP_BY_CPU,
} pks_tcp_limit;

const char *pks_tcp_limit_name(pks_tcp_limit limit);

/* One direction of a transfer, after its warm-up. What is not known is NAN. */
typedef struct {
    bool is_reverse, is_both_ways;
    bool is_whole;
    uint32_t connections, asked_window_bytes;
    double duration_ns, delivered_bytes, bps;
    double late_bps;         /* in its second half */
    double longest_stall_ns; /* in which nothing was delivered */
    double sent_bytes, resent_bytes;
    double resent_segments, loss_share;
    double rtt_ns; /* the mean; only the receiver's rough one where `sent_bytes` is not known */
    double mss, mtu;
    double send_buffer_bytes, receive_window_bytes;                /* the most, for each connection */
    double busy_share, window_limited_share, buffer_limited_share; /* of the sender's time */
    double near_cpu_share, far_cpu_share;

    /* From pks_tcp_assess on. */
    double window_bytes;              /* the lesser of those two */
    double ideal_bps, achievable_bps; /* by the link; by that and the window */
    double transfer_time_ratio, efficiency_percent, buffer_delay_percent;
    pks_tcp_limit limited_by;

    pks_verdict verdict;
    bool is_judged; /* not if --window held it back and another transfer had a larger one */
} pks_tcp_transfer;

typedef struct {
    uint32_t mtu;       /* 0: unknown, as are the rest */
    uint32_t mss_clamp; /* that keeps segments out of a black hole */
    uint64_t rtt_ns, link_bps;
    uint64_t port_bps; /* of this host's own card */
} pks_tcp_path;

uint64_t pks_tcp_bdp_bytes(const pks_tcp_path *path);

typedef struct {
    pks_procedure procedure;
    const pks_tcp_config *config;
    pks_socket_address from;
    uint64_t started_utc_ns, warm_up_ns;
    pks_tcp_path path;
    char *near_congestion, *far_congestion; /* may be NULL */
    GArray *transfers, *steps;              /* pks_tcp_transfer; the steps are only for the chart */
    GPtrArray *near_advice, *far_advice;    /* the doctor's lines; NULL unless buffers were a limit */
} pks_rfc6349;

/* `rates` has the interval's figures, for each direction that runs. */
typedef void pks_tcp_watcher(void *context, const pks_sample *sample, const pks_tcp_transfer *rates,
                             size_t count);

/* NULL if it could not begin. A later failure is left in the procedure, beside the figures so far. */
pks_rfc6349 *pks_rfc6349_run(const pks_tcp_config *config, const pks_observer *observer,
                             pks_tcp_watcher *watcher, GPtrArray *warnings, GError **error);
void pks_rfc6349_free(pks_rfc6349 *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_rfc6349, pks_rfc6349_free)

/* Works out the RFC's metrics and the limit. */
void pks_tcp_assess(pks_tcp_transfer *transfer, const pks_tcp_path *path, double max_ratio);

/* Gives each transfer its verdict, and the procedure its reasons. True if a host's buffers were a limit. */
bool pks_rfc6349_judge(pks_rfc6349 *result, GPtrArray *warnings);

/* "reverse, 4 connections" */
char *pks_tcp_transfer_name(const pks_tcp_transfer *transfer);
