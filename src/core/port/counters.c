#include "port/counters.h"

#include <linux/ethtool.h>

#include "base/clock.h"

enum {
    MAX_STACK_DEPTH = 8,    /* the kernel's own limit */
    RX_BUFFER_BYTES = 1500, /* the least that a driver gives a slot of its ring */
};

pks_port_counters pks_port_counters_of(const uint64_t totals[PKS_STAT_COUNT])
{
    return (pks_port_counters){
        .device_tx_frames = totals[PKS_STAT_TX_FRAMES],
        .device_tx_errors = totals[PKS_STAT_TX_ERRORS],
        .device_rx_frames = totals[PKS_STAT_RX_FRAMES],
        .device_rx_errors = totals[PKS_STAT_RX_ERRORS],
        .rx_dropped = totals[PKS_STAT_OWN_DROPS],
        .rx_crc_errors = totals[PKS_STAT_CRC_ERRORS],
        .fec_corrected = totals[PKS_STAT_FEC_CORRECTED],
        .fec_uncorrected = totals[PKS_STAT_FEC_UNCORRECTED],
        .pauses_received = totals[PKS_STAT_PAUSES_RECEIVED],
        .pauses_sent = totals[PKS_STAT_PAUSES_SENT],
    };
}

void pks_port_info_add_driver(pks_port_info *info, const pks_reading *reading)
{
    info->blind_spots |= pks_reading_hides_drops(reading) ? PKS_HIDES_OWN_DROPS : 0;
    info->blind_spots |= reading->driver->quirks & PKS_DRIVER_PRUNES ? PKS_PRUNES_OWN_SOURCE : 0;
    info->counter_lag_ns = MAX(info->counter_lag_ns, reading->driver->lag_ms * PKS_NS_PER_MS);
}

static void add_device(pks_kernel_counters *counters, const pks_interface *interface, pks_port_info *info)
{
    for (uint32_t i = 0; i < counters->device_count; i++)
        if (counters->devices[i].interface.index == interface->index)
            return;
    if (counters->device_count == G_N_ELEMENTS(counters->devices)) {
        info->blind_spots |= PKS_HIDES_OWN_DROPS;
        return;
    }
    pks_counted_device *device = &counters->devices[counters->device_count++];
    device->interface = *interface;
    pks_reading_take(&device->last, &device->interface);
    pks_port_info_add_driver(info, &device->last);

    struct ethtool_ringparam rings = {.cmd = ETHTOOL_GRINGPARAM};
    if (!interface->bus[0] || !pks_interface_ethtool(interface, &rings))
        return;
    info->tx_ring_frames = MAX(info->tx_ring_frames, rings.tx_pending);
    if (device->last.driver->name && pks_reading_hides_drops(&device->last))
        device->rx_ring_buffers = rings.rx_pending;
}

/* A VLAN device stands on its link, and a bond or a bridge on its members. */
static void add_cards_under(pks_kernel_counters *counters, const GArray *all, const pks_interface *upper,
                            int depth, pks_port_info *info)
{
    bool is_card = true;
    for (guint i = 0; i < all->len && depth < MAX_STACK_DEPTH; i++) {
        const pks_interface *lower = &g_array_index(all, pks_interface, i);
        if (lower->index != upper->index &&
            (lower->index == upper->lower_index || lower->master_index == upper->index)) {
            add_cards_under(counters, all, lower, depth + 1, info);
            is_card = false;
        }
    }
    if (is_card)
        add_device(counters, upper, info);
}

void pks_kernel_counters_open(pks_kernel_counters *counters, const pks_interface *interface,
                              pks_port_info *info)
{
    add_device(counters, interface, info);
    bool may_be_stacked = interface->kind[0] && !g_str_equal(interface->kind, "veth");
    g_autoptr(GArray) all = may_be_stacked ? pks_interface_list(NULL) : NULL;
    if (all)
        add_cards_under(counters, all, interface, 0, info);
}

/* Nothing shows how full a kernel's ring has been, but it cannot have overflowed unless a ringful came. */
static bool may_have_filled(const pks_counted_device *device, const pks_interface_counters *before)
{
    const pks_interface_counters *now = &device->interface.counters;
    uint64_t buffers =
        MAX(now->rx_frames - before->rx_frames, (now->rx_bytes - before->rx_bytes) / RX_BUFFER_BYTES);
    return device->rx_ring_buffers && buffers >= device->rx_ring_buffers / 2;
}

void pks_kernel_counters_update(pks_kernel_counters *counters)
{
    counters->is_current = true;
    counters->read_ns = pks_monotonic_ns();
    bool is_stacked = counters->device_count > 1;
    for (uint32_t i = 0; i < counters->device_count; i++) {
        pks_counted_device *device = &counters->devices[i];
        pks_interface_counters before = device->interface.counters;
        pks_reading now;
        if (!pks_reading_take(&now, &device->interface)) {
            counters->is_current &= i > 0;
            continue;
        }
        uint64_t grown[PKS_STAT_COUNT] = {0};
        pks_reading_advance(&device->last, &now, grown);
        for (pks_statistic each = 0; each < PKS_STAT_COUNT; each++)
            if (!is_stacked || (i > 0) == (each >= PKS_STAT_RX_ERRORS))
                counters->totals[each] += grown[each];
        counters->rx_ring_fills += may_have_filled(device, &before);
    }
}

void pks_kernel_counters_zero(pks_kernel_counters *counters)
{
    pks_kernel_counters_update(counters);
    memset(counters->totals, 0, sizeof counters->totals);
    counters->rx_ring_fills = 0;
}
