/* Preloaded, it gives each DPDK port the send path of a NIC on an endless wire: a descriptor for each frame,
 * and mbufs that go back to their pool 32 at a time once the ring has come round. pktsmith gets it on the
 * model card, and testpmd on net_null. */
#include <dlfcn.h>

#include <rte_ethdev.h>

enum {
    QUEUES = 4,
    RING = 1024,
    FREED_AT_ONCE = 32,
};

typedef struct {
    _Alignas(64) struct {
        uint64_t address, length;
    } descriptors[RING];
    void *mbufs[RING];
    uint64_t head, tail;
} ring;

static ring rings[QUEUES];

static uint16_t send_burst(void *queue, struct rte_mbuf **mbufs, uint16_t count)
{
    ring *r = queue;
    uint64_t head = r->head;
    for (; head + count - r->tail > RING; r->tail += FREED_AT_ONCE) {
        void **done = &r->mbufs[r->tail % RING];
        rte_mempool_put_bulk(((struct rte_mbuf *)*done)->pool, done, FREED_AT_ONCE);
    }
    for (uint16_t i = 0; i < count; i++, head++) {
        r->mbufs[head % RING] = mbufs[i];
        r->descriptors[head % RING].address = rte_mbuf_data_iova(mbufs[i]);
        r->descriptors[head % RING].length = mbufs[i]->data_len;
    }
    __atomic_store_n(&r->head, head, __ATOMIC_RELEASE);
    return count;
}

int rte_eth_dev_start(uint16_t port_id)
{
    static void *queues[QUEUES];
    __typeof__(rte_eth_dev_start) *start = dlsym(RTLD_NEXT, "rte_eth_dev_start");
    int result = start(port_id);
    for (size_t i = 0; i < QUEUES; i++)
        queues[i] = &rings[i];
    rte_eth_fp_ops[port_id].tx_pkt_burst = send_burst;
    rte_eth_fp_ops[port_id].txq.data = queues;
    return result;
}

int rte_eth_stats_get(__rte_unused uint16_t port_id, struct rte_eth_stats *stats)
{
    *stats = (struct rte_eth_stats){0};
    for (size_t i = 0; i < QUEUES; i++)
        stats->opackets += __atomic_load_n(&rings[i].head, __ATOMIC_ACQUIRE);
    return 0;
}
