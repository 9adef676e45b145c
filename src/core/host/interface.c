#include "host/interface.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/if.h>
#include <linux/if_arp.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/nearest.h"
#include "host/netlink.h"
#include "host/pci.h"
#include "host/sysfs.h"

enum {
    MAX_LINK_MODE_WORDS = 127, /* in each of the three masks that follow the link settings */
};

bool pks_interface_ioctl(const pks_interface *interface, unsigned long command, void *argument)
{
    int any_socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (any_socket < 0)
        return false;
    struct ifreq request = {.ifr_data = argument};
    g_strlcpy(request.ifr_name, interface->name, sizeof request.ifr_name);
    int failure = ioctl(any_socket, command, &request) < 0 ? errno : 0;
    close(any_socket);
    errno = failure;
    return !failure;
}

bool pks_interface_ethtool(const pks_interface *interface, void *request)
{
    return pks_interface_ioctl(interface, SIOCETHTOOL, request);
}

static void read_speed(pks_interface *interface)
{
    g_autofree struct ethtool_link_settings *settings =
        g_malloc0(sizeof *settings + sizeof(uint32_t[3][MAX_LINK_MODE_WORDS]));
    /* The first answer only says, as a negative number, how long the masks are. */
    settings->cmd = ETHTOOL_GLINKSETTINGS;
    if (!pks_interface_ethtool(interface, settings))
        return;
    settings->link_mode_masks_nwords = (int8_t)-settings->link_mode_masks_nwords;
    if (!pks_interface_ethtool(interface, settings) || settings->speed == (uint32_t)SPEED_UNKNOWN)
        return;
    interface->speed_bps = settings->speed * UINT64_C(1000000);
    interface->is_half_duplex = settings->speed && settings->duplex == DUPLEX_HALF;
}

static void read_driver_facts(pks_interface *interface)
{
    read_speed(interface);

    struct ethtool_channels channels = {.cmd = ETHTOOL_GCHANNELS};
    if (pks_interface_ethtool(interface, &channels)) {
        interface->tx_queues = channels.combined_count + channels.tx_count;
        interface->rx_queues = channels.combined_count + channels.rx_count;
    }
    interface->tx_queues = MAX(interface->tx_queues, 1);
    interface->rx_queues = MAX(interface->rx_queues, 1);

    interface->numa_node = -1;
    interface->is_virtual = true;
    struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};
    if (!pks_interface_ethtool(interface, &driver))
        return;
    g_strlcpy(interface->driver, driver.driver, sizeof interface->driver);
    /* Virtual devices put "N/A" or their own kind here. */
    if (!interface->kind[0] && driver.bus_info[0]) {
        interface->is_virtual = g_str_equal(driver.driver, "virtio_net");
        g_strlcpy(interface->bus, driver.bus_info, sizeof interface->bus);
        interface->numa_node = (int)pks_sysfs_number(NULL, PKS_PCI_FOLDER "numa_node", interface->bus);
    }
}

static pks_interface_counters parse_counters(const struct nlattr *attribute)
{
    struct rtnl_link_stats64 stats = {0};
    memcpy(&stats, mnl_attr_get_payload(attribute), MIN(sizeof stats, mnl_attr_get_payload_len(attribute)));
    return (pks_interface_counters){
        .tx_frames = stats.tx_packets,
        .tx_bytes = stats.tx_bytes,
        .tx_errors = stats.tx_errors,
        .tx_dropped = stats.tx_dropped,
        .rx_frames = stats.rx_packets,
        .rx_bytes = stats.rx_bytes,
        .rx_errors = stats.rx_errors,
        .rx_dropped = stats.rx_dropped,
        /* Drivers put an overrun in any of these, and some in two. */
        .rx_missed = MAX(stats.rx_missed_errors, MAX(stats.rx_fifo_errors, stats.rx_over_errors)),
        .rx_crc_errors = stats.rx_crc_errors,
    };
}

static const struct nlattr *find(const struct nlmsghdr *message, uint16_t type)
{
    return pks_netlink_find(message, sizeof(struct ifinfomsg), type);
}

static uint32_t number_of(const struct nlattr *attribute)
{
    return attribute ? mnl_attr_get_u32(attribute) : 0;
}

static const char *text_of(const struct nlattr *attribute)
{
    return attribute ? mnl_attr_get_str(attribute) : "";
}

