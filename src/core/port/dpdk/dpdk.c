/* Turns a dpdk: name into a request to the module. Where the device stands on a kernel interface, the
 * kernel's facts about it replace DPDK's, so that the MTU check and the default-route guard hold there too.
 */
#include "port/dpdk/dpdk.h"

#include <unistd.h>

#include "host/privilege.h"
#include "port/dpdk/module.h"
#include "port/dpdk/pci.h"
#include "port/dpdk/sockets.h"
#include "port/netdev.h"
#include "port/rx_trim.h"

enum {
    AF_PACKET_SLOT_OVERHEAD_BYTES = 128, /* the ring's header, the Ethernet header and tags */
    AF_PACKET_MAX_SLOT_BYTES = 32768,
    AF_PACKET_RING_BYTES = 16 << 20,
    AF_PACKET_SMALL_RING_BYTES = 3 << 19, /* two ports fit the usual 8 MiB of locked memory */
    MEMIF_SLOT_BYTES = 2048,
};

typedef struct {
    GStrv words; /* the device, then key=value arguments */
    char *name, *devargs, *driver;
    char *pci_address;    /* NULL for a virtual device */
    char *port_arguments; /* of a ConnectX-3, in place of the user's port= */
    pks_dpdk_request request;
    const pks_dpdk_module *module;
    pks_dpdk_nic *nic;
    pks_netdev netdev;
    pks_port_info kernel_info;
    pks_rx_trim *trim;
    pks_dpdk_sockets *sockets; /* of net_af_packet */
} dpdk_port;

static const char *argument(const dpdk_port *dpdk, const char *key)
{
    for (char **word = dpdk->words + 1; *word; word++)
        if (g_str_has_prefix(*word, key) && (*word)[strlen(key)] == '=')
            return *word + strlen(key) + 1;
    return NULL;
}

static uint32_t number_argument(const dpdk_port *dpdk, const char *key, uint32_t otherwise)
{
    const char *text = argument(dpdk, key);
    return text ? (uint32_t)MIN(g_ascii_strtoull(text, NULL, 10), UINT16_MAX) : otherwise;
}

static bool is_driver(const dpdk_port *dpdk, const char *driver)
{
    return g_str_has_prefix(dpdk->request.device, driver);
}

static bool share_interface(dpdk_port *dpdk, const char *interface, GError **error)
{
    dpdk->request.shares_interface = interface != NULL;
    return !interface || pks_netdev_open(&dpdk->netdev, interface, &dpdk->kernel_info, error);
}

/* The driver takes a ConnectX-3's ports all at once, and brings up each that it takes. So it is given every
 * port that is up, in case the job wants the other too, and no more. */
static bool describe_mlx4_port(dpdk_port *dpdk, const pks_pci_device *card, GError **error)
{
    if (!dpdk->netdev.interface.is_up)
        return pks_interface_check_ready(&dpdk->netdev.interface, error);
    GString *arguments = g_string_new("");
    for (int port = 0; port < PKS_PCI_MAX_PORTS; port++) {
        pks_interface interface;
        if (card->ports[port][0] && pks_interface_find(card->ports[port], &interface, NULL) &&
            interface.is_up)
            g_string_append_printf(arguments, ",port=%d", port);
    }
    dpdk->port_arguments = g_string_free(arguments, false);
    dpdk->request.interface_index = dpdk->netdev.interface.index;
    return true;
}

static bool describe_pci(dpdk_port *dpdk, GError **error)
{
    pks_pci_device card;
    if (!pks_dpdk_pci_check(NULL, dpdk->pci_address, &card, error) ||
        !pks_pci_choose_port(&card, dpdk->words + 1, error))
        return false;
    dpdk->request.device = dpdk->pci_address;
    dpdk->request.driver = pks_dpdk_pci_driver(&card);
    if (dpdk->request.driver && pks_driver_find(dpdk->request.driver, true)->quirks & PKS_DRIVER_PINS_LATE)
        pks_privilege_spare_memory_lock();
    return share_interface(dpdk, card.interface[0] ? card.interface : NULL, error) &&
           (!pks_pci_is_mlx4(&card) || describe_mlx4_port(dpdk, &card, error));
}

