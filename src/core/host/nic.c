#include "host/nic.h"

#include <errno.h>
#include <linux/genetlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/netlink.h"
#include "host/privilege.h"

/* From linux/netdev.h, which came with Linux 6.3. */
enum {
    NETDEV_GET_COMMAND = 1,
    NETDEV_INDEX_ATTRIBUTE = 1,
    NETDEV_XDP_FEATURES_ATTRIBUTE = 3,
    NETDEV_ZERO_COPY_FEATURE = 1 << 3,
};

/* The names in one of the driver's sets, or NULL. An older kernel writes as many as there are by then,
 * whatever room it is told of, hence the spare half. */
static struct ethtool_gstrings *read_names(const pks_interface *interface, uint32_t set)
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

static bool is_named(const struct ethtool_gstrings *names, uint32_t index, const char *name)
{
    return strncmp((const char *)names->data + (size_t)index * ETH_GSTRING_LEN, name, ETH_GSTRING_LEN) == 0;
}

bool pks_nic_read_statistic(const pks_interface *interface, const char *name, uint64_t *value)
{
    g_autofree struct ethtool_gstrings *names = read_names(interface, ETH_SS_STATS);
    if (!names)
        return false;
    g_autofree struct ethtool_stats *stats =
        g_malloc0(sizeof *stats + 2 * sizeof stats->data[0] * names->len);
    *stats = (struct ethtool_stats){.cmd = ETHTOOL_GSTATS, .n_stats = names->len};
    if (!pks_interface_ethtool(interface, stats) || stats->n_stats != names->len)
        return false;
    for (uint32_t i = 0; i < names->len; i++) {
        if (is_named(names, i, name)) {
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

/* A feature's bit changes between kernels, so they are found by name. */
static bool read_offloads(const pks_interface *interface, pks_nic_settings *nic)
{
    g_autofree struct ethtool_gstrings *names = read_names(interface, ETH_SS_FEATURES);
    uint32_t count = names ? names->len : 0;
    uint32_t words = (count + 31) / 32;
    g_autofree struct ethtool_gfeatures *states =
        g_malloc0(sizeof *states + words * sizeof states->features[0]);
    *states = (struct ethtool_gfeatures){.cmd = ETHTOOL_GFEATURES, .size = words};
    if (!count || !pks_interface_ethtool(interface, states))
        return false;

    for (uint32_t i = 0; i < count; i++) {
        if (!(states->features[i / 32].active >> i % 32 & 1))
            continue;
        nic->gro |= is_named(names, i, "rx-gro");
        nic->hardware_gro |= is_named(names, i, "rx-gro-hw");
        nic->lro |= is_named(names, i, "rx-lro");
        nic->keeps_fcs |= is_named(names, i, "rx-fcs");
    }
    return true;
}

static pks_answer probe_xdp_sockets(void)
{
    g_auto(pks_privilege_scope) privilege = pks_privilege_use(true);
    int probe = socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return errno == EAFNOSUPPORT ? PKS_NO : PKS_UNTOLD;
    close(probe);
    return PKS_YES;
}

static int note_family(const struct nlmsghdr *message, void *family)
{
    const struct nlattr *id = pks_netlink_find(message, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID);
    if (id)
        *(uint16_t *)family = mnl_attr_get_u16(id);
    return MNL_CB_OK;
}

typedef struct {
    int index;
    pks_answer answer;
} zero_copy_search;

static int note_zero_copy(const struct nlmsghdr *message, void *context)
{
    zero_copy_search *search = context;
    const struct nlattr *index = pks_netlink_find(message, GENL_HDRLEN, NETDEV_INDEX_ATTRIBUTE);
    const struct nlattr *features = pks_netlink_find(message, GENL_HDRLEN, NETDEV_XDP_FEATURES_ATTRIBUTE);
    if (index && features && (int)mnl_attr_get_u32(index) == search->index)
        search->answer = mnl_attr_get_u64(features) & NETDEV_ZERO_COPY_FEATURE ? PKS_YES : PKS_NO;
    return MNL_CB_OK;
}

static pks_answer ask_for_zero_copy(const pks_interface *interface)
{
    struct genlmsghdr header = {.cmd = CTRL_CMD_GETFAMILY, .version = 1};
    pks_netlink_request request = {
        .protocol = NETLINK_GENERIC,
        .type = GENL_ID_CTRL,
        .header = &header,
        .header_bytes = sizeof header,
        .text_attribute = CTRL_ATTR_FAMILY_NAME,
        .text = "netdev",
    };
    uint16_t family = 0;
    if (pks_netlink_ask(&request, note_family, &family) != 0)
        return PKS_UNTOLD;

    header.cmd = NETDEV_GET_COMMAND;
    request.type = family;
    request.is_dump = true;
    request.text = NULL;
    zero_copy_search search = {interface->index, PKS_UNTOLD};
    pks_netlink_ask(&request, note_zero_copy, &search);
    return search.answer;
}

pks_nic_settings pks_nic_read_settings(const pks_interface *interface)
{
    pks_nic_settings nic = {
        .rings.cmd = ETHTOOL_GRINGPARAM,
        .channels.cmd = ETHTOOL_GCHANNELS,
        .coalescing.cmd = ETHTOOL_GCOALESCE,
        .pause.cmd = ETHTOOL_GPAUSEPARAM,
        .has_xdp_sockets = probe_xdp_sockets(),
        .has_zero_copy = ask_for_zero_copy(interface),
    };
    nic.has_rings = pks_interface_ethtool(interface, &nic.rings) && nic.rings.rx_pending;
    nic.has_channels = pks_interface_ethtool(interface, &nic.channels);
    nic.has_coalescing = pks_interface_ethtool(interface, &nic.coalescing);
    nic.has_pause = pks_interface_ethtool(interface, &nic.pause);
    nic.has_offloads = read_offloads(interface, &nic);
    return nic;
}
