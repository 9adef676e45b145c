/* What the agent's files share. */
#pragma once

#include "agent/agent.h"
#include "engine/receiver.h"
#include "host/cpus.h"

/* One port of the session. Of a port on another machine, only what it sends is known. */
typedef struct {
    pks_agent *agent;
    pks_plan *plan;
    pks_program *program;

    char *name;
    pks_port *port;
    bool is_started;

    uint32_t threads;
    pks_cpu_claim *reserved_cpus; /* the sender's, kept from receivers until it starts */
    pks_sender *sender;
    uint32_t sender_threads;

    pks_responder *responder;
    GArray *vlans; /* pks_vlans, that it has sent learning frames on */
    uint64_t announced_ns;
    pks_receiver *idle_receiver; /* runs the responder between trials */
    pks_receiver *receiver;
    uint32_t heard_senders;
    GError *link_failure; /* while receiving; a sender watches the link itself */
    uint64_t link_checked_ns;
    int64_t sending_offset_ns, receiving_offset_ns; /* UTC less the monotonic clock, at each start */
} pks_agent_port;

struct pks_agent {
    pks_agent_port ports[PKS_MAX_PORTS];
    GArray *attachments; /* file descriptors */
    GStringChunk *strings;
    GPtrArray *warnings; /* for the next reply */
};

/* Each fills in `reply`. */
typedef bool pks_agent_verb(pks_agent_port *own, json_t *request, json_t *reply, GError **error);
pks_agent_verb pks_agent_open, pks_agent_start, pks_agent_get_ready, pks_agent_resolve, pks_agent_announce,
    pks_agent_examine, pks_agent_listen, pks_agent_send, pks_agent_poll, pks_agent_finish_sending,
    pks_agent_finish_receiving;

/* Stops a run, if there is one, and keeps its counts. */
void pks_agent_stop_sending(pks_agent_port *own);
