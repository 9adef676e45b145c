/* One direction of a TCP connection: its data, and the ACKs that come back for it. */
#pragma once

#include "analyze/gap_flows.h"
#include "analyze/tcp_samples.h"
#include "analyze/tcp_sequence.h"

typedef enum {
    PKS_TCP_DATA_GAP_NS,
    PKS_TCP_ACK_GAP_NS,
    PKS_TCP_RTT_NS, /* from the point of capture to the receiver and back */
    PKS_TCP_IN_FLIGHT_BYTES,
    PKS_TCP_MEASURES,
} pks_tcp_measure;

/* The peaks of one stretch of the capture's time; 0 where there was no sample. */
typedef struct {
    uint64_t start_ns, rtt_ns, in_flight_bytes;
} pks_tcp_moment;

typedef struct {
    uint64_t utc_ns;     /* as recorded */
    uint64_t elapsed_ns; /* from the capture's first frame; it never runs backwards */
} pks_tcp_time;

/* Start from zeros and a key. */
typedef struct {
    pks_flow_key key;
    uint64_t start_ns;        /* of the connection, from the capture's first frame */
    uint64_t segments, bytes; /* of payload, retransmissions included */
    uint64_t retransmitted_segments, retransmitted_bytes, out_of_order_segments;
    uint64_t acks;         /* pure ones */
    uint64_t handshake_ns; /* the whole path's round trip, from SYN to ACK; 0: unknown */
    bool is_exact;         /* false if the table may have dropped its start */
    pks_samples samples[PKS_TCP_MEASURES];
    GArray *history; /* pks_tcp_moment, a few hundred at most; may be NULL */

    unsigned history_shift;
    pks_tcp_sequence sequence;
    uint64_t first_acked, last_data_ns, last_ack_ns;
    uint32_t sacked_bytes; /* by the latest ACK */
    bool is_window_shut, has_fin;
} pks_tcp_flow;

/* A segment from the flow's sender. `may_wait` is whether there is room to keep it until its ACK. */
void pks_tcp_flow_send(pks_tcp_flow *flow, const pks_segment *segment, pks_tcp_time time, bool may_wait);

/* A segment from its receiver, with the ACK flag. */
void pks_tcp_flow_ack(pks_tcp_flow *flow, const pks_segment *segment, pks_tcp_time time);

/* The bytes that it carried, by its data or else by its ACKs. */
uint64_t pks_tcp_flow_weight(const pks_tcp_flow *flow);

void pks_tcp_flow_clear(pks_tcp_flow *flow);
