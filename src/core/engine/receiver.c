#include "engine/receiver.h"

#include "base/clock.h"
#include "engine/receiver_pool.h"
#include "host/cpus.h"
#include "measure/meter.h"
#include "measure/signature_search.h"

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

typedef struct {
    pks_port *port;
    pks_responder *responder;
    uint32_t first_run_id, senders;
    pks_meter *meters[PKS_MAX_PORTS];
    pks_port_counters at_start;
} port_meters;

struct pks_receiver {
    pks_rx_pool *pool;
    bool is_caught_up; /* these once it is stopped */
    uint64_t stalled_ns, turn_ns, stopped_ns;
    uint32_t port_count;
    port_meters ports[];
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

static void count_for(port_meters *own, uint32_t sender, uint32_t queue, const pks_rx_frame *frames,
                      size_t count)
{
    uint64_t others = pks_meter_count(own->meters[sender], queue, frames, count);
    for (; own->responder && others; others &= others - 1) {
        const pks_rx_frame *frame = &frames[__builtin_ctzll(others)];
        pks_responder_offer(own->responder, frame->bytes, frame->captured_bytes);
    }
}

/* The first sender's meter also takes the frames that are nobody's. */
static uint32_t sender_of(const port_meters *own, const pks_rx_frame *frame)
{
    pks_signature signature;
    pks_signature_place place;
    for (uint32_t tried = 0; tried < own->senders; tried++) {
        uint32_t run_id = (own->first_run_id + tried) & PKS_RUN_ID_MASK;
        if (!pks_signature_find(frame->bytes, frame->captured_bytes, run_id, &signature, &place))
            continue;
        uint32_t sender = (signature.run_id - own->first_run_id) & PKS_RUN_ID_MASK;
        return sender < own->senders ? sender : 0;
    }
    return 0;
}

static void count_batch(void *context, uint32_t queue, const pks_rx_frame *frames, size_t count,
                        G_GNUC_UNUSED GError **error)
{
    port_meters *own = context;
    if (own->senders == 1) {
        count_for(own, 0, queue, frames, count);
        return;
    }
    uint64_t frames_of[PKS_MAX_PORTS] = {0}, heard = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t sender = sender_of(own, &frames[i]);
        frames_of[sender] |= UINT64_C(1) << i;
        heard |= UINT64_C(1) << sender;
    }
    for (; heard; heard &= heard - 1) {
        uint32_t sender = (uint32_t)__builtin_ctzll(heard);
        pks_rx_frame part[PKS_BATCH_FRAMES];
        size_t part_count = 0;
        for (uint64_t left = frames_of[sender]; left; left &= left - 1)
            part[part_count++] = frames[__builtin_ctzll(left)];
        count_for(own, sender, queue, part, part_count);
    }
}

pks_receiver *pks_receiver_start(const pks_receiving_port *ports, uint32_t port_count,
                                 const pks_rx_setup *setups, uint32_t senders, uint32_t max_threads,
                                 GError **error)
{
    g_autoptr(pks_receiver) receiver = g_malloc0(sizeof *receiver + port_count * sizeof(port_meters));
    pks_rx_source sources[PKS_MAX_PORTS];
    for (; receiver->port_count < port_count; receiver->port_count++) {
        const pks_receiving_port *given = &ports[receiver->port_count];
        port_meters *own = &receiver->ports[receiver->port_count];
        *own = (port_meters){given->port, given->responder, setups->run_id, senders, {0}, {0}};
        for (uint32_t i = 0; i < senders; i++)
            own->meters[i] = pks_meter_new(&setups[i], pks_port_rx_queue_count(own->port),
                                           PKS_METER_WINDOW_BYTES / senders);
        pks_port_read_counters(own->port, &own->at_start);
        sources[receiver->port_count] =
            (pks_rx_source){own->port,          given->cpus,          count_batch,   own,
                            given->is_favoured, given->outlasts_link, .sends = false};
    }
    if (!(receiver->pool = pks_rx_pool_start(sources, port_count, max_threads, error)))
        return NULL;
    /* A run that is named has not begun, so what is dropped until the queues are empty is none of its frames.
     * Any other may have. */
    for (uint32_t i = 0; i < port_count && !setups->any_run; i++)
        pks_port_read_counters(ports[i].port, &receiver->ports[i].at_start);
    return g_steal_pointer(&receiver);
}

bool pks_receiver_wait(pks_receiver *receiver, uint64_t timeout_ns)
{
    return pks_rx_pool_wait(receiver->pool, timeout_ns);
}

uint64_t pks_receiver_arrived(pks_receiver *receiver, uint32_t port, uint32_t sender)
{
    return pks_meter_arrived(receiver->ports[port].meters[sender]);
}

