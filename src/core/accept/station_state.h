/* What the station's files share. */
#pragma once

#include "accept/station.h"
#include "engine/receiver.h"
#include "host/cpus.h"

struct pks_station {
    char *port_name;
    pks_port *port;
    bool is_started;
    GArray *attachments; /* file descriptors */
    GStringChunk *strings;
    GPtrArray *warnings; /* for the next reply */

    pks_plan *plan;
    pks_program *program;
    uint32_t threads;
    pks_cpu_claim *reserved_cpus; /* the sender's, kept from receivers until it starts */
    pks_sender *sender;
    uint32_t sender_threads;

    pks_program *expected; /* what the other end sends */
    pks_responder *responder;
    GArray *vlans; /* pks_vlans, that it has sent learning frames on */
    uint64_t announced_ns;
    pks_receiver *idle_receiver; /* runs the responder between trials */
    pks_receiver *receiver;
    GError *link_failure; /* while receiving; a sender watches the link itself */
    uint64_t link_checked_ns;

    int64_t sending_offset_ns, receiving_offset_ns; /* UTC less the monotonic clock, at each start */
};

/* Each fills in `reply`. */
typedef bool pks_station_verb(pks_station *station, json_t *request, json_t *reply, GError **error);

pks_station_verb pks_station_expect, pks_station_listen, pks_station_send, pks_station_poll,
    pks_station_finish_sending, pks_station_finish_receiving;
