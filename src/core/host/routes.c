/* The IP side of an interface: its addresses, and what is routed or bridged through it. */
#include "host/routes.h"

#include <arpa/inet.h>

#include "host/netlink.h"
#include "host/sysfs.h"

static bool dump(uint16_t type, const void *header, size_t header_bytes, mnl_cb_t on_reply, void *context,
                 GError **error)
{
    pks_netlink_request request = {
        .type = type, .is_dump = true, .header = header, .header_bytes = header_bytes};
    int failure = pks_netlink_ask(&request, on_reply, context);
    return !failure || pks_fail_system(error, "cannot ask the kernel about its addresses and routes: %s",
                                       g_strerror(failure));
}

typedef struct {
    int index;
    GPtrArray *addresses;
} address_search;

static int note_address(const struct nlmsghdr *message, void *context)
{
    address_search *search = context;
    const struct ifaddrmsg *header = mnl_nlmsg_get_payload(message);
    /* Where both are given, IFA_ADDRESS is the peer's. */
    const struct nlattr *address = pks_netlink_find(message, sizeof *header, IFA_LOCAL);
    if (!address)
        address = pks_netlink_find(message, sizeof *header, IFA_ADDRESS);
    char text[INET6_ADDRSTRLEN];
    if ((int)header->ifa_index == search->index && address &&
        inet_ntop(header->ifa_family, mnl_attr_get_payload(address), text, sizeof text))
        g_ptr_array_add(search->addresses, g_strdup_printf("%s/%u", text, header->ifa_prefixlen));
    return MNL_CB_OK;
}

GPtrArray *pks_interface_addresses(const pks_interface *interface, GError **error)
{
    g_autoptr(GPtrArray) addresses = g_ptr_array_new_with_free_func(g_free);
    address_search search = {interface->index, addresses};
    struct ifaddrmsg every_family = {0};
    if (!dump(RTM_GETADDR, &every_family, sizeof every_family, note_address, &search, error))
        return NULL;
    return g_steal_pointer(&addresses);
}

static bool add_index(GHashTable *indexes, int index)
{
    return index && g_hash_table_add(indexes, GINT_TO_POINTER(index));
}

static bool has_index(GHashTable *indexes, int index)
{
    return g_hash_table_contains(indexes, GINT_TO_POINTER(index));
}

static void add_next_hops(GHashTable *indexes, const struct nlattr *multipath)
{
    const char *at = mnl_attr_get_payload(multipath);
    const char *end = at + mnl_attr_get_payload_len(multipath);
    while (at + sizeof(struct rtnexthop) <= end) {
        const struct rtnexthop *hop = (const void *)at;
        add_index(indexes, hop->rtnh_ifindex);
        at += MAX(hop->rtnh_len, sizeof *hop);
    }
}

static int note_default_route(const struct nlmsghdr *message, void *indexes)
{
    const struct rtmsg *route = mnl_nlmsg_get_payload(message);
    bool is_ip = route->rtm_family == AF_INET || route->rtm_family == AF_INET6;
    if (!is_ip || route->rtm_dst_len != 0 || route->rtm_type != RTN_UNICAST)
        return MNL_CB_OK;
    const struct nlattr *way_out = pks_netlink_find(message, sizeof *route, RTA_OIF);
    if (way_out)
        add_index(indexes, (int)mnl_attr_get_u32(way_out));
    const struct nlattr *multipath = pks_netlink_find(message, sizeof *route, RTA_MULTIPATH);
    if (multipath)
        add_next_hops(indexes, multipath);
    return MNL_CB_OK;
}

/* Adds every interface that the frames of those in the set may leave by. */
static void add_lower_interfaces(GHashTable *indexes, const GArray *interfaces)
{
    for (bool grew = true; grew;) {
        grew = false;
        for (guint i = 0; i < interfaces->len; i++) {
            const pks_interface *interface = &g_array_index(interfaces, pks_interface, i);
            if (has_index(indexes, interface->master_index))
                grew |= add_index(indexes, interface->index);
            if (has_index(indexes, interface->index))
                grew |= add_index(indexes, interface->lower_index);
        }
    }
}

bool pks_interface_holds_default_route(const pks_interface *interface, bool *holds, GError **error)
{
    *holds = false;
    g_autoptr(GHashTable) routed = g_hash_table_new(NULL, NULL);
    struct rtmsg every_family = {0};
    if (!dump(RTM_GETROUTE, &every_family, sizeof every_family, note_default_route, routed, error))
        return false;
    if (g_hash_table_size(routed) == 0)
        return true;

    g_autoptr(GArray) interfaces = pks_interface_list(error);
    if (!interfaces)
        return false;
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    add_index(used, interface->index);
    add_lower_interfaces(used, interfaces);
    add_lower_interfaces(routed, interfaces);
    for (guint i = 0; i < interfaces->len; i++) {
        int index = g_array_index(interfaces, pks_interface, i).index;
        *holds |= has_index(used, index) && has_index(routed, index);
    }
    return true;
}

static bool stands_on(const GArray *interfaces, int upper_index, int lower_index)
{
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    add_index(used, upper_index);
    add_lower_interfaces(used, interfaces);
    return has_index(used, lower_index);
}

GArray *pks_interfaces_below(int interface_index, GError **error)
{
    g_autoptr(GArray) interfaces = pks_interface_list(error);
    if (!interfaces)
        return NULL;
    GArray *below = g_array_new(false, false, sizeof(int));
    for (guint i = 0; i < interfaces->len; i++) {
        int index = g_array_index(interfaces, pks_interface, i).index;
        if (index != interface_index && stands_on(interfaces, interface_index, index))
            g_array_append_val(below, index);
    }
    return below;
}

static char *describe_forwarding(const pks_interface *interface, bool is_above)
{
    const char *name = interface->name;
    if (is_above && (g_str_equal(interface->kind, "bridge") || g_str_equal(interface->kind, "openvswitch")))
        return g_strdup_printf("it is a port of the bridge %s", name);
    if (pks_sysfs_number(NULL, "proc/sys/net/ipv4/conf/%s/forwarding", name) > 0)
        return g_strdup_printf("net.ipv4.conf.%s.forwarding is on", name);
    if (pks_sysfs_number(NULL, "proc/sys/net/ipv6/conf/%s/force_forwarding", name) > 0)
        return g_strdup_printf("net.ipv6.conf.%s.force_forwarding is on", name);
    if (pks_sysfs_number(NULL, "proc/sys/net/ipv6/conf/all/forwarding") > 0)
        return g_strdup("net.ipv6.conf.all.forwarding is on");
    return NULL;
}

bool pks_interface_find_forwarding(int interface_index, char **how, GError **error)
{
    *how = NULL;
    g_autoptr(GArray) interfaces = pks_interface_list(error);
    for (guint i = 0; interfaces && i < interfaces->len && !*how; i++) {
        const pks_interface *interface = &g_array_index(interfaces, pks_interface, i);
        if (stands_on(interfaces, interface->index, interface_index))
            *how = describe_forwarding(interface, interface->index != interface_index);
    }
    return interfaces != NULL;
}
