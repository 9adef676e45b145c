/* Follows the sequence numbers of one TCP sender, as seen from any point on its path. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Start from zeros. Numbers are widened to 64 bits, and 0 is none yet. */
typedef struct {
    uint64_t sent, acked; /* the highest of each */
    GArray *waiting;      /* segments that have no ACK yet, from `first_waiting` on */
    guint first_waiting;
    GArray *holes; /* what the sender seems to have skipped a moment ago */
} pks_tcp_sequence;

typedef struct {
    uint32_t number, length; /* a SYN and a FIN each take a number */
    uint64_t time_ns;
    uint64_t reorder_ns; /* what fills a hole sooner than this was overtaken, not sent again */
    bool is_timed;       /* keep it until its ACK comes */
} pks_tcp_transmission;

typedef enum {
    PKS_TCP_NEW,
    PKS_TCP_RETRANSMITTED,
    PKS_TCP_OUT_OF_ORDER,
} pks_tcp_novelty;

pks_tcp_novelty pks_tcp_sequence_send(pks_tcp_sequence *sequence, const pks_tcp_transmission *segment);

/* True, with the time that the segment was seen, if this ACK is the first for a segment that ends just there,
 * and covers nothing that came twice or late (Karn's rule, RFC 6298 section 3). */
bool pks_tcp_sequence_ack(pks_tcp_sequence *sequence, uint32_t number, uint64_t *sent_ns);

/* 0 until an ACK has been seen. */
uint64_t pks_tcp_sequence_unacked(const pks_tcp_sequence *sequence);

guint pks_tcp_sequence_waiting(const pks_tcp_sequence *sequence);
void pks_tcp_sequence_clear(pks_tcp_sequence *sequence);
