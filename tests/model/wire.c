/* The model card's rings and its cable. Nothing runs by itself: each call first catches up with the clock. */
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "card.h"
#include "lagging.h"

enum {
    WIRE_OVERHEAD_BYTES = 24,
    RECORDED_BYTES = 64,
    FREE_BATCH = 32,
};

static uint64_t now_ns(void)
{
    return (uint64_t)g_get_monotonic_time() * 1000;
}

static void record(model_port *port, const struct rte_mbuf *frame, uint64_t time_ns)
{
    uint32_t header[] = {(uint32_t)(time_ns / NS_PER_S), (uint32_t)(time_ns % NS_PER_S),
                         MIN(frame->data_len, RECORDED_BYTES), frame->data_len};
    fwrite(header, sizeof header, 1, port->record);
    fwrite(rte_pktmbuf_mtod(frame, void *), header[2], 1, port->record);
    g_array_append_val(port->departures_ns, time_ns);
}

static bool is_filtered(const model_port *port, const struct rte_mbuf *frame)
{
    const struct rte_ether_hdr *header = rte_pktmbuf_mtod(frame, void *);
    if (card.prunes && rte_is_same_ether_addr(&header->src_addr, &port->mac))
        return true;
    return !port->is_promiscuous && rte_is_unicast_ether_addr(&header->dst_addr) &&
           !rte_is_same_ether_addr(&header->dst_addr, &port->mac);
}

static void arrive(model_port *port, const struct rte_mbuf *frame)
{
    model_ring *ring = &port->rx;
    if (!port->is_running || is_filtered(port, frame))
        return;
    port->arrived++;
    if (ring->done == ring->head) {
        port->missed++;
        return;
    }
    struct rte_mbuf *mbuf = ring->mbufs[ring->done % MAX_RING];
    char *room = frame->data_len <= port->mtu + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN
                     ? rte_pktmbuf_append(mbuf, frame->data_len)
                     : NULL;
    if (!room) {
        port->oversize++;
        return;
    }
    memcpy(room, rte_pktmbuf_mtod(frame, void *), frame->data_len);
    ring->done++;
    port->received++;
}

/* A frame's bytes are read only as it leaves, so a buffer that is reused too soon shows. */
static void advance_ring(model_ring *ring, model_port *from, model_port *to, uint64_t until_ns)
{
    for (; ring->done < ring->head && ring->departs_ns[ring->done % MAX_RING] <= until_ns; ring->done++) {
        const struct rte_mbuf *frame = ring->mbufs[ring->done % MAX_RING];
        record(from, frame, ring->departs_ns[ring->done % MAX_RING]);
        if (!card.lose_every || from->departures_ns->len % card.lose_every)
            arrive(to, frame);
    }
}

void model_advance(void)
{
    uint64_t until_ns = now_ns();
    for (size_t i = 0; i < PORTS; i++)
        for (size_t queue = 0; queue < TX_QUEUES; queue++)
            advance_ring(&card.ports[i].tx[queue], &card.ports[i], &card.ports[card.is_looped ? i : 1 - i],
                         until_ns);
}

uint64_t model_wire_frames(const char *interface, uint64_t lag_ms)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&card.lock);
    model_advance();
    const GArray *departures = card.ports[g_strcmp0(card.ports[0].interface, interface) != 0].departures_ns;
    uint64_t look_ns = now_ns() - now_ns() % MAX(lag_ms * 1000000, 1), frames = 0;
    for (guint i = 0; departures && i < departures->len; i++)
        frames += g_array_index(departures, uint64_t, i) <= look_ns;
    return frames;
}

static bool may_lock_memory(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return sets[0].effective & CAP_TO_MASK(CAP_IPC_LOCK);
}

static void free_until(model_ring *ring, uint64_t end)
{
    while (ring->tail < end)
        rte_pktmbuf_free(ring->mbufs[ring->tail++ % MAX_RING]);
}

uint16_t model_send(void *queue, struct rte_mbuf **mbufs, uint16_t count)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&card.lock);
    model_ring *ring = queue;
    model_port *port = ring->port;
    if (card.pins_late && ring->head == 0 && !may_lock_memory())
        return 0;
    model_advance();
    free_until(ring, ring->done - ring->done % FREE_BATCH);
    count = (uint16_t)MIN(count, ring->size - (ring->head - ring->tail));
    port->idle_ns = MAX(port->idle_ns, now_ns());
    for (size_t i = 0; i < count; i++, ring->head++) {
        port->idle_ns += (mbufs[i]->pkt_len + WIRE_OVERHEAD_BYTES) * UINT64_C(8000) / card.pace_mbps;
        ring->mbufs[ring->head % MAX_RING] = mbufs[i];
        ring->departs_ns[ring->head % MAX_RING] = port->idle_ns;
    }
    port->queued += count;
    return count;
}

static bool post_buffer(model_ring *ring)
{
    struct rte_mbuf *mbuf = rte_pktmbuf_alloc(ring->port->pool);
    if (mbuf)
        ring->mbufs[ring->head++ % MAX_RING] = mbuf;
    return mbuf;
}

static bool is_stalled(const model_port *port)
{
    return card.stall_every && port->arrived % card.stall_every > card.stall_every / 8;
}

/* A frame is handed over only in exchange for an empty buffer. */
uint16_t model_receive(void *queue, struct rte_mbuf **mbufs, uint16_t count)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&card.lock);
    model_ring *ring = queue;
    model_advance();
    uint16_t given = 0;
    while (given < count && ring->tail < ring->done && !is_stalled(ring->port) && post_buffer(ring))
        mbufs[given++] = ring->mbufs[ring->tail++ % MAX_RING];
    return given;
}

void model_start(model_port *port)
{
    while (port->rx.head < port->rx.size && post_buffer(&port->rx))
        ;
    size_t wanted = model_number("more_rx_rings") * port->rx.size;
    while (port->spare_count < wanted && (port->spare[port->spare_count] = rte_pktmbuf_alloc(port->pool)))
        port->spare_count++;
    port->is_running = true;
}

static void empty(model_ring *ring)
{
    free_until(ring, ring->head);
    ring->head = ring->done = ring->tail = 0;
}

void model_stop(model_port *port)
{
    model_advance();
    port->is_running = false;
    for (size_t queue = 0; queue < TX_QUEUES; queue++)
        empty(&port->tx[queue]);
    empty(&port->rx);
    rte_pktmbuf_free_bulk(port->spare, (unsigned)port->spare_count);
    port->spare_count = 0;
    fflush(port->record);
}
