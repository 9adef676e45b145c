/* One DPDK Ethernet port, as the module's files share it. */
#pragma once

#include <stdatomic.h>

#include <rte_ethdev.h>

#include "port/dpdk/module.h"

struct pks_dpdk_nic {
    const pks_dpdk_request *request;
    uint16_t port_id;
    struct rte_eth_dev_info limits;
    bool is_running;
    uint16_t tx_descriptors, rx_descriptors;
    uint32_t tx_queue_count, rx_queue_count; /* that the job uses */
    pks_tx_queue *tx_queues[PKS_MAX_THREADS];
    pks_rx_queue *rx_queues[PKS_MAX_THREADS];
    struct rte_mempool *rx_pools[PKS_MAX_THREADS];
    struct rte_mempool *trial_pool; /* of the run that learnt the speed; an old queue may still point to it */

    atomic_bool is_in_use; /* a worker has entered a queue */
    atomic_bool has_met_peer;
    atomic_bool has_lost_link;  /* since the last check */
    GMutex lock;                /* drivers' control calls are not thread-safe */
    struct rte_eth_stats stats; /* the highest seen */
};

/* link.c */
void pks_dpdk_link_watch(pks_dpdk_nic *nic);
void pks_dpdk_link_unwatch(pks_dpdk_nic *nic);
/* Whether the link is up by then. `speed_bps` may be NULL, and gets 0 for an unknown speed. */
bool pks_dpdk_link_wait(pks_dpdk_nic *nic, uint64_t timeout_ns, uint64_t *speed_bps);
bool pks_dpdk_link_check(pks_dpdk_nic *nic, GError **error);
void pks_dpdk_read_counters(pks_dpdk_nic *nic, pks_port_counters *counters);

/* pool.c. Zeroed mbufs near the NIC with `data_bytes` after the headroom: `held` for the device and the
 * worker, and more for the cache. NULL on failure, with *error. */
struct rte_mempool *pks_dpdk_pool_new(const pks_dpdk_nic *nic, uint32_t held, uint32_t data_bytes,
                                      GError **error);

/* A worker's hold on its pool's per-thread cache, which only threads that DPDK knows of get. */
typedef struct {
    struct rte_mempool_cache *cache;
    bool has_registered_thread;
} pks_dpdk_cache_lease;

void pks_dpdk_cache_acquire(pks_dpdk_cache_lease *lease, struct rte_mempool *pool);
void pks_dpdk_cache_release(pks_dpdk_cache_lease *lease, struct rte_mempool *pool);

/* tx.c. Free a queue only once the device is closed, as it holds the queue's mbufs. */
pks_tx_queue *pks_dpdk_tx_new(pks_dpdk_nic *nic, uint16_t index, uint32_t max_frame_bytes, GError **error);
void pks_dpdk_tx_free(pks_tx_queue *queue);

/* rx.c */
pks_rx_queue *pks_dpdk_rx_new(pks_dpdk_nic *nic, uint16_t index);
void pks_dpdk_rx_free(pks_rx_queue *queue);