/* This driver answers one unknown key by ignoring them all, and so would use its default socket. */
static bool check_memif_keys(const dpdk_port *dpdk, GError **error)
{
    static const char *const keys[] = {
        "id",        "role",      "bsize", "rsize",     "socket", "socket-abstract",
        "owner-uid", "owner-gid", "mac",   "zero-copy", "secret", NULL};
    for (char **word = dpdk->words + 1; *word; word++) {
        g_autofree char *key = g_strndup(*word, strcspn(*word, "="));
        if (!**word || g_strv_contains(keys, key))
            continue;
        g_autofree char *known = g_strjoinv(", ", (char **)keys);
        return pks_fail_input(error, "dpdk:%s has no argument '%s'; use %s", dpdk->request.device, key,
                              known);
    }
    return true;
}

/* What DPDK's device information does not say. Other drivers are treated as a NIC would be. */
static void note_driver_traits(dpdk_port *dpdk)
{
    pks_dpdk_request *request = &dpdk->request;
    if (is_driver(dpdk, "net_null")) {
        request->copies_frames = true;
    } else if (is_driver(dpdk, "net_af_packet") || is_driver(dpdk, "net_pcap")) {
        request->copies_frames = request->needs_every_rx_queue = true;
    } else if (is_driver(dpdk, "net_af_xdp")) {
        request->needs_every_rx_queue = true;
    } else if (is_driver(dpdk, "net_memif")) {
        request->copies_frames = !argument(dpdk, "zero-copy");
        request->has_ring_peer = true;
        request->awaits_peer = g_strcmp0(argument(dpdk, "role"), "server") == 0;
        request->driver_slot_bytes = number_argument(dpdk, "bsize", MEMIF_SLOT_BYTES);
    } else if (is_driver(dpdk, "net_virtio_user") || is_driver(dpdk, "net_vhost")) {
        request->has_ring_peer = true;
        request->awaits_peer = is_driver(dpdk, "net_vhost");
    }
}

static bool describe_virtual(dpdk_port *dpdk, GError **error)
{
    pks_dpdk_request *request = &dpdk->request;
    request->device = dpdk->words[0];
    request->is_virtual = true;
    if (!g_regex_match_simple("^net_[a-z]\\w{0,40}\\z", request->device, G_REGEX_RAW, 0))
        return pks_fail_input(
            error,
            "dpdk:%s is not a DPDK device; give a PCI address (dpdk:0000:03:00.0; `pktsmith "
            "ports` lists them) or a virtual device (dpdk:net_null0)",
            request->device);
    size_t letters = strcspn(request->device, "0123456789");
    request->driver = dpdk->driver = g_strndup(request->device, letters);
    note_driver_traits(dpdk);
    if (is_driver(dpdk, "net_memif"))
        return check_memif_keys(dpdk, error);
    if (!request->needs_every_rx_queue)
        return true;

    const char *interface = argument(dpdk, "iface");
    interface = interface ? interface : argument(dpdk, "tx_iface");
    if (!interface && !is_driver(dpdk, "net_pcap"))
        return pks_fail_input(error, "dpdk:%s needs an interface; write dpdk:%s,iface=NAME", request->device,
                              request->device);
    return share_interface(dpdk, interface, error);
}

/* Drivers' arguments name files, sockets and programs, and some virtual drivers reconfigure the host. */
static bool check_caller(const dpdk_port *dpdk, GError **error)
{
    char **arguments = dpdk->words + 1;
    if (dpdk->pci_address && *arguments && g_regex_match_simple("^port=\\d\\z", *arguments, G_REGEX_RAW, 0))
        arguments++;
    bool is_harmless = !*arguments && (dpdk->pci_address || g_str_has_prefix(dpdk->words[0], "net_null"));
    if (is_harmless || !pks_privilege_is_elevated())
        return true;
    return pks_fail(error, PKS_ERROR_PRIVILEGE,
                    "dpdk:%s: with file capabilities pktsmith takes only a PCI address or net_null, and no "
                    "device arguments but port=; run it with sudo",
                    dpdk->words[0]);
}

static bool open_device(dpdk_port *dpdk, const char *more_arguments, pks_port_info *info, GError **error)
{
    GString *devargs = g_string_new(dpdk->request.device);
    for (char **word = dpdk->words + 1; *word; word++)
        if (**word && !(dpdk->port_arguments && g_str_has_prefix(*word, "port=")))
            g_string_append_printf(devargs, ",%s", *word);
    g_string_append(devargs, dpdk->port_arguments ? dpdk->port_arguments : more_arguments);
    g_free(dpdk->devargs);
    dpdk->devargs = g_string_free(devargs, false);
    dpdk->request.devargs = dpdk->devargs;
    dpdk->nic = dpdk->module->open(&dpdk->request, info, error);
    return dpdk->nic != NULL;
}

