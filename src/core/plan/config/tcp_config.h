/* The plan of rfc6349, resolved. */
#pragma once

#include "plan/config/socket_config.h"
#include "plan/remote_port.h"

enum {
    PKS_MAX_CONNECTIONS = 128,
    PKS_MAX_WINDOW_BYTES = 65535 << 14,
    PKS_MAX_TCP_CHOICES = 16, /* in a list of connections or windows */
};

enum {
    PKS_TCP_FORWARD = 1 << 0,
    PKS_TCP_REVERSE = 1 << 1,
    PKS_TCP_BOTH_WAYS = 1 << 2,
};

typedef struct {
    pks_socket_config socket;
    pks_remote_port *far; /* NULL: an iperf3 server */
    const char *remote_program, *congestion;
    uint64_t link_speed_bps; /* 0: that of this host's port */
    uint64_t duration_ns;
    uint64_t warm_up_ns; /* PKS_FOREVER: by the round trip */
    unsigned directions;
    uint32_t connection_count, connections[PKS_MAX_TCP_CHOICES];
    uint32_t window_count, windows[PKS_MAX_TCP_CHOICES]; /* one of 0 if the kernel tunes it */
    uint32_t window_steps;
    double max_ratio;
} pks_tcp_config;

/* `config` must be cleared either way. */
bool pks_tcp_config_read(const pks_plan *plan, pks_tcp_config *config, GError **error);
void pks_tcp_config_clear(pks_tcp_config *config);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pks_tcp_config, pks_tcp_config_clear)
