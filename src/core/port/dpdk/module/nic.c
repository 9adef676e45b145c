/* Opens, configures and closes a DPDK port; the module's entry points. */
#include "port/dpdk/module/nic.h"

#include <rte_flow.h>

#include "base/clock.h"
#include "config.h"
#include "port/dpdk/module/eal.h"

#define SPEED_WAIT_NS (5 * PKS_NS_PER_S)
#define PEER_LINGER_NS (100 * PKS_NS_PER_MS)

enum {
    TX_DESCRIPTORS = 1024,
    RX_DESCRIPTORS = 4096,
    FEW_DESCRIPTORS = 256, /* for a queue that nobody reads, and for virtual devices, which keep no mbufs */
    MAX_MTU = 16384,
    MAX_BUFFER_BYTES = (UINT16_MAX - RTE_PKTMBUF_HEADROOM) / 64 * 64,
    USEFUL_TX_QUEUES = 4,      /* an XL710 needs two or more for its best rate */
    RX_SIZE_STEP_BYTES = 1024, /* NICs round their receive buffers down, ixgbe to this */
    RX_SLACK_BYTES = 64,       /* drivers add the FCS and two tags to the MTU */
};

/* The largest that rte_eth_dev_configure accepts. */
static uint32_t device_max_mtu(const struct rte_eth_dev_info *limits)
{
    uint32_t mtu = limits->max_mtu;
    if (mtu == UINT16_MAX || mtu >= limits->max_rx_pktlen)
        mtu = MIN(mtu, limits->max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN);
    return MIN(mtu, MAX_MTU);
}

static struct rte_eth_conf port_settings(const pks_dpdk_nic *nic, uint32_t max_frame_bytes,
                                         uint16_t rx_queues)
{
    const struct rte_eth_dev_info *limits = &nic->limits;
    struct rte_eth_conf settings = {0};
    uint32_t mtu = MAX(max_frame_bytes, RTE_ETHER_MTU + RTE_ETHER_HDR_LEN) - RTE_ETHER_HDR_LEN;
    settings.rxmode.mtu = MIN(mtu, device_max_mtu(limits));
    /* Any other offload costs i40e and ice their vector paths. This one holds: each queue has one pool, and
     * its mbufs are never shared or chained. */
    settings.txmode.offloads = limits->tx_offload_capa & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
    settings.intr_conf.lsc = !!(*limits->dev_flags & RTE_ETH_DEV_INTR_LSC);

    uint64_t hashes = (RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_TCP) & limits->flow_type_rss_offloads;
    if (rx_queues > 1 && hashes) {
        settings.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
        settings.rx_adv_conf.rss_conf.rss_hf = hashes;
    }
    return settings;
}

/* Each frame fits one mbuf, so the driver needs no scattered receive. */
static bool make_rx_pools(pks_dpdk_nic *nic, uint16_t rx_queues, uint32_t mtu, GError **error)
{
    uint32_t bytes = MAX(mtu + RX_SLACK_BYTES, nic->request->driver_slot_bytes);
    bytes = RTE_ALIGN_CEIL(MAX(bytes, nic->limits.min_rx_bufsize), RX_SIZE_STEP_BYTES);
    for (uint16_t i = 0; i < rx_queues; i++)
        if (!(nic->rx_pools[i] =
                  pks_dpdk_pool_new(nic, nic->rx_descriptors + 2 * PKS_BATCH_FRAMES, bytes, error)))
            return false;
    return true;
}

static int set_up_queues(pks_dpdk_nic *nic, uint16_t tx_queues, uint16_t rx_queues)
{
    unsigned socket = (unsigned)rte_eth_dev_socket_id(nic->port_id);
    struct rte_eth_rxconf rx_settings = nic->limits.default_rxconf;
    rx_settings.rx_drop_en = 1; /* a full queue drops and counts, and neither stalls the others nor pauses */
    int result = 0;
    for (uint16_t i = 0; i < rx_queues && result == 0; i++)
        result = rte_eth_rx_queue_setup(nic->port_id, i, nic->rx_descriptors, socket, &rx_settings,
                                        nic->rx_pools[i]);
    for (uint16_t i = 0; i < tx_queues && result == 0; i++)
        result = rte_eth_tx_queue_setup(nic->port_id, i, nic->tx_descriptors, socket, NULL);
    return result;
}

