/* Counts the test frames of one or more senders on a port, one pinned worker a receive queue. One thread
 * controls a receiver. A started port serves one receiver after another; frames left from before count as
 * foreign. */
#pragma once

#include "engine/neighbour.h"
#include "engine/sender.h"
#include "measure/results.h"

typedef struct pks_receiver pks_receiver;

/* `given` unless it is 0; else one for each CPU of `cpus`; else, with that NULL, what suits the port and the
 * host. */
uint32_t pks_receiver_threads(const pks_port_info *port, uint32_t given, const char *cpus);

/* The largest frame that may come in on a port. */
uint32_t pks_largest_arrival_bytes(const pks_port_info *port);

/* Adds to `needs` what receiving takes. 0 threads is 1. */
void pks_receiver_add_port_needs(pks_port_needs *needs, uint32_t threads);

/* Frames are being counted when it returns. The port is started; it and the responder, which may be NULL,
 * outlive the receiver. `cpus` may be NULL. There is a setup for each sender, and their run ids follow each
 * other. */
pks_receiver *pks_receiver_start(pks_port *port, const pks_rx_setup *setups, uint32_t senders,
                                 pks_responder *responder, const char *cpus, GError **error);

/* Sleeps; true at once if a worker has failed, which pks_receiver_finish then reports. */
bool pks_receiver_wait(pks_receiver *receiver, uint64_t timeout_ns);

/* frames + corrupted so far. It is cheap: poll it to learn when all that was sent has come. */
uint64_t pks_receiver_arrived(pks_receiver *receiver, uint32_t sender);

/* What the sender has sent so far; see pks_meter_note_sent. */
void pks_receiver_note_sent(pks_receiver *receiver, uint32_t sender, const pks_sent *sent);

/* The pks_rx_results so far, for each sender. The first has the counts of the port. */
GPtrArray *pks_receiver_results(pks_receiver *receiver);

/* Counts what is still queued, ends the workers and gives the final results. A sender's `sent`
 * may be NULL; frames lost after the last to arrive are then not known. *error is set if the port failed
 * during the run, and the results are given either way. */
GPtrArray *pks_receiver_finish(pks_receiver *receiver, const pks_sent *const *sent, GError **error);

void pks_receiver_free(pks_receiver *receiver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_receiver, pks_receiver_free)

/* So far, or after pks_sender_finish in all. `workers` is the sender's options->threads. */
pks_sent *pks_sent_from_sender(pks_sender *sender, uint32_t workers);