static int parse_link(const struct nlmsghdr *message, void *context)
{
    pks_interface *interface = context;
    const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);
    interface->index = link->ifi_index;
    interface->is_ethernet = link->ifi_type == ARPHRD_ETHER;
    interface->is_loopback = link->ifi_type == ARPHRD_LOOPBACK;
    interface->is_up = link->ifi_flags & IFF_UP;
    interface->has_carrier = link->ifi_flags & IFF_LOWER_UP;

    g_strlcpy(interface->name, text_of(find(message, IFLA_IFNAME)), sizeof interface->name);
    g_strlcpy(interface->qdisc, text_of(find(message, IFLA_QDISC)), sizeof interface->qdisc);
    g_strlcpy(interface->kind, text_of(pks_netlink_find_nested(find(message, IFLA_LINKINFO), IFLA_INFO_KIND)),
              sizeof interface->kind);
    interface->mtu = number_of(find(message, IFLA_MTU));
    interface->max_mtu = number_of(find(message, IFLA_MAX_MTU));
    interface->carrier_changes = number_of(find(message, IFLA_CARRIER_CHANGES));
    interface->master_index = (int)number_of(find(message, IFLA_MASTER));
    /* A veth links to its peer, which it does not stand on; another namespace's index means nothing here. */
    bool stands_on_link = !g_str_equal(interface->kind, "veth") && !find(message, IFLA_LINK_NETNSID);
    interface->lower_index = stands_on_link ? (int)number_of(find(message, IFLA_LINK)) : 0;

    const struct nlattr *mac = find(message, IFLA_ADDRESS);
    if (mac && mnl_attr_get_payload_len(mac) == sizeof interface->mac)
        memcpy(interface->mac, mnl_attr_get_payload(mac), sizeof interface->mac);
    const struct nlattr *xdp = pks_netlink_find_nested(find(message, IFLA_XDP), IFLA_XDP_ATTACHED);
    interface->has_xdp_program = xdp && mnl_attr_get_u8(xdp) != XDP_ATTACHED_NONE;
    const struct nlattr *stats = find(message, IFLA_STATS64);
    if (stats)
        interface->counters = parse_counters(stats);
    return MNL_CB_OK;
}

static int append_link(const struct nlmsghdr *message, void *context)
{
    pks_interface interface = {0};
    parse_link(message, &interface);
    g_array_append_val((GArray *)context, interface);
    return MNL_CB_OK;
}

/* By index, by name, or with neither all of them. */
static int ask_for_links(int index, const char *name, mnl_cb_t on_link, void *context)
{
    struct ifinfomsg header = {.ifi_index = index};
    pks_netlink_request request = {
        .type = RTM_GETLINK,
        .is_dump = !index && !name,
        .header = &header,
        .header_bytes = sizeof header,
        .text_attribute = name && strlen(name) >= IFNAMSIZ ? IFLA_ALT_IFNAME : IFLA_IFNAME,
        .text = name,
    };
    return pks_netlink_ask(&request, on_link, context);
}

static bool fail_to_ask(int failure, GError **error)
{
    return pks_fail_system(error, "cannot ask the kernel about its interfaces: %s", g_strerror(failure));
}

static int compare_indexes(const void *a, const void *b)
{
    return ((const pks_interface *)a)->index - ((const pks_interface *)b)->index;
}

GArray *pks_interface_list(GError **error)
{
    g_autoptr(GArray) interfaces = g_array_new(false, false, sizeof(pks_interface));
    int failure = ask_for_links(0, NULL, append_link, interfaces);
    if (failure) {
        fail_to_ask(failure, error);
        return NULL;
    }
    g_array_sort(interfaces, compare_indexes);
    for (guint i = 0; i < interfaces->len; i++)
        read_driver_facts(&g_array_index(interfaces, pks_interface, i));
    return g_steal_pointer(&interfaces);
}

static bool fail_as_missing(const char *name, GError **error)
{
    g_autoptr(GArray) interfaces = pks_interface_list(error);
    if (!interfaces)
        return false;
    pks_nearest nearest = {.typed = name};
    for (guint i = 0; i < interfaces->len; i++)
        pks_nearest_offer(&nearest, g_array_index(interfaces, pks_interface, i).name);
    if (nearest.best)
        return pks_fail_input(error, "there is no interface %s; did you mean %s?", name, nearest.best);
    return pks_fail_input(error, "there is no interface %s; `pktsmith ports` lists them", name);
}

bool pks_interface_find(const char *name, pks_interface *interface, GError **error)
{
    *interface = (pks_interface){0};
    int failure = ask_for_links(0, name, parse_link, interface);
    if (failure == ENODEV || failure == ERANGE || failure == EINVAL)
        return fail_as_missing(name, error);
    if (failure)
        return fail_to_ask(failure, error);
    read_driver_facts(interface);
    return true;
}

bool pks_interface_refresh(pks_interface *interface, GError **error)
{
    int failure = ask_for_links(interface->index, NULL, parse_link, interface);
    if (failure == ENODEV)
        return pks_fail_system(error, "%s is gone: it was deleted, unplugged or moved to another namespace",
                               interface->name);
    return !failure || fail_to_ask(failure, error);
}

bool pks_interface_check_ready(const pks_interface *interface, GError **error)
{
    if (!interface->is_up)
        return pks_fail_system(error, "%s is down; bring it up (ip link set %s up)", interface->name,
                               interface->name);
    if (!interface->has_carrier)
        return pks_fail_system(error, "%s has no carrier; check the cable and that the far end is up",
                               interface->name);
    return true;
}
