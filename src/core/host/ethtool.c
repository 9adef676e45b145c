#include "host/ethtool.h"

/* An older kernel writes as many as there are by then,
 * whatever room it is told of, hence the spare half. */
struct ethtool_gstrings *pks_ethtool_names(const pks_interface *interface, uint32_t set)
{
    g_autofree struct ethtool_sset_info *sets = g_malloc0(sizeof *sets + sizeof sets->data[0]);
    sets->cmd = ETHTOOL_GSSET_INFO;
    sets->sset_mask = 1U << set;
    uint32_t count = pks_interface_ethtool(interface, sets) ? sets->data[0] : 0;
    g_autofree struct ethtool_gstrings *names =
        g_malloc0(sizeof *names + 2 * (size_t)count * ETH_GSTRING_LEN);
    *names = (struct ethtool_gstrings){.cmd = ETHTOOL_GSTRINGS, .string_set = set, .len = count};
    return count && pks_interface_ethtool(interface, names) ? g_steal_pointer(&names) : NULL;
}

bool pks_ethtool_is_named(const struct ethtool_gstrings *names, uint32_t index, const char *name)
{
    return strncmp((const char *)names->data + (size_t)index * ETH_GSTRING_LEN, name, ETH_GSTRING_LEN) == 0;
}
