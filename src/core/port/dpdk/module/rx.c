/* Receiving, by polling. Frames are lent in their mbufs, unless they came in a chain. */
#include <rte_pause.h>

#include "base/clock.h"
#include "port/dpdk/module/nic.h"

#define IDLE_BEFORE_NAP_NS (200 * PKS_NS_PER_US)
#define NAP_NS (50 * PKS_NS_PER_US)

typedef struct {
    pks_rx_queue queue;
    pks_dpdk_nic *nic;
    uint16_t port_id, index;
    struct rte_mempool *pool;
    pks_dpdk_cache_lease lease;
    uint32_t full_ring_mbufs; /* 0: the driver counts its own drops */
    uint32_t streak_mbufs;    /* received since the ring was last seen to run low */
    uint16_t lent_count;
    struct rte_mbuf *lent[PKS_BATCH_FRAMES];
    uint8_t *joined; /* room for a batch of chained frames; untouched, and so free, without them */
} dpdk_rx;

static void free_lent(dpdk_rx *rx)
{
    rte_pktmbuf_free_bulk(rx->lent, rx->lent_count);
    rx->lent_count = 0;
}

static void enter(pks_rx_queue *queue)
{
    dpdk_rx *rx = (dpdk_rx *)queue;
    pks_dpdk_cache_acquire(&rx->lease, rx->pool);
    rx->nic->is_in_use = true;
}

static void leave(pks_rx_queue *queue)
{
    dpdk_rx *rx = (dpdk_rx *)queue;
    free_lent(rx);
    pks_dpdk_cache_release(&rx->lease, rx->pool);
}

/* A NIC fills its ring in less time than any sleep takes, so only virtual devices get one. */
static uint16_t poll_until(dpdk_rx *rx, uint16_t max, uint64_t timeout_ns)
{
    for (uint64_t start_ns = 0;;) {
        uint16_t count = rte_eth_rx_burst(rx->port_id, rx->index, rx->lent, max);
        if (count > 0 || timeout_ns == 0)
            return count;
        rx->streak_mbufs = 0;
        uint64_t now_ns = pks_monotonic_ns();
        start_ns = start_ns ? start_ns : now_ns;
        if (now_ns - start_ns >= timeout_ns)
            return 0;
        if (rx->nic->request->is_virtual && now_ns - start_ns > IDLE_BEFORE_NAP_NS)
            pks_sleep_ns(NAP_NS);
        else
            rte_pause();
    }
}

/* A ring that has overflowed gives burst upon full burst until it is empty. Drivers cut bursts to as little
 * as half a batch, and refill their rings late, hence the margins. */
static void watch_for_full_ring(dpdk_rx *rx, size_t asked)
{
    uint32_t mbufs = 0;
    for (size_t i = 0; i < rx->lent_count; i++)
        mbufs += rx->lent[i]->nb_segs;
    rx->streak_mbufs += mbufs;
    bool has_filled = rx->streak_mbufs >= rx->full_ring_mbufs;
    if (has_filled)
        rx->nic->rx_ring_fills++;
    if (has_filled || mbufs < asked / 2)
        rx->streak_mbufs = 0;
}

static size_t receive(pks_rx_queue *queue, pks_rx_frame *frames, size_t max, uint64_t timeout_ns,
                      G_GNUC_UNUSED GError **error)
{
    dpdk_rx *rx = (dpdk_rx *)queue;
    free_lent(rx);
    max = MIN(max, PKS_BATCH_FRAMES);
    uint16_t count = rx->lent_count = poll_until(rx, (uint16_t)max, timeout_ns);
    if (rx->full_ring_mbufs)
        watch_for_full_ring(rx, max);
    uint64_t now_ns = count ? pks_utc_ns() : 0;
    for (size_t i = 0; i < count; i++) {
        const struct rte_mbuf *mbuf = rx->lent[i];
        uint32_t captured_bytes = MIN(mbuf->pkt_len, PKS_MAX_FRAME_BYTES);
        const uint8_t *bytes =
            rte_pktmbuf_read(mbuf, 0, captured_bytes, rx->joined + i * PKS_MAX_FRAME_BYTES);
        rte_prefetch0(bytes);
        frames[i] = (pks_rx_frame){bytes, captured_bytes, mbuf->pkt_len, now_ns};
    }
    return count;
}

pks_rx_queue *pks_dpdk_rx_new(pks_dpdk_nic *nic, uint16_t index)
{
    static const pks_rx_ops ops = {.enter = enter, .leave = leave, .receive = receive};
    dpdk_rx *rx = g_aligned_alloc0(1, RTE_CACHE_LINE_ROUNDUP(sizeof *rx), RTE_CACHE_LINE_SIZE);
    rx->queue.ops = &ops;
    rx->nic = nic;
    rx->port_id = nic->port_id;
    rx->index = index;
    rx->pool = nic->rx_pools[index];
    if (pks_reading_hides_drops(&nic->last_reading))
        rx->full_ring_mbufs = nic->rx_descriptors * 3U / 4;
    rx->joined = g_malloc((size_t)PKS_BATCH_FRAMES * PKS_MAX_FRAME_BYTES);
    return &rx->queue;
}

void pks_dpdk_rx_free(pks_rx_queue *queue)
{
    g_free(((dpdk_rx *)queue)->joined);
    g_aligned_free(queue);
}
