#include "port/netdev.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "host/privilege.h"

#define WRAP_GUARD_NS (5 * PKS_NS_PER_S)
#define CARRIER_WAIT_NS (15 * PKS_NS_PER_S)
#define CARRIER_POLL_NS (5 * PKS_NS_PER_MS)

bool pks_netdev_open(pks_netdev *netdev, const char *name, pks_port_info *info, GError **error)
{
    *netdev = (pks_netdev){0};
    pks_interface *interface = &netdev->interface;
    if (!pks_interface_find(name, interface, error))
        return false;
    if (!interface->is_ethernet && !interface->is_loopback)
        return pks_fail_input(
            error, "%s does not carry Ethernet frames; `pktsmith ports` lists those that do", name);
    netdev->carrier_changes_seen = interface->carrier_changes;

    info->link = (pks_link){
        .name = interface->name,
        .speed_bps = interface->speed_bps,
        .speed_is_nominal = interface->is_virtual,
        .mtu = interface->mtu,
        .allows_tag = interface->is_ethernet,
        .is_kernel = true,
        .has_mac = interface->is_ethernet,
    };
    memcpy(info->link.mac, interface->mac, sizeof info->link.mac);
    info->interface_index = interface->index;
    info->numa_node = interface->numa_node;
    info->driver = interface->driver;
    info->max_tx_queues = info->useful_tx_queues = MIN(interface->tx_queues, PKS_MAX_THREADS);
    pks_kernel_counters_open(&netdev->counters, interface, info);
    return pks_interface_holds_default_route(interface, &info->holds_default_route, error);
}

bool pks_netdev_start(pks_netdev *netdev, GError **error)
{
    if (!pks_interface_refresh(&netdev->interface, error))
        return false;
    pks_kernel_counters_zero(&netdev->counters);
    netdev->carrier_changes_seen = netdev->interface.carrier_changes;
    return pks_interface_check_ready(&netdev->interface, error);
}

bool pks_netdev_restart(pks_netdev *netdev, bool *has_bounced, GError **error)
{
    pks_interface now = netdev->interface;
    uint64_t deadline_ns = pks_monotonic_ns() + CARRIER_WAIT_NS;
    while (pks_interface_refresh(&now, NULL) && now.is_up && !now.has_carrier &&
           pks_monotonic_ns() < deadline_ns)
        pks_sleep_ns(CARRIER_POLL_NS);
    *has_bounced |= now.carrier_changes != netdev->carrier_changes_seen;
    return pks_netdev_start(netdev, error);
}

bool pks_netdev_has_carrier(const pks_netdev *netdev)
{
    pks_interface now = netdev->interface;
    return pks_interface_refresh(&now, NULL) && now.has_carrier;
}

bool pks_netdev_is_stacked(const pks_netdev *netdev)
{
    return !g_strv_contains((const char *[]){"", "veth", "tun", "dummy", NULL}, netdev->interface.kind);
}

bool pks_netdev_check_link(pks_netdev *netdev, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&netdev->lock);
    if (pks_monotonic_ns() - netdev->counters.read_ns > WRAP_GUARD_NS)
        pks_kernel_counters_update(&netdev->counters);
    pks_interface now = netdev->interface;
    if (!pks_interface_refresh(&now, error))
        return false;
    bool has_changed = now.carrier_changes != netdev->carrier_changes_seen;
    netdev->carrier_changes_seen = now.carrier_changes;
    if (!pks_interface_check_ready(&now, error))
        return false;
    return !has_changed ||
           pks_fail_system(error, "%s lost its carrier for a moment; check the cable and the far end",
                           now.name);
}

void pks_netdev_read_counters(pks_netdev *netdev, pks_port_counters *counters)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&netdev->lock);
    pks_kernel_counters_update(&netdev->counters);
    *counters = pks_port_counters_of(netdev->counters.totals);
    counters->rx_ring_fills = netdev->counters.rx_ring_fills;
    /* If they stop short of the end, nothing can be checked against them. */
    counters->has_device_counters = netdev->counters.is_current;
}

bool pks_netdev_wire_tx_frames(pks_netdev *netdev, uint64_t *frames)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&netdev->lock);
    *frames = netdev->counters.totals[PKS_STAT_WIRE_TX_FRAMES];
    return netdev->counters.devices[0].last.has[PKS_STAT_WIRE_TX_FRAMES];
}

void pks_netdev_raise_send_buffer(int socket)
{
    /* Without CAP_NET_ADMIN, net.core.wmem_max is the limit. */
    int bytes = 8 << 20;
    if (setsockopt(socket, SOL_SOCKET, SO_SNDBUFFORCE, &bytes, sizeof bytes) < 0)
        setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &bytes, sizeof bytes);
}

bool pks_netdev_fail(const pks_netdev *netdev, const char *action, int error_number, GError **error)
{
    pks_interface now = netdev->interface;
    if (error_number == EPERM || error_number == EACCES) {
        g_autofree char *remedy = pks_privilege_remedy();
        return pks_fail(error, PKS_ERROR_PRIVILEGE, "cannot %s on %s without the CAP_NET_RAW privilege; %s",
                        action, now.name, remedy);
    }
    if (!pks_interface_refresh(&now, error) || !pks_interface_check_ready(&now, error))
        return false;
    if (error_number == ENETDOWN)
        return pks_fail_system(error, "%s went down for a moment; find what reset it (dmesg)", now.name);
    if (error_number == EMSGSIZE && now.mtu < netdev->interface.mtu)
        return pks_fail_system(error, "the MTU of %s was lowered to %u; put it back (ip link set %s mtu %u)",
                               now.name, now.mtu, now.name, netdev->interface.mtu);
    return pks_fail_system(error, "cannot %s on %s: %s", action, now.name, g_strerror(error_number));
}
