/* The ports of a config, on all hosts, and what is known of them. Each host has a copy, and an agent fills in
 * its own ports. */
#pragma once

#include <jansson.h>

#include "engine/sender.h"

typedef struct {
    uint64_t time_ns; /* since the run began */
    char *what;
} pks_event;

GArray *pks_events_new(void);

/* A port's counts since its run began. */
typedef struct {
    bool is_sending, is_done, clock_was_set; /* done: it has failed, or its listener has ended */
    pks_tx_totals *tx;
    pks_sent *sent;
    uint64_t arrived[PKS_MAX_PORTS]; /* from each leg */
    GPtrArray *rx;                   /* pks_rx_results, likewise; the first has the counts of the port */
    GArray *events;                  /* pks_event */
} pks_snapshot;

void pks_snapshot_clear(pks_snapshot *snapshot);

/* One port. */
typedef struct {
    const pks_port_config *config;
    uint32_t index;
    const char *direction; /* the name of what it sends: forward, reverse, or the port's */

    /* Once it is open. */
    const char *host_name, *kernel;
    const char *identity; /* the same under any name for it or its host; NULL or "" if unknown */
    pks_port_info info;
    json_t *hardware; /* in a test; see pks_hardware_describe */

    /* Once it is started. */
    uint32_t threads; /* that send */
    uint32_t rx_queues;
    bool has_bounced; /* starting the ports took its link down for a while */
    bool hears_spanning_tree;
    json_t *findings;    /* the doctor's: [{"name", "status", "found", "why", "advice"}] */
    uint64_t *next_hops; /* its gateway's MAC for each stream, or 0; NULL until they have answered */

    pks_program *content; /* of its streams, compiled when first needed */
    uint32_t content_frame_bytes;
    bool is_addressed, avoids_own_source;

    pks_snapshot snapshot;
} pks_end;

typedef struct {
    pks_config *config;
    GPtrArray *warnings; /* may be NULL */
    GStringChunk *strings;
    pks_end ends[PKS_MAX_PORTS];
    GArray *arrivals; /* pks_endpoints of the flows of the way out, stream by stream, for the way back to
                         answer */
    bool has_new_arrivals;
} pks_testbed;

/* NOLINTBEGIN(bugprone-macro-parentheses): `end` is declared */
#define PKS_FOR_EACH_END(end, bed)                                                                           \
    for (__auto_type end = &(bed)->ends[0]; (end) < (bed)->ends + (bed)->config->port_count; (end)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The config outlives it, and gets its streams addressed. */
void pks_testbed_init(pks_testbed *bed, pks_config *config, GPtrArray *warnings);
void pks_testbed_clear(pks_testbed *bed);

static inline pks_stream_config *pks_end_stream(const pks_testbed *bed, const pks_end *end, uint32_t stream)
{
    return pks_config_stream(bed->config, end->config->first_stream + stream);
}

static inline bool pks_end_is_way_back(const pks_testbed *bed, const pks_end *end)
{
    return bed->config->is_bidirectional && end->index == 1;
}

/* What a port sends under a load. Its content is compiled again only if the size of its frames has changed,
 * after which earlier programs of the port can only be freed. */
pks_program *pks_end_program(pks_testbed *bed, pks_end *end, const pks_load *load, GError **error);

/* For a stream's probe: the Ethernet header and tags of its first frame. */
GBytes *pks_stream_link_header(pks_program *program, uint32_t stream);
