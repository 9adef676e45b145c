#include "engine/receiver.h"

#include "base/clock.h"
#include "engine/receiver_pool.h"
#include "host/cpus.h"
#include "measure/meter.h"

/* A port may hold frames back for a few timer ticks, to hand them over in a block. */
#define HANDOVER_NS (25 * PKS_NS_PER_MS)
#define BACKLOG_TIMEOUT_NS (2 * PKS_NS_PER_S)
#define CUT_TIMEOUT_NS (250 * PKS_NS_PER_MS)
/* Both ends stamp in software, some way from the wire, and a sender stamps a batch at once. */
#define STAMP_NOISE_NS UINT64_C(25000)
#define SEVERAL_THREADS_BPS UINT64_C(10000000000)

enum {
    CPUS_PER_THREAD = 4, /* the rest are for the kernel's interrupts, and for a sender */
    MAX_UNASKED_THREADS = 4,
    JUMBO_MTU = 9000,
};

struct pks_receiver {
    pks_port *port;
    pks_responder *responder;
    pks_meter *meter;
    pks_rx_pool *pool;
    pks_port_counters at_start;
};

uint32_t pks_receiver_threads(const pks_port_info *port, uint32_t given, const char *cpus)
{
    if (given)
        return given;
    /* A bad list is reported when the workers start. */
    uint32_t cpu_count = pks_cpus_count(cpus, NULL);
    if (cpus)
        return CLAMP(cpu_count, 1, PKS_MAX_THREADS);
    if (port->link.speed_is_nominal || port->link.speed_bps < SEVERAL_THREADS_BPS)
        return 1;
    return CLAMP(cpu_count / CPUS_PER_THREAD, 1, MIN(MAX_UNASKED_THREADS, port->useful_tx_queues));
}

uint32_t pks_largest_arrival_bytes(const pks_port_info *port)
{
    uint32_t mtu = port->link.mtu ? port->link.mtu : JUMBO_MTU;
    return MIN(port->link.is_kernel ? pks_kernel_arrival_bytes(mtu) : mtu + PKS_ETH_HEADER_BYTES,
               PKS_MAX_FRAME_BYTES);
}

void pks_receiver_add_port_needs(pks_port_needs *needs, uint32_t threads)
{
    needs->rx_queues = MAX(needs->rx_queues, MAX(threads, 1));
    needs->counts_frames = true;
}

static void count_batch(void *context, uint32_t queue, const pks_rx_frame *frames, size_t count,
                        G_GNUC_UNUSED GError **error)
{
    pks_receiver *receiver = context;
    uint64_t others = pks_meter_count(receiver->meter, queue, frames, count);
    for (; receiver->responder && others; others &= others - 1) {
        const pks_rx_frame *frame = &frames[__builtin_ctzll(others)];
        pks_responder_offer(receiver->responder, frame->bytes, frame->captured_bytes);
    }
}

pks_receiver *pks_receiver_start(pks_port *port, const pks_rx_setup *setup, pks_responder *responder,
                                 const char *cpus, GError **error)
{
    g_autoptr(pks_receiver) receiver = g_new(pks_receiver, 1);
    *receiver = (pks_receiver){
        .port = port,
        .responder = responder,
        .meter = pks_meter_new(setup, pks_port_rx_queue_count(port), PKS_METER_WINDOW_BYTES),
    };
    /* A run that is named has not begun, so what is dropped until the queues are empty is none of its frames.
     * Any other may have. */
    pks_port_read_counters(port, &receiver->at_start);
    receiver->pool = pks_rx_pool_start(port, cpus, count_batch, receiver, error);
    if (!receiver->pool)
        return NULL;
    if (!setup->any_run)
        pks_port_read_counters(port, &receiver->at_start);
    return g_steal_pointer(&receiver);
}

bool pks_receiver_wait(pks_receiver *receiver, uint64_t timeout_ns)
{
    return pks_rx_pool_wait(receiver->pool, timeout_ns);
}

