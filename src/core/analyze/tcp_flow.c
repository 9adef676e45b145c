#include "analyze/tcp_flow.h"

#include <netinet/tcp.h>

#include "base/clock.h"

#define USUAL_REORDER_NS (3 * PKS_NS_PER_MS)

enum {
    MAX_MOMENTS = 256,
    /* A capture of one direction never shows an ACK, and must not take the room of those that do. */
    MAX_WAITING_BEFORE_ANY_ACK = 1024,
};

static void merge_moment(pks_tcp_moment *into, const pks_tcp_moment *moment)
{
    into->rtt_ns = MAX(into->rtt_ns, moment->rtt_ns);
    into->in_flight_bytes = MAX(into->in_flight_bytes, moment->in_flight_bytes);
}

static bool are_together(const pks_tcp_moment *one, const pks_tcp_moment *other, unsigned shift)
{
    return one->start_ns >> shift == other->start_ns >> shift;
}

/* Gives the new count. */
static guint put_moment(pks_tcp_moment *moments, guint count, unsigned shift, pks_tcp_moment moment)
{
    if (count > 0 && are_together(&moments[count - 1], &moment, shift)) {
        merge_moment(&moments[count - 1], &moment);
        return count;
    }
    moments[count] = moment;
    return count + 1;
}

static void add_moment(pks_tcp_flow *flow, pks_tcp_moment moment)
{
    if (!flow->history)
        flow->history = g_array_new(false, false, sizeof moment);
    guint count = flow->history->len;
    pks_tcp_moment *moments = (void *)flow->history->data;
    if (count > 0 && are_together(&moments[count - 1], &moment, flow->history_shift)) {
        merge_moment(&moments[count - 1], &moment);
        return;
    }
    moments = (void *)g_array_append_val(flow->history, moment)->data;
    count++;
    while (count == MAX_MOMENTS) {
        flow->history_shift++;
        count = 0;
        for (guint i = 0; i < MAX_MOMENTS; i++)
            count = put_moment(moments, count, flow->history_shift, moments[i]);
    }
    g_array_set_size(flow->history, count);
}

static void add_gap(pks_samples *gaps, uint64_t *count, uint64_t *last_ns, uint64_t time_ns)
{
    if ((*count)++ > 0)
        pks_samples_add(gaps, time_ns - MIN(*last_ns, time_ns));
    *last_ns = time_ns;
}

/* A keep-alive, or a probe of a shut window, may repeat the last byte. Nothing was lost. */
static bool is_probe(const pks_tcp_flow *flow, const pks_segment *segment)
{
    uint64_t latest = MAX(flow->sequence.sent, flow->sequence.acked);
    return segment->payload_bytes == 1 && latest && segment->number + 1 == (uint32_t)latest &&
           (!pks_tcp_sequence_unacked(&flow->sequence) || flow->is_window_shut);
}

void pks_tcp_flow_send(pks_tcp_flow *flow, const pks_segment *segment, pks_tcp_time time, bool may_wait)
{
    pks_tcp_sequence *sequence = &flow->sequence;
    uint32_t length = segment->payload_bytes + !!(segment->flags & TH_SYN) + !!(segment->flags & TH_FIN);
    if (length == 0 || is_probe(flow, segment))
        return;
    pks_tcp_transmission transmission = {
        .number = segment->number,
        .length = length,
        .time_ns = time.utc_ns,
        /* A retransmission comes a round trip after the hole, and the handshake may overstate that. */
        .reorder_ns = flow->handshake_ns ? flow->handshake_ns / 2 : USUAL_REORDER_NS,
        .is_timed =
            may_wait && (sequence->acked || pks_tcp_sequence_waiting(sequence) < MAX_WAITING_BEFORE_ANY_ACK),
    };
    pks_tcp_novelty novelty = pks_tcp_sequence_send(sequence, &transmission);
    flow->has_fin |= segment->flags & TH_FIN;
    if (segment->payload_bytes == 0)
        return;

    add_gap(&flow->samples[PKS_TCP_DATA_GAP_NS], &flow->segments, &flow->last_data_ns, time.utc_ns);
    flow->bytes += segment->payload_bytes;
    flow->out_of_order_segments += novelty == PKS_TCP_OUT_OF_ORDER;
    if (novelty == PKS_TCP_RETRANSMITTED) {
        flow->retransmitted_segments++;
        flow->retransmitted_bytes += segment->payload_bytes;
    }
    uint64_t in_flight_bytes = pks_tcp_sequence_unacked(sequence);
    in_flight_bytes -= MIN(in_flight_bytes, (uint64_t)flow->sacked_bytes + flow->has_fin);
    if (in_flight_bytes) {
        pks_samples_add(&flow->samples[PKS_TCP_IN_FLIGHT_BYTES], in_flight_bytes);
        add_moment(flow, (pks_tcp_moment){.start_ns = time.elapsed_ns, .in_flight_bytes = in_flight_bytes});
    }
}

void pks_tcp_flow_ack(pks_tcp_flow *flow, const pks_segment *segment, pks_tcp_time time)
{
    if (segment->kind == PKS_SEGMENT_PURE_ACK)
        add_gap(&flow->samples[PKS_TCP_ACK_GAP_NS], &flow->acks, &flow->last_ack_ns, time.utc_ns);
    uint64_t sent_ns;
    if (pks_tcp_sequence_ack(&flow->sequence, segment->ack_number, &sent_ns) && time.utc_ns >= sent_ns) {
        pks_samples_add(&flow->samples[PKS_TCP_RTT_NS], time.utc_ns - sent_ns);
        add_moment(flow, (pks_tcp_moment){.start_ns = time.elapsed_ns, .rtt_ns = time.utc_ns - sent_ns});
    }
    if (segment->ack_number == (uint32_t)flow->sequence.acked) { /* not one that was overtaken */
        flow->is_window_shut = segment->window == 0;
        flow->sacked_bytes = segment->sacked_bytes;
    }
    if (!flow->first_acked)
        flow->first_acked = flow->sequence.acked;
}

uint64_t pks_tcp_flow_weight(const pks_tcp_flow *flow)
{
    uint64_t acked = flow->sequence.acked - flow->first_acked;
    return flow->bytes ? flow->bytes : acked - MIN(acked, 1); /* the last may be a FIN */
}

void pks_tcp_flow_clear(pks_tcp_flow *flow)
{
    for (pks_tcp_measure measure = 0; measure < PKS_TCP_MEASURES; measure++)
        pks_samples_clear(&flow->samples[measure]);
    g_clear_pointer(&flow->history, g_array_unref);
    pks_tcp_sequence_clear(&flow->sequence);
}
