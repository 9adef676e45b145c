/* The link's state. */
#include "base/clock.h"
#include "port/dpdk/module/nic.h"

#define POLL_NS (5 * PKS_NS_PER_MS)
#define FIRST_LINK_WAIT_NS (12 * PKS_NS_PER_S)

/* rte_eth_link_get would block for up to 9 s. */
static struct rte_eth_link read_link(pks_dpdk_nic *nic)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&nic->lock);
    struct rte_eth_link link = {0};
    return rte_eth_link_get_nowait(nic->port_id, &link) == 0 ? link : (struct rte_eth_link){0};
}

/* Ports are reset as they start, which a port at the cable's other end sees; only a loss in use counts. */
static int on_link_change(G_GNUC_UNUSED uint16_t port_id, G_GNUC_UNUSED enum rte_eth_event_type event,
                          void *context, G_GNUC_UNUSED void *result)
{
    pks_dpdk_nic *nic = context;
    if (nic->is_in_use && read_link(nic).link_status == RTE_ETH_LINK_DOWN)
        nic->has_lost_link = true;
    return 0;
}

void pks_dpdk_link_watch(pks_dpdk_nic *nic)
{
    rte_eth_dev_callback_register(nic->port_id, RTE_ETH_EVENT_INTR_LSC, on_link_change, nic);
}

void pks_dpdk_link_unwatch(pks_dpdk_nic *nic)
{
    while (rte_eth_dev_callback_unregister(nic->port_id, RTE_ETH_EVENT_INTR_LSC, on_link_change, nic) ==
           -EAGAIN)
        pks_sleep_ns(POLL_NS);
}

bool pks_dpdk_link_wait(pks_dpdk_nic *nic, uint64_t timeout_ns, uint64_t *speed_bps)
{
    uint64_t deadline_ns = pks_monotonic_ns() + timeout_ns;
    struct rte_eth_link link;
    while ((link = read_link(nic)).link_status == RTE_ETH_LINK_DOWN) {
        if (pks_monotonic_ns() >= deadline_ns)
            return false;
        pks_sleep_ns(POLL_NS);
    }
    if (speed_bps)
        *speed_bps = link.link_speed == RTE_ETH_SPEED_NUM_UNKNOWN ? 0 : link.link_speed * UINT64_C(1000000);
    return true;
}

/* A memif client gives its server room to send only when it polls, which the server may be waiting for. */
static void offer_receive_buffers(const pks_dpdk_nic *nic)
{
    struct rte_mbuf *none[1];
    for (uint16_t i = 0; i < (uint16_t)nic->rx_queue_count; i++)
        rte_eth_rx_burst(nic->port_id, i, none, 0);
}

bool pks_dpdk_link_check(pks_dpdk_nic *nic, GError **error)
{
    const pks_dpdk_request *request = nic->request;
    /* The peer may be a port that this thread has yet to start. */
    if (request->awaits_peer && !nic->has_met_peer) {
        nic->has_met_peer = pks_dpdk_link_wait(nic, 0, NULL);
        return true;
    }
    /* A receiver outlives its senders. */
    if (request->has_ring_peer && nic->rx_queue_count > 0 && nic->is_in_use)
        return true;
    if (!pks_dpdk_link_wait(nic, nic->is_in_use ? 0 : FIRST_LINK_WAIT_NS, NULL))
        return pks_fail_system(error, "%s has no link; %s", request->name,
                               request->is_virtual ? "check that its peer is running"
                                                   : "check the cable, the transceiver and the far end");
    if (request->has_ring_peer && !atomic_exchange(&nic->has_met_peer, true))
        offer_receive_buffers(nic);
    return !atomic_exchange(&nic->has_lost_link, false) ||
           pks_fail_system(error, "%s lost its link for a moment; check the cable and the far end",
                           request->name);
}
