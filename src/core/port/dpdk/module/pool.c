#include <rte_errno.h>
#include <rte_lcore.h>

#include "port/dpdk/module/nic.h"

enum {
    CACHE_MBUFS = 256,
    CACHE_PEAK_MBUFS = CACHE_MBUFS * 3 / 2,
};

static void init_mbuf(struct rte_mempool *pool, void *argument, void *mbuf, unsigned index)
{
    memset(mbuf, 0, pool->elt_size);
    rte_pktmbuf_init(pool, argument, mbuf, index);
}

struct rte_mempool *pks_dpdk_pool_new(const pks_dpdk_nic *nic, uint32_t held, uint32_t data_bytes,
                                      GError **error)
{
    const pks_dpdk_request *request = nic->request;
    struct rte_pktmbuf_pool_private layout = {
        .mbuf_data_room_size = (uint16_t)MIN(RTE_PKTMBUF_HEADROOM + data_bytes, UINT16_MAX)};
    /* One cache for the worker, and one for the thread that starts the device. */
    unsigned count = held + 2 * CACHE_PEAK_MBUFS;
    unsigned mbuf_bytes = (unsigned)sizeof(struct rte_mbuf) + layout.mbuf_data_room_size;
    /* On small pages, keeping each mbuf within one would put all headers in the same few cache sets. */
    unsigned flags = rte_eal_has_hugepages() ? 0 : RTE_MEMPOOL_F_NO_IOVA_CONTIG;

    char name[RTE_MEMPOOL_NAMESIZE];
    unsigned serial = 0;
    do
        g_snprintf(name, sizeof name, "pktsmith%u", serial++);
    while (rte_mempool_lookup(name));

    struct rte_mempool *pool =
        rte_mempool_create(name, count, mbuf_bytes, CACHE_MBUFS, sizeof layout, rte_pktmbuf_pool_init,
                           &layout, init_mbuf, NULL, rte_eth_dev_socket_id(nic->port_id), flags);
    if (!pool)
        g_set_error(error, PKS_ERROR, PKS_ERROR_SYSTEM, "%s cannot get %u MiB more for a queue (%s); %s",
                    request->name, (unsigned)((uint64_t)count * mbuf_bytes >> 20) + 1,
                    rte_strerror(rte_errno),
                    rte_eal_has_hugepages()
                        ? "use fewer threads, or run: sudo dpdk-hugepages.py --pagesize 2M --reserve 4G"
                        : "use fewer threads or smaller frames");
    return pool;
}

bool pks_dpdk_pool_is_starved(const struct rte_mempool *pool)
{
    return rte_mempool_avail_count(pool) < 2 * CACHE_PEAK_MBUFS + PKS_BATCH_FRAMES;
}

void pks_dpdk_cache_acquire(pks_dpdk_cache_lease *lease, struct rte_mempool *pool)
{
    lease->has_registered_thread = rte_lcore_id() == LCORE_ID_ANY && rte_thread_register() == 0;
    lease->cache = rte_mempool_default_cache(pool, rte_lcore_id());
}

/* The next worker may get another cache, and would never see the mbufs in this one. */
void pks_dpdk_cache_release(pks_dpdk_cache_lease *lease, struct rte_mempool *pool)
{
    if (lease->cache)
        rte_mempool_cache_flush(lease->cache, pool);
    if (lease->has_registered_thread)
        rte_thread_unregister();
    *lease = (pks_dpdk_cache_lease){0};
}
