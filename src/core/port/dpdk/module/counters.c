/* The device's counters. They are never reset, since some drivers cannot, and others share them. */
#include "port/dpdk/module/nic.h"

static bool add_extended(uint16_t port_id, pks_reading *reading)
{
    int count = rte_eth_xstats_get_names(port_id, NULL, 0);
    if (count <= 0)
        return false;
    g_autofree struct rte_eth_xstat_name *names = g_new0(struct rte_eth_xstat_name, (size_t)count);
    g_autofree struct rte_eth_xstat *values = g_new0(struct rte_eth_xstat, (size_t)count);
    int named = rte_eth_xstats_get_names(port_id, names, (unsigned)count);
    int given = rte_eth_xstats_get(port_id, values, (unsigned)count);
    if (named < 0 || named > count || given < 0 || given > count)
        return false;
    for (int i = 0; i < given; i++)
        if (values[i].id < (uint64_t)named)
            pks_reading_add(reading, names[values[i].id].name, values[i].value);
    return true;
}

static bool names_any_counter(const pks_driver *driver)
{
    bool names_any = false;
    for (pks_statistic each = 0; each < PKS_STAT_COUNT; each++)
        names_any |= driver->counters[each][0] != NULL;
    return names_any;
}

static bool update(pks_dpdk_nic *nic)
{
    pks_reading now = {.driver = nic->driver};
    struct rte_eth_stats stats;
    if (rte_eth_stats_get(nic->port_id, &stats) != 0 ||
        (names_any_counter(nic->driver) && !add_extended(nic->port_id, &now)))
        return false;
    /* net_memif shows zeros once its peer has gone. */
    struct rte_eth_link link = {0};
    if (nic->request->has_ring_peer &&
        (rte_eth_link_get_nowait(nic->port_id, &link) != 0 || !link.link_status))
        return false;
    pks_reading_add(&now, "dpdk:opackets", stats.opackets);
    pks_reading_add(&now, "dpdk:oerrors", stats.oerrors);
    pks_reading_add(&now, "dpdk:ipackets", stats.ipackets);
    pks_reading_add(&now, "dpdk:ierrors", stats.ierrors);
    /* rx_nombuf is left out: it counts failed refills, and a frame lost to one is also missed. */
    pks_reading_add(&now, "dpdk:imissed", stats.imissed);
    pks_reading_advance(&nic->last_reading, &now, nic->totals);
    return true;
}

void pks_dpdk_counters_zero(pks_dpdk_nic *nic)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&nic->lock);
    update(nic);
    memset(nic->totals, 0, sizeof nic->totals);
    const uint64_t *values = nic->last_reading.values;
    nic->gone_at_zero = values[PKS_STAT_TX_FRAMES] + values[PKS_STAT_TX_ERRORS];
}

void pks_dpdk_read_counters(pks_dpdk_nic *nic, pks_port_counters *counters)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&nic->lock);
    bool is_read = update(nic);
    *counters = pks_port_counters_of(nic->totals);
    counters->has_device_counters = is_read;
    counters->rx_ring_fills = nic->rx_ring_fills;
}

uint64_t pks_dpdk_frames_gone(pks_dpdk_nic *nic)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&nic->lock);
    struct rte_eth_stats stats = {0};
    rte_eth_stats_get(nic->port_id, &stats);
    return MAX(stats.opackets + stats.oerrors, nic->gone_at_zero) - nic->gone_at_zero;
}
