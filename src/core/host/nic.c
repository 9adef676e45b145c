#include "host/nic.h"

#include <errno.h>
#include <linux/genetlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/ethtool.h"
#include "host/netlink.h"
#include "host/privilege.h"

/* From linux/netdev.h, which came with Linux 6.3. */
enum {
    NETDEV_GET_COMMAND = 1,
    NETDEV_INDEX_ATTRIBUTE = 1,
    NETDEV_XDP_FEATURES_ATTRIBUTE = 3,
    NETDEV_ZERO_COPY_FEATURE = 1 << 3,
};

/* A feature's bit changes between kernels, so they are found by name. */
static bool read_offloads(const pks_interface *interface, pks_nic_settings *nic)
{
    g_autofree struct ethtool_gstrings *names = pks_ethtool_names(interface, ETH_SS_FEATURES);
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
        nic->gro |= pks_ethtool_is_named(names, i, "rx-gro");
        nic->hardware_gro |= pks_ethtool_is_named(names, i, "rx-gro-hw");
        nic->lro |= pks_ethtool_is_named(names, i, "rx-lro");
        nic->keeps_fcs |= pks_ethtool_is_named(names, i, "rx-fcs");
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
