/* Sizes a DPDK port's rings and buffers, and starts it. */
#include "port/dpdk/module/eal.h"
#include "port/dpdk/module/nic.h"

enum {
    TX_DESCRIPTORS = 1024,
    RX_DESCRIPTORS = 4096,
    FEW_DESCRIPTORS = 256, /* for a queue that nobody reads, and for virtual devices, which size their own */
    MAX_RX_MBUFS = 4 * RX_DESCRIPTORS,
    MAX_MTU = 16384,
    ADDED_TAG_BYTES = 8,       /* that a link may push onto a frame */
    RX_SIZE_STEP_BYTES = 1024, /* NICs round their receive buffers down, ixgbe to this */
    RX_SLACK_BYTES = 64,       /* drivers add the FCS and two tags to the MTU */
};

/* The largest that rte_eth_dev_configure accepts. */
uint32_t pks_dpdk_max_mtu(const pks_dpdk_nic *nic)
{
    const struct rte_eth_dev_info *limits = &nic->limits;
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
    uint32_t frame_bytes = max_frame_bytes + (nic->rx_queue_count ? ADDED_TAG_BYTES : 0);
    uint32_t mtu = MAX(frame_bytes, RTE_ETHER_MTU + RTE_ETHER_HDR_LEN) - RTE_ETHER_HDR_LEN;
    /* mlx5 would give any other MTU to the kernel's interface, and leave it so. */
    settings.rxmode.mtu =
        nic->request->kernel_mtu ? nic->request->kernel_mtu : MIN(mtu, pks_dpdk_max_mtu(nic));
    /* Any other offload costs i40e and ice their vector paths. This one holds: each queue has one pool, and
     * its mbufs are never shared or chained. */
    settings.txmode.offloads = limits->tx_offload_capa & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
    settings.intr_conf.lsc =
        *limits->dev_flags & RTE_ETH_DEV_INTR_LSC && !(nic->driver->quirks & PKS_DRIVER_POLLS_LINK);

    uint64_t hashes = (RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_TCP) & limits->flow_type_rss_offloads;
    if (rx_queues > 1 && hashes) {
        settings.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
        settings.rx_adv_conf.rss_conf.rss_hf = hashes;
    }
    return settings;
}

/* Each frame fits one mbuf, so the driver needs no scattered receive. */
static bool make_rx_pools(pks_dpdk_nic *nic, uint16_t rx_queues, uint32_t mbufs, uint32_t mtu, GError **error)
{
    uint32_t bytes = MAX(mtu + RX_SLACK_BYTES, nic->request->driver_slot_bytes);
    bytes = RTE_ALIGN_CEIL(MAX(bytes, nic->limits.min_rx_bufsize), RX_SIZE_STEP_BYTES);
    for (uint16_t i = 0; i < rx_queues; i++) {
        if (nic->rx_pools[i])
            g_ptr_array_add(nic->retired_pools, nic->rx_pools[i]);
        if (!(nic->rx_pools[i] = pks_dpdk_pool_new(nic, mbufs + 2 * PKS_BATCH_FRAMES, bytes, error)))
            return false;
    }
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

static uint16_t descriptors(const pks_dpdk_nic *nic, uint32_t queues, uint16_t many)
{
    uint16_t most = nic->driver->max_descriptors ? nic->driver->max_descriptors : many;
    return queues && !nic->request->is_virtual ? most : FEW_DESCRIPTORS;
}

static bool is_starved(const pks_dpdk_nic *nic)
{
    bool is_any = false;
    for (uint32_t i = 0; i < nic->rx_queue_count; i++)
        is_any |= pks_dpdk_pool_is_starved(nic->rx_pools[i]);
    return is_any;
}

void pks_dpdk_stop(pks_dpdk_nic *nic)
{
    if (nic->is_running)
        rte_eth_dev_stop(nic->port_id);
    nic->is_running = false;
}

/* Leaves the device stopped, with no error, if `rx_mbufs` for each receive queue are too few. */
static bool try_to_run(pks_dpdk_nic *nic, uint32_t max_frame_bytes, uint32_t rx_mbufs, GError **error)
{
    const pks_dpdk_request *request = nic->request;
    uint16_t tx_queues = (uint16_t)MIN(MAX(nic->tx_queue_count, 1), nic->limits.max_tx_queues);
    uint16_t rx_queues = (uint16_t)MIN(MAX(nic->rx_queue_count, 1), nic->limits.max_rx_queues);
    struct rte_eth_conf settings = port_settings(nic, max_frame_bytes, rx_queues);

    pks_eal_forget_log();
    int result = rte_eth_dev_configure(nic->port_id, rx_queues, tx_queues, &settings);
    if (result == 0)
        result = rte_eth_dev_adjust_nb_rx_tx_desc(nic->port_id, &nic->rx_descriptors, &nic->tx_descriptors);
    if (result != 0)
        return pks_eal_fail(request, "configure", result, error);
    if (!make_rx_pools(nic, rx_queues, MAX(rx_mbufs, nic->rx_descriptors), settings.rxmode.mtu, error))
        return false;
    const char *step = "set up the queues of";
    if ((result = set_up_queues(nic, tx_queues, rx_queues)) == 0) {
        step = "start";
        result = rte_eth_dev_start(nic->port_id);
    }
    nic->is_running = result == 0;
    if (nic->is_running && is_starved(nic))
        pks_dpdk_stop(nic);
    return result == 0 || (result == -ENOMEM && rx_mbufs < MAX_RX_MBUFS) ||
           pks_eal_fail(request, step, result == -1 ? -EIO : result, error);
}

/* No driver says how many mbufs it will hold. vmxnet3 fills two rings for a queue, and starts without
 * complaint when that empties the pool; it then receives nothing. */
bool pks_dpdk_run(pks_dpdk_nic *nic, uint32_t max_frame_bytes, GError **error)
{
    pks_dpdk_stop(nic);
    nic->tx_descriptors = descriptors(nic, nic->tx_queue_count, TX_DESCRIPTORS);
    nic->rx_descriptors = descriptors(nic, nic->rx_queue_count, RX_DESCRIPTORS);
    for (uint32_t mbufs = nic->rx_descriptors; mbufs <= MAX_RX_MBUFS && !nic->is_running; mbufs *= 2)
        if (!try_to_run(nic, max_frame_bytes, mbufs, error))
            return false;
    return nic->is_running ||
           pks_fail_system(error,
                           "cannot start %s: its driver holds more than %d buffers for a receive queue; "
                           "give it arguments for a smaller ring",
                           nic->request->name, MAX_RX_MBUFS);
}
