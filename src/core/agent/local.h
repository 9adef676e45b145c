/* The inside of the agent that has its ports in this process. */
#pragma once

#include "agent/agent.h"
#include "engine/receiver.h"
#include "engine/sender_pool.h"

typedef struct {
    pks_port *port;
    pks_cpu_claim *cpus; /* of its senders */
    pks_responder *responder;
    GArray *vlans; /* that it was last announced on; NULL for none */
    uint64_t announced_ns;
    uint32_t receiver_index;
    pks_sender *sender;
    bool link_is_down;
    GArray *events;
} pks_local_port;

typedef struct {
    pks_agent base;
    const pks_listener *listener;
    bool (*should_stop)(void);
    GPtrArray *warnings;
    pks_local_port ports[PKS_MAX_PORTS];
    uint32_t max_tx_threads, max_rx_threads;
    bool shares_cpus, is_ready;
    pks_receiver *answerer; /* for ARP and neighbour discovery, between runs */

    const pks_run *run;
    pks_tx_pool *senders;
    pks_receiver *receiver;
    bool is_listening, has_sent_all, is_done;
    int64_t utc_offset_ns;
    uint64_t began_ns;

    GThread *watch;
    GMutex lock; /* over what the watch writes: the links' states and events, and these */
    GCond watch_is_over;
    bool is_watching;
    GError *link_failure;
} pks_local_agent;

bool pks_local_configure(pks_agent *base, pks_setup_step step, const pks_run *heaviest, GError **error);
bool pks_local_check_guard(const pks_local_agent *agent, const pks_run *run, GError **error);

/* Starts the answerer afresh on the ports that have an address, less those of `except`. */
void pks_local_answer(pks_local_agent *agent, pks_port_set except);

/* The watch stops the senders when asked, and notes each change of a link. */
bool pks_local_watch_begin(pks_local_agent *agent, GError **error);
void pks_local_watch_links(pks_local_agent *agent);
void pks_local_watch_end(pks_local_agent *agent);
