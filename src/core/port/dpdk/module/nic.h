/* One DPDK Ethernet port, as the module's files share it. */
#pragma once

#include <stdatomic.h>

#include <rte_ethdev.h>

#include "port/counters.h"
#include "port/dpdk/module.h"

struct pks_dpdk_nic {
    const pks_dpdk_request *request;
    uint16_t port_id;
    struct rte_eth_dev_info limits;
    const pks_driver *driver;
    bool is_running;
    uint64_t speed_bps; /* 0: unknown */
    uint16_t tx_descriptors, rx_descriptors;
    uint32_t tx_queue_count, rx_queue_count; /* that the job uses */
    pks_tx_queue *tx_queues[PKS_MAX_THREADS];
    pks_rx_queue *rx_queues[PKS_MAX_THREADS];
    struct rte_mempool *rx_pools[PKS_MAX_THREADS];
    GPtrArray *retired_pools; /* of earlier starts; a driver may hold their mbufs until it is closed */

    atomic_bool is_in_use; /* a worker has entered a queue */
    atomic_bool has_met_peer;
    atomic_bool has_lost_link; /* since the last check */
    _Atomic uint64_t rx_ring_fills;
    GMutex lock; /* of what follows, and of drivers' control calls, which are not thread-safe */
    pks_reading last_reading;
    uint64_t totals[PKS_STAT_COUNT];
    uint64_t gone_at_zero;
};

/* setup.c. Configures and starts the device, or does so anew, with at least a queue each way. */
bool pks_dpdk_run(pks_dpdk_nic *nic, uint32_t max_frame_bytes, GError **error);
void pks_dpdk_stop(pks_dpdk_nic *nic);
uint32_t pks_dpdk_max_mtu(const pks_dpdk_nic *nic);

/* counters.c */
void pks_dpdk_counters_zero(pks_dpdk_nic *nic);
void pks_dpdk_read_counters(pks_dpdk_nic *nic, pks_port_counters *counters);
/* Sent or discarded since the counters were zeroed. It is far quicker than reading them all. */
uint64_t pks_dpdk_frames_gone(pks_dpdk_nic *nic);

/* link.c */
void pks_dpdk_link_watch(pks_dpdk_nic *nic);
void pks_dpdk_link_unwatch(pks_dpdk_nic *nic);
/* Whether the link is up by then. `speed_bps` may be NULL, and gets 0 for an unknown speed. */
bool pks_dpdk_link_wait(pks_dpdk_nic *nic, uint64_t timeout_ns, uint64_t *speed_bps);
bool pks_dpdk_link_check(pks_dpdk_nic *nic, GError **error);

/* pool.c. Zeroed mbufs near the NIC with `data_bytes` after the headroom: `held` for the device and the
 * worker, and more for the cache. NULL on failure, with *error. */
struct rte_mempool *pks_dpdk_pool_new(const pks_dpdk_nic *nic, uint32_t held, uint32_t data_bytes,
                                      GError **error);

/* Whether the device holds so many of its mbufs that it could not refill its ring. */
bool pks_dpdk_pool_is_starved(const struct rte_mempool *pool);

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
