#include "model/plan_ports.h"

const char *gui_plan_command(const pks_plan *plan)
{
    return pks_entries_get(plan->options, "command") ?: "send";
}

const char *gui_plan_tx_key(const pks_plan *plan)
{
    return pks_plan_kind(plan) == PKS_FOR_SEND ? "interface" : "tx";
}

const char *gui_plan_tx_port(const pks_plan *plan)
{
    return pks_entries_get(plan->options, gui_plan_tx_key(plan));
}

void gui_plan_set_command(pks_plan *plan, const char *command)
{
    g_autofree char *port = g_strdup(gui_plan_tx_port(plan));
    pks_entries_set(plan->options, "command", command);
    for (guint i = plan->options->len; i-- > 0;) {
        const pks_entry *entry = plan->options->pdata[i];
        const pks_option *option = pks_plan_option(plan, entry->key);
        if (option && !g_str_equal(entry->key, "command") && !(option->commands & pks_plan_kind(plan)))
            g_ptr_array_remove_index(plan->options, i);
    }
    pks_entries_set(plan->options, gui_plan_tx_key(plan), port);
}

bool gui_port_interface(const char *port, pks_interface *interface)
{
    if (port && (g_str_has_prefix(port, "raw:") || g_str_has_prefix(port, "xdp:")))
        port = strchr(port, ':') + 1;
    return port && !strchr(port, ':') && pks_interface_find(port, interface, NULL);
}

pks_link gui_plan_link(const pks_plan *plan)
{
    pks_link link = {.name = gui_plan_tx_port(plan) ?: "the port"};
    pks_interface interface;
    if (gui_port_interface(gui_plan_tx_port(plan), &interface)) {
        link.speed_bps = interface.speed_bps;
        link.speed_is_nominal = interface.is_virtual;
        link.mtu = interface.mtu;
        link.is_kernel = true;
        link.allows_tag = link.has_mac = interface.is_ethernet;
        memcpy(link.mac, interface.mac, sizeof link.mac);
    }
    const char *speed = pks_entries_get(plan->options, "link-speed");
    uint64_t speed_bps;
    if (speed && pks_parse_bit_rate(speed, &speed_bps, NULL)) {
        link.speed_bps = speed_bps;
        link.speed_is_nominal = false;
    }
    return link;
}
