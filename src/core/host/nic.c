#include "host/nic.h"

#include <errno.h>
#include <linux/genetlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/features.h"
#include "host/netlink.h"
#include "host/privilege.h"

/* From linux/netdev.h, which came with Linux 6.3. */
enum {
    NETDEV_GET_COMMAND = 1,
    NETDEV_INDEX_ATTRIBUTE = 1,
    NETDEV_XDP_FEATURES_ATTRIBUTE = 3,
    NETDEV_ZERO_COPY_FEATURE = 1 << 3,
};

static bool read_offloads(const pks_interface *interface, pks_nic_settings *nic)
{
    pks_features features;
    if (!pks_features_read(&features, interface))
        return false;
    nic->gro = features.active & PKS_GRO;
    nic->hardware_gro = features.active & PKS_HARDWARE_GRO;
    nic->lro = features.active & PKS_LRO;
    nic->keeps_fcs = features.active & PKS_KEEP_FCS;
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