void pks_receiver_note_sent(pks_receiver *receiver, uint32_t port, uint32_t sender, const pks_sent *sent)
{
    pks_meter_note_sent(receiver->ports[port].meters[sender], sent, pks_utc_ns());
}

static GPtrArray *add_port_counts(const port_meters *own, GPtrArray *results)
{
    pks_port_counters change = pks_port_counters_since(own->port, &own->at_start);
    pks_rx_results port = {
        .clock = (char *)pks_port_get_info(own->port)->rx_clock,
        .tester_drops = change.rx_dropped,
        .port_errors = change.device_rx_errors,
        .crc_errors = change.rx_crc_errors,
        .fec_corrected = change.fec_corrected,
        .fec_uncorrected = change.fec_uncorrected,
        .pauses_received = change.pauses_received,
        .pauses_sent = change.pauses_sent,
        .ring_fills = change.rx_ring_fills,
    };
    pks_rx_results *first = results->pdata[0];
    pks_rx_port_counts_add(first, &port);
    for (guint i = 1; i < results->len; i++)
        pks_rx_port_counts_add(first, results->pdata[i]);
    return results;
}

GPtrArray *pks_receiver_results(pks_receiver *receiver, uint32_t port)
{
    const port_meters *own = &receiver->ports[port];
    GPtrArray *results = g_ptr_array_new_with_free_func((GDestroyNotify)pks_rx_results_free);
    for (uint32_t i = 0; i < own->senders; i++)
        g_ptr_array_add(results, pks_meter_results(own->meters[i]));
    return add_port_counts(own, results);
}

static void count_what_is_queued(pks_receiver *receiver, uint64_t timeout_ns)
{
    pks_rx_pool_wait(receiver->pool, HANDOVER_NS);
    receiver->is_caught_up = pks_rx_pool_catch_up(receiver->pool, timeout_ns);
}

bool pks_receiver_stop(pks_receiver *receiver, bool is_whole, GError **error)
{
    count_what_is_queued(receiver, is_whole ? BACKLOG_TIMEOUT_NS : CUT_TIMEOUT_NS);
    bool has_closed = false;
    for (port_meters *own = receiver->ports; !is_whole && own < receiver->ports + receiver->port_count; own++)
        for (uint32_t i = 0; i < own->senders && pks_port_rx_queue_count(own->port) > 1; i++) {
            pks_meter_close(own->meters[i]);
            has_closed = true;
        }
    if (has_closed)
        count_what_is_queued(receiver, CUT_TIMEOUT_NS);
    receiver->stalled_ns = pks_rx_pool_stalled_ns(receiver->pool);
    receiver->turn_ns = pks_rx_pool_usual_turn_ns(receiver->pool);
    receiver->stopped_ns = pks_monotonic_ns();
    return pks_rx_pool_stop(g_steal_pointer(&receiver->pool), error);
}

GPtrArray *pks_receiver_finish(pks_receiver *receiver, uint32_t port, const pks_sent *const *sent)
{
    const port_meters *own = &receiver->ports[port];
    GPtrArray *results = g_ptr_array_new_with_free_func((GDestroyNotify)pks_rx_results_free);
    uint64_t lost = 0;
    for (uint32_t i = 0; i < own->senders; i++) {
        g_ptr_array_add(results, pks_meter_finish(own->meters[i], sent[i]));
        lost += ((const pks_rx_results *)results->pdata[i])->total.counts.lost;
    }
    /* Whose loss it is cannot be told until the card's counters have caught up. */
    const pks_port_info *info = pks_port_get_info(own->port);
    uint64_t waited_ns = pks_monotonic_ns() - receiver->stopped_ns;
    if (lost && waited_ns < info->counter_lag_ns)
        pks_sleep_ns(info->counter_lag_ns - waited_ns);
    pks_rx_results *first = add_port_counts(own, results)->pdata[0];
    first->blind_spots = info->blind_spots;
    first->resolution_ns = STAMP_NOISE_NS + (info->stamps_on_arrival ? 0 : receiver->turn_ns);
    first->late_stamps_ns = info->stamps_on_arrival ? 0 : receiver->stalled_ns;
    /* The missing frames may be in a queue that was never emptied, so they are not held against the link. */
    if (!receiver->is_caught_up && *sent)
        first->tester_drops = MAX(first->tester_drops, lost);
    return results;
}

void pks_receiver_free(pks_receiver *receiver)
{
    if (!receiver)
        return;
    pks_rx_pool_stop(receiver->pool, NULL);
    for (const port_meters *own = receiver->ports; own < receiver->ports + receiver->port_count; own++)
        for (uint32_t i = 0; i < own->senders; i++)
            pks_meter_free(own->meters[i]);
    g_free(receiver);
}
