#include "host/statistics.h"

#include "host/ethtool.h"

bool pks_nic_read_statistic(const pks_interface *interface, const char *name, uint64_t *value)
{
    g_autofree struct ethtool_gstrings *names = pks_ethtool_names(interface, ETH_SS_STATS);
    if (!names)
        return false;
    g_autofree struct ethtool_stats *stats =
        g_malloc0(sizeof *stats + 2 * sizeof stats->data[0] * names->len);
    *stats = (struct ethtool_stats){.cmd = ETHTOOL_GSTATS, .n_stats = names->len};
    if (!pks_interface_ethtool(interface, stats) || stats->n_stats != names->len)
        return false;
    for (uint32_t i = 0; i < names->len; i++) {
        if (pks_ethtool_is_named(names, i, name)) {
            *value = stats->data[i];
            return true;
        }
    }
    return false;
}

void pks_nic_add_hidden_misses(pks_interface *interface)
{
    static const char *const statistics[][2] = {
        {"i40e", "rx_dropped"}, {"ice", "rx_dropped"}, {"mlx5_core", "rx_out_of_buffer"}};
    for (size_t i = 0; i < G_N_ELEMENTS(statistics); i++) {
        uint64_t missed;
        if (g_str_equal(interface->driver, statistics[i][0]) &&
            pks_nic_read_statistic(interface, statistics[i][1], &missed))
            interface->counters.rx_missed = MAX(interface->counters.rx_missed, missed);
    }
}