/* Configures and starts the device. Drivers expect a queue each way, even if the job has no use for one. */
static bool run(pks_dpdk_nic *nic, uint32_t tx_wanted, uint32_t rx_wanted, uint32_t max_frame_bytes,
                GError **error)
{
    const pks_dpdk_request *request = nic->request;
    uint16_t tx_queues = (uint16_t)MIN(MAX(tx_wanted, 1), nic->limits.max_tx_queues);
    uint16_t rx_queues = (uint16_t)MIN(MAX(rx_wanted, 1), nic->limits.max_rx_queues);
    nic->tx_descriptors = tx_wanted && !request->is_virtual ? TX_DESCRIPTORS : FEW_DESCRIPTORS;
    nic->rx_descriptors = rx_wanted && !request->is_virtual ? RX_DESCRIPTORS : FEW_DESCRIPTORS;
    struct rte_eth_conf settings = port_settings(nic, max_frame_bytes, rx_queues);

    pks_eal_forget_log();
    int result = rte_eth_dev_configure(nic->port_id, rx_queues, tx_queues, &settings);
    if (result == 0)
        result = rte_eth_dev_adjust_nb_rx_tx_desc(nic->port_id, &nic->rx_descriptors, &nic->tx_descriptors);
    if (result != 0)
        return pks_eal_fail(request, "configure", result, error);
    if (!make_rx_pools(nic, rx_queues, settings.rxmode.mtu, error))
        return false;
    if ((result = set_up_queues(nic, tx_queues, rx_queues)) != 0)
        return pks_eal_fail(request, "set up the queues of", result, error);
    if ((result = rte_eth_dev_start(nic->port_id)) != 0)
        return pks_eal_fail(request, "start", result == -1 ? -EIO : result, error);
    nic->is_running = true;
    return true;
}

static void stop(pks_dpdk_nic *nic)
{
    if (nic->is_running)
        rte_eth_dev_stop(nic->port_id);
    nic->is_running = false;
}

static void nic_close(pks_dpdk_nic *nic)
{
    /* The peer loses the ring as soon as we hang up, and nothing says when it has read it. */
    if (nic->is_in_use && nic->tx_queue_count > 0 && nic->request->has_ring_peer)
        pks_sleep_ns(PEER_LINGER_NS);
    pks_dpdk_link_unwatch(nic);
    stop(nic);
    pks_eal_unplug(nic->port_id);
    for (size_t i = 0; i < PKS_MAX_THREADS; i++) {
        g_clear_pointer(&nic->tx_queues[i], pks_dpdk_tx_free);
        g_clear_pointer(&nic->rx_queues[i], pks_dpdk_rx_free);
        rte_mempool_free(nic->rx_pools[i]);
    }
    rte_mempool_free(nic->trial_pool);
    g_free(nic);
}

/* A NIC may have no link, and so no speed, until it runs. It is left running, because the link of a second
 * port at the other end of the cable depends on it. */
static bool learn_speed(pks_dpdk_nic *nic, uint64_t *speed_bps, GError **error)
{
    if (!run(nic, 0, 0, 0, error))
        return false;
    nic->trial_pool = g_steal_pointer(&nic->rx_pools[0]);
    pks_dpdk_link_wait(nic, SPEED_WAIT_NS, speed_bps);
    return true;
}

static void describe(const pks_dpdk_nic *nic, pks_port_info *info)
{
    struct rte_ether_addr mac = {0};
    rte_eth_macaddr_get(nic->port_id, &mac);
    info->link = (pks_link){.name = nic->request->name,
                            .mtu = device_max_mtu(&nic->limits),
                            .speed_is_nominal = nic->request->is_virtual,
                            .has_mac = !rte_is_zero_ether_addr(&mac)};
    memcpy(info->link.mac, mac.addr_bytes, sizeof info->link.mac);
    info->driver = nic->limits.driver_name;
    info->numa_node = nic->request->is_virtual ? -1 : rte_eth_dev_socket_id(nic->port_id);
    info->max_tx_queues = CLAMP(nic->limits.max_tx_queues, 1, PKS_MAX_THREADS);
    info->useful_tx_queues = nic->request->is_virtual ? 1 : MIN(info->max_tx_queues, USEFUL_TX_QUEUES);
}