/* Left to itself, net_af_packet discards frames of more than 2016 bytes. */
static bool open_with_large_slots(dpdk_port *dpdk, pks_port_info *info, GError **error)
{
    if (argument(dpdk, "framesz") || argument(dpdk, "blocksz")) {
        dpdk->request.driver_slot_bytes = number_argument(dpdk, "framesz", 2048);
        return open_device(dpdk, "", info, error);
    }
    uint32_t page_bytes = (uint32_t)getpagesize();
    uint32_t bytes =
        MIN(dpdk->netdev.interface.mtu + AF_PACKET_SLOT_OVERHEAD_BYTES, AF_PACKET_MAX_SLOT_BYTES);
    bytes = dpdk->request.driver_slot_bytes = (bytes + page_bytes - 1) / page_bytes * page_bytes;
    g_autofree char *sizes = g_strdup_printf(",framesz=%u,blocksz=%u", bytes, bytes);
    if (argument(dpdk, "framecnt"))
        return open_device(dpdk, sizes, info, error);

    g_autofree char *large = g_strdup_printf("%s,framecnt=%u", sizes, AF_PACKET_RING_BYTES / bytes);
    g_autofree char *small = g_strdup_printf("%s,framecnt=%u", sizes, AF_PACKET_SMALL_RING_BYTES / bytes);
    return open_device(dpdk, large, info, NULL) || open_device(dpdk, small, info, error);
}

static bool open_af_packet(dpdk_port *dpdk, pks_port_info *info, GError **error)
{
    dpdk->sockets = pks_dpdk_sockets_new();
    bool is_open = open_with_large_slots(dpdk, info, error);
    pks_dpdk_sockets_find(dpdk->sockets);
    return is_open;
}

static void adopt_kernel_facts(const dpdk_port *dpdk, pks_port_info *info)
{
    info->link = dpdk->kernel_info.link;
    info->blind_spots = dpdk->kernel_info.blind_spots;
    info->counter_lag_ns = dpdk->kernel_info.counter_lag_ns;
    info->interface_index = dpdk->kernel_info.interface_index;
    info->holds_default_route = dpdk->kernel_info.holds_default_route;
}

/* A virtual driver drops or splits what does not fit its own buffers, whatever MTU it claims. */
static void limit_to_driver_slot(const dpdk_port *dpdk, pks_link *link)
{
    uint32_t overhead_bytes =
        is_driver(dpdk, "net_memif") ? PKS_ETH_HEADER_BYTES : AF_PACKET_SLOT_OVERHEAD_BYTES;
    uint32_t mtu = MAX(dpdk->request.driver_slot_bytes, overhead_bytes + 1) - overhead_bytes;
    if (!dpdk->request.shares_interface || mtu < link->mtu) {
        link->mtu = mtu;
        link->allows_tag = link->is_kernel = false;
    }
}

static bool dpdk_open(pks_port *port, const char *address, GError **error)
{
    dpdk_port *dpdk = port->state = g_new0(dpdk_port, 1);
    dpdk->words = g_strsplit(address, ",", 0);
    g_auto(pks_privilege_scope) privilege = pks_privilege_use(true);
    dpdk->pci_address = pks_pci_parse_address(dpdk->words[0]);
    if (!check_caller(dpdk, error) ||
        !(dpdk->pci_address ? describe_pci(dpdk, error) : describe_virtual(dpdk, error)) ||
        !(dpdk->module = pks_dpdk_module_load(error)))
        return false;
    const char *number = dpdk->port_arguments ? argument(dpdk, "port") : NULL;
    dpdk->request.name = dpdk->name =
        g_strconcat("dpdk:", dpdk->request.device, number ? ",port=" : NULL, number, NULL);
    dpdk->request.drop_privilege = pks_privilege_drop;

    port->takes_frames = !is_driver(dpdk, "net_af_packet") && !is_driver(dpdk, "net_pcap");
    pks_port_info *info = &port->info;
    if (!(is_driver(dpdk, "net_af_packet") ? open_af_packet(dpdk, info, error)
                                           : open_device(dpdk, "", info, error)))
        return false;
    if (dpdk->request.shares_interface)
        adopt_kernel_facts(dpdk, info);
    if (dpdk->request.driver_slot_bytes)
        limit_to_driver_slot(dpdk, &info->link);
    return true;
}

