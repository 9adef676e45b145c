/* Being a host on a real network: learning frames, ARP and IPv6 neighbour discovery, over any port.
 *
 * The calls that take a port use its send queue 0, so no sender may be running on it. Those that resolve also
 * read its receive queues, so no receiver may be running either. */
#pragma once

#include "base/address.h"
#include "port/port.h"
#include "traffic/program.h"

enum {
    PKS_MAX_VLAN_TAGS = 4
};

typedef struct {
    uint32_t count;
    uint32_t tags[PKS_MAX_VLAN_TAGS]; /* outermost first: EtherType << 16 | TCI */
} pks_vlans;

/* The tags of a frame, such as pks_program_stream_frame gives. */
pks_vlans pks_vlans_of_frame(const uint8_t *frame, uint32_t size);

/* Makes them those that the stream must arrive with. */
void pks_vlans_apply_expectations(pks_vlans *vlans, const pks_stream_spec *spec);

/* The distinct tag stacks (pks_vlans) that a program's first frames are expected to arrive with. It has been
 * through pks_originals_prepare. */
GArray *pks_program_vlans(const pks_program *program);

/* Adds to `needs` a send queue, a receive queue and room for these frames, where it lacks them. Every port
 * that the calls below are given needs it. */
void pks_neighbour_add_port_needs(pks_port_needs *needs);

/* Finds the MAC of `target`, asking again until `timeout_ns` is over. `source` may be NULL. The flag is
 * only ever set. */
bool pks_neighbour_resolve(pks_port *port, const pks_vlans *vlans, const pks_address *source,
                           const pks_address *target, uint64_t timeout_ns, uint8_t mac[6],
                           bool *hears_spanning_tree, GError **error);

/* Resolves the gateways on each stream's VLANs, within 3 s each. `macs` has a place for each stream, and
 * stays 0 for one that gives eth.dst. With an IPv4 and an IPv6 gateway, a stream takes that of its kind. */
bool pks_gateways_resolve(const GArray *gateways, const pks_program *program, pks_port *port, uint64_t *macs,
                          bool *hears_spanning_tree, GError **error);

/* Sends learning frames from the port's MAC on each of `vlans` (pks_vlans; NULL for untagged), so that
 * switches know where it is, and announces each of `addresses` (pks_address). */
bool pks_neighbour_announce(pks_port *port, const GArray *vlans, const GArray *addresses, GError **error);

/* Answers ARP and neighbour solicitations for some addresses with the port's MAC, on the VLAN that they came
 * by. It works while a receiver that was given it runs. */
typedef struct pks_responder pks_responder;

/* Nothing else may use send queue `tx_queue` meanwhile: on a port that also sends, start one queue more than
 * the sender's threads and give the last. */
pks_responder *pks_responder_new(pks_port *port, uint32_t tx_queue, const GArray *addresses, GError **error);

/* Any thread may call it. True if the frame was a question for it. */
bool pks_responder_offer(pks_responder *responder, const uint8_t *frame, uint32_t size);

/* Sends one learning frame on each of `vlans`, which may be NULL. It works while a receiver runs; `responder`
 * is that receiver's, or NULL. */
void pks_neighbour_remind(pks_port *port, pks_responder *responder, const GArray *vlans);
uint64_t pks_relearning_period_ns(const GArray *vlans);

void pks_responder_free(pks_responder *responder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_responder, pks_responder_free)
