#include "port/raw/clock.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>

#include "host/privilege.h"

static bool can_stamp_every_frame(const pks_interface *interface)
{
    struct ethtool_ts_info offer = {.cmd = ETHTOOL_GET_TS_INFO};
    uint32_t needed = SOF_TIMESTAMPING_RX_HARDWARE | SOF_TIMESTAMPING_RAW_HARDWARE;
    return pks_interface_ethtool(interface, &offer) && (offer.so_timestamping & needed) == needed &&
           offer.rx_filters & 1U << HWTSTAMP_FILTER_ALL;
}

bool pks_raw_clock_use_hardware(pks_raw_clock *clock, const pks_interface *interface, GPtrArray *warnings)
{
    if (!can_stamp_every_frame(interface))
        return false;
    pks_interface_ioctl(interface, SIOCGHWTSTAMP, &clock->before);
    if (clock->before.rx_filter == HWTSTAMP_FILTER_ALL)
        return true;

    /* The send side stays as it is, for a PTP daemon's sake. An elevated process will have given up the
     * right to put the setting back. */
    struct hwtstamp_config wanted = clock->before;
    wanted.rx_filter = HWTSTAMP_FILTER_ALL;
    clock->must_restore =
        !pks_privilege_is_elevated() && pks_interface_ioctl(interface, SIOCSHWTSTAMP, &wanted);
    if (clock->must_restore && wanted.rx_filter == HWTSTAMP_FILTER_ALL)
        return true;
    pks_warn(warnings,
             "%s offers hardware timestamps but they could not be switched on, so the kernel's are used; run "
             "as root, or switch them on first (hwstamp_ctl -i %s -r 1)",
             interface->name, interface->name);
    return false;
}

void pks_raw_clock_restore(pks_raw_clock *clock, const pks_interface *interface)
{
    if (clock->must_restore)
        pks_interface_ioctl(interface, SIOCSHWTSTAMP, &clock->before);
}