static bool dpdk_start(pks_port *port, const pks_port_needs *needs, GPtrArray *warnings, GError **error)
{
    dpdk_port *dpdk = port->state;
    bool is_shared_nic = dpdk->request.shares_interface && !dpdk->request.is_virtual;
    if (needs->rx_queues && is_shared_nic && port->info.holds_default_route)
        return pks_fail_input(
            error,
            "receiving on %s would take every frame from the kernel, and %s holds the default "
            "route; use raw:%s",
            dpdk->name, port->info.link.name, port->info.link.name);
    if (!(dpdk->trim = pks_rx_trim_new(needs, error)) ||
        (dpdk->request.shares_interface && !pks_netdev_start(&dpdk->netdev, error)))
        return false;
    port->info.has_bounced = !dpdk->request.is_virtual && !dpdk->request.shares_interface;
    dpdk->request.kernel_mtu = is_shared_nic ? dpdk->netdev.interface.mtu : 0;
    if (!dpdk->module->start(dpdk->nic, port, needs, warnings, error))
        return false;
    pks_rx_trim_wrap(dpdk->trim, port);
    return true;
}

static bool dpdk_check_link(pks_port *port, GError **error)
{
    dpdk_port *dpdk = port->state;
    if (dpdk->request.shares_interface)
        return pks_netdev_check_link(&dpdk->netdev, error);
    return dpdk->module->check_link(dpdk->nic, error);
}

/* The kernel has the port's own counters. Drivers on its interfaces count a frame as sent when they have
 * queued it, or even when the kernel has refused it. */
static void merge_kernel_counters(dpdk_port *dpdk, pks_port_counters *counters)
{
    pks_port_counters own = *counters;
    pks_netdev_read_counters(&dpdk->netdev, counters);
    counters->rx_dropped += own.rx_dropped;
    if (dpdk->request.is_virtual)
        return;
    counters->has_device_counters &= own.has_device_counters;
    counters->device_rx_frames = own.device_rx_frames;
    counters->device_rx_errors += own.device_rx_errors;
    counters->device_tx_errors += own.device_tx_errors;
    counters->rx_ring_fills = own.rx_ring_fills;
    if (!pks_netdev_wire_tx_frames(&dpdk->netdev, &counters->device_tx_frames))
        counters->device_tx_frames = own.device_tx_frames;
}

static void dpdk_read_counters(pks_port *port, pks_port_counters *counters)
{
    dpdk_port *dpdk = port->state;
    dpdk->module->read_counters(dpdk->nic, counters);
    if (dpdk->request.shares_interface)
        merge_kernel_counters(dpdk, counters);
    if (dpdk->sockets)
        counters->rx_dropped += pks_dpdk_sockets_dropped(dpdk->sockets);
    /* A port that only sends has a receive queue that nobody reads. */
    if (!port->rx_queue_count)
        counters->rx_dropped = 0;
}

static void dpdk_close(pks_port *port)
{
    dpdk_port *dpdk = port->state;
    if (!dpdk)
        return;
    if (dpdk->nic)
        dpdk->module->close(dpdk->nic);
    pks_rx_trim_free(dpdk->trim);
    g_clear_pointer(&dpdk->sockets, pks_dpdk_sockets_free);
    g_strfreev(dpdk->words);
    g_free(dpdk->pci_address);
    g_free(dpdk->port_arguments);
    g_free(dpdk->name);
    g_free(dpdk->devargs);
    g_free(dpdk->driver);
    g_clear_pointer(&port->state, g_free);
}

bool pks_dpdk_names_card(const char *port_name)
{
    if (g_ascii_strncasecmp(port_name, "dpdk:", strlen("dpdk:")) != 0)
        return false;
    const char *device = port_name + strlen("dpdk:");
    g_autofree char *typed = g_strndup(device, strcspn(device, ","));
    g_autofree char *address = pks_pci_parse_address(typed);
    return address != NULL;
}

const pks_backend pks_dpdk_backend = {
    .open = dpdk_open,
    .start = dpdk_start,
    .check_link = dpdk_check_link,
    .read_counters = dpdk_read_counters,
    .close = dpdk_close,
};
