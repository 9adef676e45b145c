#include "port/raw/clock.h"

#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <unistd.h>

#include "base/clock.h"

static bool can_stamp_every_frame(const struct ethtool_ts_info *offer)
{
    uint32_t needed = SOF_TIMESTAMPING_RX_HARDWARE | SOF_TIMESTAMPING_RAW_HARDWARE;
    return (offer->so_timestamping & needed) == needed && offer->rx_filters & 1U << HWTSTAMP_FILTER_ALL;
}

static bool restarts_to_stamp(const pks_interface *interface)
{
    return g_strv_contains((const char *[]){"mlx4_en", "bnxt_en", NULL}, interface->driver);
}

static void put_back(void *context)
{
    pks_raw_clock *clock = context;
    struct hwtstamp_config now = {0};
    pks_interface_ioctl(clock->interface, SIOCGHWTSTAMP, &now);
    now.rx_filter = clock->before.rx_filter;
    pks_interface_ioctl(clock->interface, SIOCSHWTSTAMP, &now);
}

static bool switch_on(pks_raw_clock *clock, bool may_restart, GPtrArray *warnings)
{
    const char *name = clock->interface->name;
    if (restarts_to_stamp(clock->interface) && !may_restart) {
        pks_warn(
            warnings,
            "switching on the hardware timestamps of %s would restart it, so the kernel's are used; give "
            "--clock hardware if its link may drop for some seconds",
            name);
        return false;
    }
    /* The send side stays as it is, for a PTP daemon's sake. */
    struct hwtstamp_config wanted = clock->before;
    wanted.rx_filter = HWTSTAMP_FILTER_ALL;
    clock->janitor = pks_janitor_start(put_back, clock, -1, NULL);
    if (clock->janitor && pks_interface_ioctl(clock->interface, SIOCSHWTSTAMP, &wanted) &&
        wanted.rx_filter == HWTSTAMP_FILTER_ALL)
        return true;
    g_clear_pointer(&clock->janitor, pks_janitor_finish);
    pks_warn(warnings,
             "%s offers hardware timestamps but they could not be switched on, so the kernel's are used; run "
             "as root, or switch them on first (hwstamp_ctl -i %s -r 1)",
             name, name);
    return false;
}

static void open_nic_clock(pks_raw_clock *clock, int index)
{
    g_autofree char *path = g_strdup_printf("/dev/ptp%d", index);
    clock->fd = open(path, O_RDONLY | O_CLOEXEC);
    clock->is_readable = clock->fd >= 0;
    clock->id = (clockid_t)(~(unsigned)clock->fd << 3 | 3); /* see clock_gettime(2) */
}

bool pks_raw_clock_use_hardware(pks_raw_clock *clock, const pks_interface *interface, bool may_restart,
                                GPtrArray *warnings)
{
    *clock = (pks_raw_clock){.interface = interface};
    struct ethtool_ts_info offer = {.cmd = ETHTOOL_GET_TS_INFO};
    if (!pks_interface_ethtool(interface, &offer) || !can_stamp_every_frame(&offer))
        return false;
    pks_interface_ioctl(interface, SIOCGHWTSTAMP, &clock->before);
    if (clock->before.rx_filter != HWTSTAMP_FILTER_ALL && !switch_on(clock, may_restart, warnings))
        return false;
    open_nic_clock(clock, offer.phc_index);
    return true;
}

void pks_raw_clock_restore(pks_raw_clock *clock)
{
    pks_janitor_finish(clock->janitor);
    if (clock->is_readable)
        close(clock->fd);
}

uint64_t pks_raw_clock_convert_ns(const pks_raw_clock *clock, uint64_t utc_ns)
{
    struct timespec nic;
    if (!clock->is_readable || clock_gettime(clock->id, &nic) != 0)
        return utc_ns;
    uint64_t nic_ns = (uint64_t)nic.tv_sec * PKS_NS_PER_S + (uint64_t)nic.tv_nsec;
    uint64_t age_ns = pks_utc_ns() - utc_ns;
    return age_ns < nic_ns ? nic_ns - age_ns : utc_ns;
}