uint64_t pks_receiver_arrived(pks_receiver *receiver)
{
    return pks_meter_arrived(receiver->meter);
}

void pks_receiver_note_sent(pks_receiver *receiver, const pks_sent *sent)
{
    pks_meter_note_sent(receiver->meter, sent, pks_utc_ns());
}

static pks_rx_results *add_port_counts(const pks_receiver *receiver, pks_rx_results *results)
{
    pks_port_counters change = pks_port_counters_since(receiver->port, &receiver->at_start);
    results->tester_drops = change.rx_dropped;
    results->port_errors = change.device_rx_errors;
    results->crc_errors = change.rx_crc_errors;
    results->fec_corrected = change.fec_corrected;
    results->fec_uncorrected = change.fec_uncorrected;
    results->pauses_received = change.pauses_received;
    results->pauses_sent = change.pauses_sent;
    results->ring_fills = change.rx_ring_fills;
    results->clock = g_strdup(pks_port_get_info(receiver->port)->rx_clock);
    return results;
}

pks_rx_results *pks_receiver_results(pks_receiver *receiver)
{
    return add_port_counts(receiver, pks_meter_results(receiver->meter));
}

static bool count_what_is_queued(pks_receiver *receiver, uint64_t timeout_ns)
{
    pks_rx_pool_wait(receiver->pool, HANDOVER_NS);
    return pks_rx_pool_catch_up(receiver->pool, timeout_ns);
}

pks_rx_results *pks_receiver_finish(pks_receiver *receiver, const pks_sent *sent, GError **error)
{
    bool is_caught_up = count_what_is_queued(receiver, sent ? BACKLOG_TIMEOUT_NS : CUT_TIMEOUT_NS);
    if (!sent && pks_port_rx_queue_count(receiver->port) > 1) {
        pks_meter_close(receiver->meter);
        is_caught_up = count_what_is_queued(receiver, CUT_TIMEOUT_NS);
    }
    uint64_t stalled_ns = pks_rx_pool_stalled_ns(receiver->pool);
    uint64_t turn_ns = pks_rx_pool_usual_turn_ns(receiver->pool);
    pks_rx_pool_stop(g_steal_pointer(&receiver->pool), error);

    const pks_port_info *info = pks_port_get_info(receiver->port);
    pks_rx_results *results = pks_meter_finish(receiver->meter, sent);
    /* Whose loss it is cannot be told until the card's counters have caught up. */
    if (results->total.counts.lost)
        pks_sleep_ns(info->counter_lag_ns);
    add_port_counts(receiver, results);
    results->blind_spots = info->blind_spots;
    results->resolution_ns = STAMP_NOISE_NS + (info->stamps_on_arrival ? 0 : turn_ns);
    results->late_stamps_ns = info->stamps_on_arrival ? 0 : stalled_ns;
    /* The missing frames may be in a queue that was never emptied, so they are not held against the link. */
    if (!is_caught_up && sent)
        results->tester_drops = MAX(results->tester_drops, results->total.counts.lost);
    return results;
}

void pks_receiver_free(pks_receiver *receiver)
{
    if (!receiver)
        return;
    pks_rx_pool_stop(receiver->pool, NULL);
    pks_meter_free(receiver->meter);
    g_free(receiver);
}

pks_sent *pks_sent_from_sender(pks_sender *sender, uint32_t workers)
{
    const pks_tx_totals *totals = pks_sender_totals(sender);
    pks_sent *sent = pks_sent_new(totals->stream_count, workers);
    sent->elapsed_ns = totals->elapsed_ns;
    for (uint32_t stream = 0; stream < totals->stream_count; stream++) {
        sent->failed[stream] = totals->streams[stream].failed;
        for (uint32_t worker = 0; worker < workers; worker++)
            sent->frames[stream * workers + worker] = pks_sender_worker_frames(sender, worker, stream);
    }
    return sent;
}
