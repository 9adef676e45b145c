/* A plan, resolved into ports and streams. Nothing below this looks an option up by name. It opens no port
 * and no capture, so every host of a run comes to the same config from the same plan. */
#pragma once

#include "base/address.h"
#include "plan/options.h"
#include "plan/spec.h"
#include "plan/test_values.h"

/* The streams of a test that names none. Their source addresses give way to their port's. */
#define PKS_TEST_SOURCES "198.18.0.2..198.18.0.129"
#define PKS_TEST_STREAM "eth/ip/udp ip.src=" PKS_TEST_SOURCES
#define PKS_TEST_SIZE "size=1514" /* the methods choose their own */

/* A bit for each port. */
typedef uint64_t pks_port_set;

static inline pks_port_set pks_port_set_of(uint32_t port)
{
    return UINT64_C(1) << port;
}

typedef enum {
    PKS_ORDER_INTERLEAVE,
    PKS_ORDER_SEQUENCE,
    PKS_ORDER_RANDOM,
} pks_order;

/* What holds for all the streams of a port. */
typedef struct {
    pks_order order;
    uint64_t seed, seed_skip;
    uint64_t count, duration_ns; /* 0: no limit */
    bool has_rate;
    pks_rate rate;
    double rate_tolerance, catch_up; /* shares of the rate */
    uint32_t threads;                /* 0: chosen for the rate */
    bool is_test, is_forced, is_steerable;
} pks_send_options;

pks_send_options pks_send_options_of(const pks_plan *plan);

/* The pks_stream_spec of its enabled streams; at least one. */
GPtrArray *pks_plan_specs(const pks_plan *plan, GError **error);

typedef enum {
    PKS_P50,
    PKS_P99,
    PKS_P99_9,
    PKS_P100,
} pks_percentile;

typedef struct {
    pks_loss_limit loss; /* for lost, corrupted and altered frames together */
    pks_loss_limit duplicated, reordered;
    uint64_t latency_ns, jitter_ns; /* PKS_FOREVER: no limit */
    uint64_t outage_ns;             /* 0: an outage is loss like any other */
    double availability;            /* the least share */
} pks_limits;

typedef struct {
    pks_stream_spec *spec;
    const pks_stream *written;
    pks_port_set to; /* where it must arrive */
    pks_limits limits;
    double cir_bps, eir_bps;
    uint64_t cbs_bytes, ebs_bytes; /* 0: not given */
    bool has_test_sources;
} pks_stream_config;

typedef struct {
    char *name, *given;            /* "a" and "ssh://far/eth1" */
    char *host;                    /* "ssh://far"; "" for this one */
    const char *device;            /* "eth1" */
    GArray *addresses, *gateways;  /* pks_address */
    const char *tx_cpus, *rx_cpus; /* may be NULL */
    bool receives;
    uint32_t first_stream, stream_count; /* that it sends */
} pks_port_config;

/* Of rfc2544, y1564 and mtu. */
typedef struct {
    unsigned parts;
    uint64_t trial_ns, search_trial_ns, reset_trial_ns, burst_limit_ns;
    double resolution, policing_margin;
    uint32_t repeats;    /* 0: the standard's */
    GArray *frame_sizes; /* see pks_parse_frame_sizes */
    bool has_own_sizes;
    unsigned must_cross, must_not_cross; /* a bit for each of pks_control_protocols */
    uint32_t least_mtu, up_to_mtu;       /* 0: not given */
} pks_method_options;

typedef struct {
    const pks_plan *plan; /* for reports and other hosts; it outlives the config */
    unsigned command;     /* a PKS_FOR_ bit; 0 for one that only listens */

    uint32_t port_count;
    pks_port_config ports[PKS_MAX_PORTS];
    bool has_named_ports; /* else they are --tx and --rx, or one that is both */
    bool is_bidirectional;
    GArray *streams; /* pks_stream_config, port by port; the way back has a second set */

    pks_send_options sending;
    uint64_t link_speed_bps; /* 0: each port's own */
    uint32_t rx_threads;     /* 0: chosen for the port */
    uint64_t interval_ns, settle_ns;
    bool has_synced_clocks;
    pks_limits limits; /* for a stream with none of its own */
    pks_percentile percentile, pdv_percentile;
    pks_method_options method;
    const char *remote_program;
    bool remote_sudo;

    /* No option sets these. */
    bool guard_only_warns;
    bool must_complete; /* a stop leaves a file: port's file as it was */
} pks_config;

pks_config *pks_config_new(const pks_plan *plan, GError **error);

/* Fills in the ports that a plan leaves open, so that the rest can be resolved. True if a sender was among
 * them. */
bool pks_plan_make_up_ports(pks_plan *plan);

/* For a command with options of its own: one port of this host, which sends nothing. */
pks_config *pks_config_new_listening(const pks_plan *plan, GError **error);

void pks_config_free(pks_config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_config, pks_config_free)

static inline pks_stream_config *pks_config_stream(const pks_config *config, uint32_t index)
{
    return &g_array_index(config->streams, pks_stream_config, index);
}

/* All but those of the way back. */
static inline uint32_t pks_config_written_streams(const pks_config *config)
{
    return config->streams->len / (config->is_bidirectional ? 2 : 1);
}

/* Whether the link turns the frames round. */
static inline bool pks_config_is_loop(const pks_config *config)
{
    return config->sending.is_test && !config->has_named_ports && config->port_count == 1;
}

static inline bool pks_refuse_no_port(GError **error)
{
    return pks_fail_input(error, "no port is named; add -i PORT (pktsmith ports lists them)");
}
