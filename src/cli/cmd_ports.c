#include "cli.h"
#include "host/interface.h"
#include "host/pci.h"
#include "port/dpdk/dpdk.h"
#include "report/json.h"

static const pks_option OPTIONS[] = {
    {"json", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "JSON", "print the list as JSON", NULL},
    {0},
};

static json_t *text_or_null(const char *text)
{
    return pks_json_text(text[0] ? text : NULL);
}

static json_t *node_json(int numa_node)
{
    return numa_node < 0 ? json_null() : json_integer(numa_node);
}

static const char *state_of(const pks_interface *interface)
{
    if (!interface->is_up)
        return "down";
    return interface->has_carrier ? "up" : "no-carrier";
}

static bool add_interface(json_t *ports, const pks_interface *interface, GError **error)
{
    bool holds_default_route;
    g_autoptr(GPtrArray) addresses = pks_interface_addresses(interface, error);
    if (!addresses || !pks_interface_holds_default_route(interface, &holds_default_route, error))
        return false;
    json_array_append_new(
        ports,
        json_pack("{s:o,s:s,s:s,s:o,s:o,s:o,s:s,s:o,s:o,s:o,s:o,s:b}", "name", pks_json_text(interface->name),
                  "kind", "kernel", "state", state_of(interface), "speed_bps",
                  interface->speed_bps ? pks_json_count(interface->speed_bps) : json_null(), "mtu",
                  pks_json_count(interface->mtu), "driver", text_or_null(interface->driver), "mac",
                  pks_format_mac(interface->mac).text, "bus", text_or_null(interface->bus), "numa_node",
                  node_json(interface->numa_node), "queues", pks_json_count(interface->tx_queues),
                  "addresses", pks_json_texts(addresses), "default_route", holds_default_route));
    return true;
}

/* Only DPDK could tell the rest, and starting it would reset the device. */
static void add_dpdk_device(json_t *ports, const pks_pci_device *device, const char *arguments)
{
    json_array_append_new(ports,
                          json_pack("{s:s++,s:s,s:s,s:n,s:n,s:o,s:n,s:s,s:o,s:n,s:[],s:b}", "name",
                                    "dpdk:", device->address, arguments, "kind", "dpdk", "state", "unknown",
                                    "speed_bps", "mtu", "driver", text_or_null(device->driver), "mac", "bus",
                                    device->address, "numa_node", node_json(device->numa_node), "queues",
                                    "addresses", "default_route", false));
}

static void add_dpdk_ports(json_t *ports, const pks_pci_device *device)
{
    add_dpdk_device(ports, device, "");
    if (device->ports[0][0] && device->ports[1][0])
        add_dpdk_device(ports, device, ",port=1");
}

static json_t *list_ports(GError **error)
{
    g_autoptr(GArray) interfaces = pks_interface_list(error);
    if (!interfaces)
        return NULL;
    json_auto_t *ports = json_array();
    for (guint i = 0; i < interfaces->len; i++) {
        const pks_interface *interface = &g_array_index(interfaces, pks_interface, i);
        if ((interface->is_ethernet || interface->is_loopback) && !add_interface(ports, interface, error))
            return NULL;
    }
    g_autoptr(GArray) devices = pks_pci_list_dpdk_cards(NULL);
    for (guint i = 0; i < devices->len; i++)
        add_dpdk_ports(ports, &g_array_index(devices, pks_pci_device, i));
    return json_incref(ports);
}

static const char *cell(const json_t *port, const char *key)
{
    const char *text = pks_json_get_text(port, key);
    return text[0] ? text : "-";
}

static const char *note_on(const json_t *port)
{
    if (json_is_true(json_object_get(port, "default_route")))
        return "  holds the default route";
    if (g_str_equal(cell(port, "kind"), "dpdk") && !pks_dpdk_is_available())
        return "  needs pktsmith's DPDK module";
    return "";
}

static void print_ports(const json_t *ports)
{
    static const char row[] = "%-*s  %-10s  %10s  %5s  %-10s  %s%s\n";
    int width = (int)strlen("dpdk:0000:03:00.0");
    for (size_t i = 0; i < json_array_size(ports); i++)
        width = MAX(width, (int)strlen(cell(json_array_get(ports, i), "name")));
    cli_say(row, width, "PORT", "STATE", "SPEED", "MTU", "DRIVER", "MAC", "");
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i);
        double speed_bps = pks_json_get_number(port, "speed_bps"), mtu = pks_json_get_number(port, "mtu");
        g_autofree char *speed_text = g_strdup_printf("%g Gbit/s", speed_bps / 1e9);
        g_autofree char *mtu_text = g_strdup_printf("%.0f", mtu);
        cli_say(row, width, cell(port, "name"), cell(port, "state"), speed_bps > 0 ? speed_text : "-",
                mtu > 0 ? mtu_text : "-", cell(port, "driver"), cell(port, "mac"), note_on(port));
    }
}

static cli_exit run(const pks_plan *plan, const char *const *words)
{
    g_autoptr(GError) error = NULL;
    if (*words)
        pks_fail_input(&error, "ports takes no \"%s\"; for one port in depth, use pktsmith doctor -i PORT",
                       *words);
    json_t *ports = error ? NULL : list_ports(&error);
    if (!ports)
        return cli_fail(error);
    json_auto_t *report = json_pack("{s:i,s:o}", "version", PKS_REPORT_VERSION, "ports", ports);
    if (!pks_plan_flag(plan, "json"))
        print_ports(ports);
    cli_emit_report(report);
    return CLI_EXIT_OK;
}

const cli_command cli_command_ports = {
    .name = "ports",
    .arguments = "",
    .summary = "list the ports, with their state, speed and MTU",
    .description = "Lists the kernel's Ethernet interfaces, and the devices that are bound for DPDK.",
    .options = OPTIONS,
    .run = run,
};
