/* Opens, starts and closes a DPDK port; the module's entry points. */
#include "port/dpdk/module/nic.h"

#include <rte_flow.h>

#include "base/clock.h"
#include "config.h"
#include "port/dpdk/module/eal.h"

#define SPEED_WAIT_NS (5 * PKS_NS_PER_S)
#define LINGER_NS (100 * PKS_NS_PER_MS)

enum {
    MAX_BUFFER_BYTES = (UINT16_MAX - RTE_PKTMBUF_HEADROOM) / 64 * 64,
    USEFUL_TX_QUEUES = 4, /* an XL710 needs two or more for its best rate */
};

static void nic_close(pks_dpdk_nic *nic)
{
    /* What is in the ring is lost as it stops, and neither a peer nor some drivers say when it is empty. */
    if (nic->is_in_use && nic->tx_queue_count > 0 &&
        (nic->request->has_ring_peer || !nic->request->is_virtual))
        pks_sleep_ns(LINGER_NS);
    pks_dpdk_link_unwatch(nic);
    pks_dpdk_stop(nic);
    pks_eal_unplug(nic->port_id);
    for (size_t i = 0; i < PKS_MAX_THREADS; i++) {
        g_clear_pointer(&nic->tx_queues[i], pks_dpdk_tx_free);
        g_clear_pointer(&nic->rx_queues[i], pks_dpdk_rx_free);
        rte_mempool_free(nic->rx_pools[i]);
    }
    g_ptr_array_unref(nic->retired_pools);
    g_free(nic);
}

/* A NIC may have no link, and so no speed, until it runs. It is left running, because the link of a second
 * port at the other end of the cable depends on it. */
static bool learn_speed(pks_dpdk_nic *nic, uint64_t *speed_bps, GError **error)
{
    if (!pks_dpdk_run(nic, 0, error))
        return false;
    pks_dpdk_link_wait(nic, SPEED_WAIT_NS, speed_bps);
    return true;
}

static void describe(const pks_dpdk_nic *nic, pks_port_info *info)
{
    struct rte_ether_addr mac = {0};
    rte_eth_macaddr_get(nic->port_id, &mac);
    info->link = (pks_link){.name = nic->request->name,
                            .mtu = pks_dpdk_max_mtu(nic),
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
    struct rte_eth_dev_info limits;
    int result = rte_eth_dev_info_get(port_id, &limits);
    if (result != 0) {
        pks_eal_fail(request, "open", result, error);
        pks_eal_unplug(port_id);
        return NULL;
    }
    pks_dpdk_nic *nic = g_new0(pks_dpdk_nic, 1);
    nic->request = request;
    nic->port_id = port_id;
    nic->limits = limits;
    nic->driver = pks_driver_find(nic->limits.driver_name, !request->is_virtual);
    nic->last_reading.driver = nic->driver;
    nic->retired_pools = g_ptr_array_new_with_free_func((GDestroyNotify)rte_mempool_free);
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

/* A virtual function may be refused, and then gets only what is addressed to it, on its own VLANs. */
static void receive_everything(const pks_dpdk_nic *nic, pks_port_info *info, GPtrArray *warnings)
{
    if (rte_eth_promiscuous_enable(nic->port_id) == 0)
        return;
    rte_eth_allmulticast_enable(nic->port_id);
    info->blind_spots |= PKS_LOSES_TAGS;
    pks_warn(
        warnings,
        "%s may not be promiscuous, so it misses frames for other addresses and VLANs; if it is a virtual "
        "function, trust it on its host (ip link set PF vf N trust on)",
        nic->request->name);
}

static bool nic_start(pks_dpdk_nic *nic, pks_port *port, const pks_port_needs *needs, GPtrArray *warnings,
                      GError **error)
{
    const pks_dpdk_request *request = nic->request;
    uint32_t max_rx_queues = MIN(nic->limits.max_rx_queues, PKS_MAX_THREADS);
    if (!check_queues(nic, "send", needs->tx_queues, nic->limits.max_tx_queues, error) ||
        !check_queues(nic, "receive", needs->rx_queues, max_rx_queues, error))
        return false;
    nic->tx_queue_count = needs->tx_queues;
    nic->rx_queue_count =
        needs->rx_queues && request->needs_every_rx_queue ? max_rx_queues : needs->rx_queues;
    nic->speed_bps = port->info.link.speed_is_nominal ? 0 : port->info.link.speed_bps;

    /* Otherwise a card that it shares with the kernel would hand us the kernel's frames. */
    if (request->shares_interface && !request->is_virtual && !needs->rx_queues)
        rte_flow_isolate(nic->port_id, 1, NULL);
    uint32_t max_frame_bytes = CLAMP(needs->max_frame_bytes, PKS_MIN_FRAME_BYTES, MAX_BUFFER_BYTES);
    if (!pks_dpdk_run(nic, max_frame_bytes, error))
        return false;
    /* Virtual devices would leave it set on the kernel's interface. */
    if (needs->rx_queues && !request->is_virtual)
        receive_everything(nic, &port->info, warnings);
    pks_dpdk_counters_zero(nic);

    pks_port_info_add_driver(&port->info, &nic->last_reading);
    port->info.tx_ring_frames = request->is_virtual ? 0 : nic->tx_descriptors;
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