static pks_dpdk_nic *nic_open(const pks_dpdk_request *request, pks_port_info *info, GError **error)
{
    uint16_t port_id;
    if (!pks_eal_plug(request, &port_id, error))
        return NULL;
    pks_dpdk_nic *nic = g_new0(pks_dpdk_nic, 1);
    nic->request = request;
    nic->port_id = port_id;
    rte_eth_dev_info_get(port_id, &nic->limits); /* it has just answered the search for this port */
    pks_dpdk_link_watch(nic);
    describe(nic, info);
    if (!request->is_virtual && !request->shares_interface && !learn_speed(nic, &info->link.speed_bps, error))
        g_clear_pointer(&nic, nic_close);
    return nic;
}

static bool check_queues(const pks_dpdk_nic *nic, const char *direction, uint32_t wanted, uint32_t most,
                         GError **error)
{
    if (wanted <= most)
        return true;
    return pks_fail_input(error, "%s has %u %s queue%s, and %u threads need one each; use fewer threads%s",
                          nic->request->name, most, direction, most == 1 ? "" : "s", wanted,
                          nic->request->is_virtual ? " or give the device more queues" : "");
}

static bool make_queues(pks_dpdk_nic *nic, pks_port *port, uint32_t max_frame_bytes, GError **error)
{
    for (uint16_t i = 0; i < (uint16_t)nic->tx_queue_count; i++)
        if (!(port->tx_queues[i] = nic->tx_queues[i] = pks_dpdk_tx_new(nic, i, max_frame_bytes, error)))
            return false;
    for (uint16_t i = 0; i < (uint16_t)nic->rx_queue_count; i++)
        port->rx_queues[i] = nic->rx_queues[i] = pks_dpdk_rx_new(nic, i);
    port->tx_queue_count = nic->tx_queue_count;
    port->rx_queue_count = nic->rx_queue_count;
    return true;
}

static bool nic_start(pks_dpdk_nic *nic, pks_port *port, const pks_port_needs *needs, GError **error)
{
    const pks_dpdk_request *request = nic->request;
    uint32_t max_rx_queues = MIN(nic->limits.max_rx_queues, PKS_MAX_THREADS);
    if (!check_queues(nic, "send", needs->tx_queues, nic->limits.max_tx_queues, error) ||
        !check_queues(nic, "receive", needs->rx_queues, max_rx_queues, error))
        return false;
    nic->tx_queue_count = needs->tx_queues;
    nic->rx_queue_count =
        needs->rx_queues && request->needs_every_rx_queue ? max_rx_queues : needs->rx_queues;

    stop(nic);
    /* Otherwise a card that it shares with the kernel would hand us the kernel's frames. */
    if (request->shares_interface && !request->is_virtual && !needs->rx_queues)
        rte_flow_isolate(nic->port_id, 1, NULL);
    uint32_t max_frame_bytes = CLAMP(needs->max_frame_bytes, PKS_MIN_FRAME_BYTES, MAX_BUFFER_BYTES);
    if (!run(nic, nic->tx_queue_count, nic->rx_queue_count, max_frame_bytes, error))
        return false;
    /* A virtual function may be refused this, and still gets what is addressed to it. Virtual devices would
     * leave it set on the kernel's interface. */
    if (needs->rx_queues && !request->is_virtual)
        rte_eth_promiscuous_enable(nic->port_id);
    rte_eth_stats_reset(nic->port_id);

    port->info.backend = "dpdk";
    port->info.mode = nic->limits.driver_name;
    port->info.rx_clock = "system clock, read in user space";
    return make_queues(nic, port, max_frame_bytes, error);
}

__attribute__((visibility("default"))) const pks_dpdk_module pks_dpdk_module_exports = {
    .version = PKS_VERSION,
    .open = nic_open,
    .start = nic_start,
    .check_link = pks_dpdk_link_check,
    .read_counters = pks_dpdk_read_counters,
    .close = nic_close,
};
