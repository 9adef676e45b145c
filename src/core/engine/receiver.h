/* Counts the test frames of one or more senders on one or more ports. One thread controls a receiver. A
 * started port serves one receiver after another; frames left from before count as foreign. */
#pragma once

#include "engine/neighbour.h"
#include "measure/results.h"

typedef struct pks_receiver pks_receiver;

/* `given` unless it is 0; else one for each CPU of `cpus`; else, with that NULL, what suits the port and the
 * host. */
uint32_t pks_receiver_threads(const pks_port_info *port, uint32_t given, const char *cpus);

/* The largest frame that may come in on a port. */
uint32_t pks_largest_arrival_bytes(const pks_port_info *port);

/* Adds to `needs` what receiving takes. 0 threads is 1. */
void pks_receiver_add_port_needs(pks_port_needs *needs, uint32_t threads);

typedef struct {
    pks_port *port;           /* started */
    pks_responder *responder; /* may be NULL */
    const char *cpus;         /* may be NULL */
    bool is_favoured;
    bool outlasts_link; /* a port that is taken down has not failed */
} pks_receiving_port;

/* Frames are being counted when it returns. The ports outlive it, and the calls below take their places in
 * `ports`. There is a setup for each sender, and their run ids follow each other. */
pks_receiver *pks_receiver_start(const pks_receiving_port *ports, uint32_t port_count,
                                 const pks_rx_setup *setups, uint32_t senders, uint32_t max_threads,
                                 GError **error);

/* Sleeps; true at once if a worker has failed, which pks_receiver_stop then reports. */
bool pks_receiver_wait(pks_receiver *receiver, uint64_t timeout_ns);

/* Counts what is still queued, and ends the threads. `is_whole` says that the senders have ended. False if a
 * port failed during the run. */
bool pks_receiver_stop(pks_receiver *receiver, bool is_whole, GError **error);

/* frames + corrupted so far. It is cheap: poll it to learn when all that was sent has come. */
uint64_t pks_receiver_arrived(pks_receiver *receiver, uint32_t port, uint32_t sender);

/* What the sender has sent so far; see pks_meter_note_sent. */
void pks_receiver_note_sent(pks_receiver *receiver, uint32_t port, uint32_t sender, const pks_sent *sent);

/* The pks_rx_results so far, for each sender. The first has the counts of the port. */
GPtrArray *pks_receiver_results(pks_receiver *receiver, uint32_t port);

/* The same after the stop, once for each port. A sender's `sent` may be NULL; frames lost after the last to
 * arrive are then not known. */
GPtrArray *pks_receiver_finish(pks_receiver *receiver, uint32_t port, const pks_sent *const *sent);

void pks_receiver_free(pks_receiver *receiver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_receiver, pks_receiver_free)
