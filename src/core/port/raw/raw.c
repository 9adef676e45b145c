#include "port/raw/raw.h"

#include "port/offloads.h"
#include "port/raw/rx.h"
#include "port/raw/tx.h"

typedef struct {
    pks_netdev netdev;
    pks_offloads *offloads;
    pks_raw_clock clock;
    pks_raw_rx *rx;
} raw_port;

static bool raw_open(pks_port *port, const char *address, GError **error)
{
    raw_port *raw = port->state = g_new0(raw_port, 1);
    if (!pks_netdev_open(&raw->netdev, address, &port->info, error))
        return false;
    /* Any number of sockets can share the device's queues. */
    port->info.max_tx_queues = PKS_MAX_THREADS;
    port->info.backend = "raw";
    port->info.sees_outgoing = true;
    return true;
}

static bool start_receiving(pks_port *port, const pks_port_needs *needs, GPtrArray *warnings, GError **error)
{
    raw_port *raw = port->state;
    if (needs->counts_frames &&
        !(raw->offloads = pks_offloads_switch_off(&raw->netdev, PKS_AT_SOCKET, &port->info, warnings, error)))
        return false;
    /* Copies of outgoing frames have the kernel's time, and one capture needs one clock. */
    bool has_hardware_time = needs->wants_hardware_time && needs->rx_direction == PKS_RX_INCOMING &&
                             pks_raw_clock_use_hardware(&raw->clock, &raw->netdev.interface,
                                                        needs->may_restart_for_time, warnings);
    if (!pks_netdev_restart(&raw->netdev, &port->info.has_bounced, error))
        return false;
    raw->rx =
        pks_raw_rx_open(&raw->netdev, needs, has_hardware_time ? &raw->clock : NULL, port->rx_queues, error);
    if (!raw->rx)
        return false;
    port->rx_queue_count = needs->rx_queues;
    port->info.rx_clock = has_hardware_time ? PKS_NIC_CLOCK : PKS_KERNEL_CLOCK;
    port->info.stamps_on_arrival = true;
    return true;
}

static bool raw_start(pks_port *port, const pks_port_needs *needs, GPtrArray *warnings, GError **error)
{
    raw_port *raw = port->state;
    if (!pks_netdev_start(&raw->netdev, error))
        return false;
    while (port->tx_queue_count < needs->tx_queues) {
        pks_tx_queue *queue = pks_raw_tx_open(&raw->netdev, needs, error);
        if (!queue)
            return false;
        port->tx_queues[port->tx_queue_count++] = queue;
    }
    port->info.mode = needs->tx_queues && !needs->is_slow ? "qdisc bypass" : "";
    return !needs->rx_queues || start_receiving(port, needs, warnings, error);
}

static bool start_for_xdp(pks_port *port, const pks_port_needs *needs, GPtrArray *warnings, GError **error)
{
    const pks_interface *interface = &((raw_port *)port->state)->netdev.interface;
    pks_warn(
        warnings,
        "xdp:%s is served by raw:, as AF_XDP on a %s device can load one member, miss queues and lose tags",
        interface->name, interface->kind);
    return raw_start(port, needs, warnings, error);
}

static bool raw_check_link(pks_port *port, GError **error)
{
    raw_port *raw = port->state;
    return pks_netdev_check_link(&raw->netdev, error) && pks_offloads_check(raw->offloads, error);
}

static void raw_read_counters(pks_port *port, pks_port_counters *counters)
{
    raw_port *raw = port->state;
    pks_netdev_read_counters(&raw->netdev, counters);
    if (raw->rx)
        pks_raw_rx_add_counters(raw->rx, counters);
}

static void raw_close(pks_port *port)
{
    raw_port *raw = port->state;
    for (uint32_t i = 0; i < port->tx_queue_count; i++)
        pks_raw_tx_close(port->tx_queues[i]);
    pks_raw_rx_close(raw->rx);
    bool had_carrier = port->rx_queue_count && pks_netdev_has_carrier(&raw->netdev);
    pks_raw_clock_restore(&raw->clock);
    pks_offloads_restore(raw->offloads);
    if (had_carrier)
        pks_netdev_restart(&raw->netdev, &(bool){false}, NULL);
    g_free(raw);
}

const pks_backend pks_raw_backend = {
    .open = raw_open,
    .start = raw_start,
    .check_link = raw_check_link,
    .read_counters = raw_read_counters,
    .close = raw_close,
};

const pks_backend pks_raw_for_xdp_backend = {
    .open = raw_open,
    .start = start_for_xdp,
    .check_link = raw_check_link,
    .read_counters = raw_read_counters,
    .close = raw_close,
};
