#include "host/statistics.h"

#include "host/ethtool.h"

void pks_reading_add(pks_reading *reading, const char *name, uint64_t value)
{
    for (pks_statistic each = 0; each < PKS_STAT_COUNT; each++) {
        int place = pks_driver_match(reading->driver, each, name);
        reading->values[each] += place >= 0 ? value : 0;
        reading->has[each] |= place == 0;
    }
}

static bool is_in_guest(void)
{
    g_autofree char *cpus = NULL;
    return g_file_get_contents("/proc/cpuinfo", &cpus, NULL, NULL) && strstr(cpus, " hypervisor");
}

bool pks_reading_hides_drops(const pks_reading *reading)
{
    const pks_driver *driver = reading->driver;
    return driver->quirks & PKS_DRIVER_HIDES_DROPS ||
           (driver->quirks & PKS_DRIVER_EMULATED && is_in_guest()) ||
           (driver->counters[PKS_STAT_OWN_DROPS][0] && !reading->has[PKS_STAT_OWN_DROPS]);
}

static bool add_ethtool_counters(pks_reading *reading, const pks_interface *interface)
{
    g_autofree struct ethtool_gstrings *names = pks_ethtool_names(interface, ETH_SS_STATS);
    if (!names)
        return false;
    g_autofree struct ethtool_stats *stats =
        g_malloc0(sizeof *stats + 2 * sizeof stats->data[0] * names->len);
    *stats = (struct ethtool_stats){.cmd = ETHTOOL_GSTATS, .n_stats = names->len};
    if (!pks_interface_ethtool(interface, stats) || stats->n_stats != names->len)
        return false;
    for (size_t i = 0; i < names->len; i++) {
        char name[ETH_GSTRING_LEN + 1] = {0};
        memcpy(name, names->data + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
        pks_reading_add(reading, g_strchug(name), stats->data[i]); /* vmxnet3 indents them */
    }
    return true;
}

/* ethtool comes first, because many drivers ask the card only then, and show the kernel their last answer. */
bool pks_reading_take(pks_reading *reading, pks_interface *interface)
{
    *reading = (pks_reading){.driver = pks_driver_find(interface->driver, interface->bus[0])};
    if ((reading->driver->name && !add_ethtool_counters(reading, interface)) ||
        !pks_interface_refresh(interface, NULL))
        return false;
    const pks_interface_counters *link = &interface->counters;
    pks_reading_add(reading, "link:tx_frames", link->tx_frames);
    pks_reading_add(reading, "link:tx_errors", link->tx_errors);
    pks_reading_add(reading, "link:rx_frames", link->rx_frames);
    pks_reading_add(reading, "link:rx_errors", link->rx_errors);
    pks_reading_add(reading, "link:rx_dropped", link->rx_dropped);
    pks_reading_add(reading, "link:rx_missed", link->rx_missed);
    pks_reading_add(reading, "link:rx_crc_errors", link->rx_crc_errors);
    return true;
}

/* A sum falls when one of its counters wraps, or when a driver that resets its device clears them all. */
static uint64_t growth(uint64_t before, uint64_t now, bool may_wrap)
{
    if (now >= before)
        return now - before;
    uint32_t wrapped = (uint32_t)(now - before);
    return may_wrap && wrapped <= INT32_MAX ? wrapped : now;
}

void pks_reading_advance(pks_reading *last, const pks_reading *now, uint64_t totals[PKS_STAT_COUNT])
{
    for (pks_statistic each = 0; each < PKS_STAT_COUNT; each++) {
        bool may_wrap =
            now->driver->quirks & PKS_DRIVER_WRAPS &&
            (each == PKS_STAT_OWN_DROPS || each == PKS_STAT_CRC_ERRORS || each == PKS_STAT_RX_ERRORS);
        totals[each] += growth(last->values[each], now->values[each], may_wrap);
    }
    *last = *now;
}

void pks_nic_add_hidden_misses(pks_interface *interface)
{
    pks_reading reading;
    if (!pks_reading_take(&reading, interface))
        return;
    interface->counters.rx_missed = reading.values[PKS_STAT_OWN_DROPS];
    interface->counters.rx_crc_errors = reading.values[PKS_STAT_CRC_ERRORS];
}
