/* Sending. Each mbuf holds a pks_buffer at a fixed place, with the frame where the driver expects it, and
 * comes back from the driver with its bytes and its own fields as they were. So an mbuf is never reset:
 * a frame costs one write to it, the length.
 *
 * A NIC returns mbufs to their pool in bulk, some time later. A driver that copies frames frees each one at
 * once, and the pool would cost more than the rest of the frame; there the queue keeps a reference to every
 * mbuf, and its own stack of them. */
#include "base/clock.h"
#include "port/dpdk/module/backlog.h"
#include "port/dpdk/module/nic.h"

#define STILL_COUNTER_NS (200 * PKS_NS_PER_MS)

enum {
    BUFFER_OFFSET = sizeof(struct rte_mbuf) + RTE_PKTMBUF_HEADROOM - sizeof(pks_buffer),
    WORKER_BUFFERS = 1024,
    SHORTEST_NIC_FRAME_BYTES = 18, /* i40e and ice halt a queue that is given less than 17; mlx5 inlines 18 */
};
G_STATIC_ASSERT(RTE_PKTMBUF_HEADROOM >= sizeof(pks_buffer) && BUFFER_OFFSET % _Alignof(pks_buffer) == 0);

typedef struct {
    pks_tx_queue queue;
    pks_dpdk_nic *nic;
    uint16_t port_id, index;
    struct rte_mempool *pool;
    pks_dpdk_cache_lease lease;
    _Atomic uint64_t sent_frames;
    pks_buffer **kept; /* the stack, for a driver that copies */
    size_t kept_count;
    pks_backlog backlog; /* for a driver that counts a frame as it takes it */

    /* Of the drain under way, or the last one. */
    uint64_t drain_sent_frames, drain_target_frames, drain_seen_frames, drain_progress_ns;
} dpdk_tx;

static struct rte_mbuf *mbuf_of(const pks_buffer *buffer)
{
    return (struct rte_mbuf *)((uintptr_t)buffer - BUFFER_OFFSET);
}

static pks_buffer *buffer_of(void *mbuf)
{
    return (pks_buffer *)((uint8_t *)mbuf + BUFFER_OFFSET);
}

static void enter(pks_tx_queue *queue)
{
    dpdk_tx *tx = (dpdk_tx *)queue;
    pks_dpdk_cache_acquire(&tx->lease, tx->pool);
    tx->nic->is_in_use = true;
}

static void leave(pks_tx_queue *queue)
{
    dpdk_tx *tx = (dpdk_tx *)queue;
    pks_dpdk_cache_release(&tx->lease, tx->pool);
}

/* The cache gives the last freed first. Turned round, a batch meets the payloads of the batch before. */
static size_t take_from_pool(pks_tx_queue *queue, pks_buffer **buffers, size_t max)
{
    dpdk_tx *tx = (dpdk_tx *)queue;
    void *mbufs[PKS_BATCH_FRAMES];
    unsigned count = (unsigned)MIN(max, PKS_BATCH_FRAMES);
    while (count > 0 && rte_mempool_generic_get(tx->pool, mbufs, count, tx->lease.cache) != 0)
        count /= 2;
    for (size_t i = 0; i < count; i++)
        buffers[i] = buffer_of(mbufs[count - 1 - i]);
    return count;
}

static void give_back_to_pool(pks_tx_queue *queue, pks_buffer *const *buffers, size_t count)
{
    dpdk_tx *tx = (dpdk_tx *)queue;
    for (size_t i = 0; i < count; i++)
        rte_mempool_generic_put(tx->pool, &(void *){mbuf_of(buffers[i])}, 1, tx->lease.cache);
}

static size_t take_kept(pks_tx_queue *queue, pks_buffer **buffers, size_t max)
{
    dpdk_tx *tx = (dpdk_tx *)queue;
    size_t count = MIN(max, tx->kept_count);
    tx->kept_count -= count;
    memcpy(buffers, tx->kept + tx->kept_count, count * sizeof *buffers);
    return count;
}

static void give_back_kept(pks_tx_queue *queue, pks_buffer *const *buffers, size_t count)
{
    dpdk_tx *tx = (dpdk_tx *)queue;
    memcpy(tx->kept + tx->kept_count, buffers, count * sizeof *buffers);
    tx->kept_count += count;
}

static __rte_always_inline size_t transmit(dpdk_tx *tx, pks_buffer *const *buffers, size_t count,
                                           bool is_kept)
{
    struct rte_mbuf *mbufs[PKS_BATCH_FRAMES];
    count = MIN(count, PKS_BATCH_FRAMES);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint32_t size = is_kept ? buffers[i]->size : MAX(buffers[i]->size, SHORTEST_NIC_FRAME_BYTES);
        struct rte_mbuf *mbuf = mbufs[i] = mbuf_of(buffers[i]);
        mbuf->pkt_len = size;
        mbuf->data_len = (uint16_t)size;
        if (is_kept)
            mbuf->refcnt = 2;
    }
    return rte_eth_tx_burst(tx->port_id, tx->index, mbufs, (uint16_t)count);
}

