/* ARP (RFC 826) and neighbour discovery (RFC 4861) as one kind of message. */
#pragma once

#include "engine/neighbour.h"

enum {
    PKS_NEIGHBOUR_FRAME_BYTES = 128 /* room for any of these frames */
};

typedef struct {
    bool is_answer;
    pks_vlans vlans;
    uint8_t sender_mac[6];
    pks_address subject;  /* the address that is asked about, or answered for */
    pks_address asker;    /* all zeros in a probe (RFC 5227, RFC 4862) */
    uint8_t asker_mac[6]; /* in an answer; broadcast for an announcement */
} pks_neighbour_message;

/* Takes any bytes. */
bool pks_neighbour_message_parse(const uint8_t *frame, uint32_t size, pks_neighbour_message *message);

/* These write at most PKS_NEIGHBOUR_FRAME_BYTES, and give the frame's size; 0 if libnet fails. */
uint32_t pks_neighbour_message_build(const pks_neighbour_message *message, uint8_t *frame);
uint32_t pks_learning_frame_build(const uint8_t mac[6], const pks_vlans *vlans, uint8_t *frame);
/* Joins the group to which solicitations for an IPv6 address go, for switches that snoop MLD (RFC 3810). */
uint32_t pks_listener_report_build(const uint8_t mac[6], const pks_vlans *vlans, const pks_address *address,
                                   uint8_t *frame);

/* The answer to a frame that asks for one of `addresses` (pks_address); 0 for any other frame. */
uint32_t pks_neighbour_answer(const GArray *addresses, const uint8_t mac[6], const uint8_t *question,
                              uint32_t size, uint8_t *frame);

/* The port's own MAC, or an error that says it has none. */
const uint8_t *pks_neighbour_own_mac(const pks_port *port, GError **error);