static size_t send_pooled(pks_tx_queue *queue, pks_buffer *const *buffers, size_t count,
                          G_GNUC_UNUSED GError **error)
{
    dpdk_tx *tx = (dpdk_tx *)queue;
    size_t sent = transmit(tx, buffers, count, false);
    uint64_t before = atomic_load_explicit(&tx->sent_frames, memory_order_relaxed);
    atomic_store_explicit(&tx->sent_frames, before + sent, memory_order_relaxed);
    /* The driver frees into the cache of the calling thread, and one that has not entered may not return. */
    if (G_UNLIKELY(!tx->lease.cache))
        rte_mempool_cache_flush(NULL, tx->pool);
    return sent;
}

static size_t send_timed(pks_tx_queue *queue, pks_buffer *const *buffers, size_t count, GError **error)
{
    count = MIN(count, PKS_BATCH_FRAMES);
    size_t sent = send_pooled(queue, buffers, count, error);
    uint64_t bytes = 0;
    for (size_t i = 0; i < sent; i++)
        bytes += MAX(buffers[i]->size, PKS_MIN_FRAME_BYTES);
    pks_backlog_note(&((dpdk_tx *)queue)->backlog, pks_monotonic_ns(), sent, bytes, sent < count);
    return sent;
}

static size_t send_kept(pks_tx_queue *queue, pks_buffer *const *buffers, size_t count,
                        G_GNUC_UNUSED GError **error)
{
    size_t sent = transmit((dpdk_tx *)queue, buffers, count, true);
    give_back_kept(queue, buffers, sent);
    return sent;
}

static uint64_t sent_by_all_queues(const pks_dpdk_nic *nic)
{
    uint64_t frames = 0;
    for (uint32_t i = 0; i < nic->tx_queue_count; i++)
        frames += ((dpdk_tx *)nic->tx_queues[i])->sent_frames;
    return frames;
}

/* The fast paths of i40e and ice ask the NIC to report only every 32nd descriptor, so the last frames of a
 * run show nowhere but in the port's counters. Those may stop short, if the NIC discarded frames. */
static bool drain(pks_tx_queue *queue)
{
    dpdk_tx *tx = (dpdk_tx *)queue;
    if (tx->nic->request->is_virtual)
        return true;
    uint64_t now_ns = pks_monotonic_ns();
    if (tx->drain_sent_frames != tx->sent_frames) {
        tx->drain_sent_frames = tx->sent_frames;
        tx->drain_target_frames = sent_by_all_queues(tx->nic);
        tx->drain_progress_ns = now_ns;
    } else if (tx->drain_seen_frames >= tx->drain_target_frames) {
        return true;
    }

    uint64_t left_frames = pks_dpdk_frames_gone(tx->nic);
    if (left_frames != tx->drain_seen_frames)
        tx->drain_progress_ns = now_ns;
    tx->drain_seen_frames = left_frames;
    return left_frames >= tx->drain_target_frames || now_ns - tx->drain_progress_ns > STILL_COUNTER_NS;
}

static bool drain_timed(pks_tx_queue *queue)
{
    return pks_monotonic_ns() >= ((dpdk_tx *)queue)->backlog.empty_ns;
}

static const pks_tx_ops timed_ops = {
    .enter = enter,
    .leave = leave,
    .take = take_from_pool,
    .give_back = give_back_to_pool,
    .send = send_timed,
    .drain = drain_timed,
};

static const pks_tx_ops pooled_ops = {
    .enter = enter,
    .leave = leave,
    .take = take_from_pool,
    .give_back = give_back_to_pool,
    .send = send_pooled,
    .drain = drain,
};

static const pks_tx_ops kept_ops = {
    .enter = enter,
    .leave = leave,
    .take = take_kept,
    .give_back = give_back_kept,
    .send = send_kept,
    .drain = drain,
};

static void keep_every_mbuf(dpdk_tx *tx)
{
    tx->kept = g_new(pks_buffer *, tx->pool->size);
    for (void *mbuf; rte_mempool_generic_get(tx->pool, &mbuf, 1, NULL) == 0;)
        tx->kept[tx->kept_count++] = buffer_of(mbuf);
}

pks_tx_queue *pks_dpdk_tx_new(pks_dpdk_nic *nic, uint16_t index, uint32_t max_frame_bytes, GError **error)
{
    uint32_t data_bytes = (uint32_t)(pks_buffer_bytes(max_frame_bytes) - sizeof(pks_buffer));
    struct rte_mempool *pool =
        pks_dpdk_pool_new(nic, nic->tx_descriptors + WORKER_BUFFERS, data_bytes, error);
    if (!pool)
        return NULL;
    dpdk_tx *tx = g_aligned_alloc0(1, RTE_CACHE_LINE_ROUNDUP(sizeof *tx), RTE_CACHE_LINE_SIZE);
    tx->queue.ops = nic->request->copies_frames                      ? &kept_ops
                    : nic->driver->quirks & PKS_DRIVER_COUNTS_QUEUED ? &timed_ops
                                                                     : &pooled_ops;
    tx->backlog =
        (pks_backlog){.ring_frames = nic->tx_descriptors, .speed_bps = nic->speed_bps / nic->tx_queue_count};
    tx->nic = nic;
    tx->port_id = nic->port_id;
    tx->index = index;
    tx->pool = pool;
    if (nic->request->copies_frames)
        keep_every_mbuf(tx);
    return &tx->queue;
}

void pks_dpdk_tx_free(pks_tx_queue *queue)
{
    rte_mempool_free(((dpdk_tx *)queue)->pool);
    g_free(((dpdk_tx *)queue)->kept);
    g_aligned_free(queue);
}
