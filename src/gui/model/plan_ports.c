#include "model/plan_ports.h"

const char *gui_plan_command(const pks_plan *plan)
{
    return pks_entries_get(plan->options, "command") ?: "send";
}

bool gui_plan_keeps_rates(const pks_plan *plan)
{
    return pks_plan_kind(plan) & (PKS_FOR_SEND | PKS_FOR_TEST);
}

bool gui_plan_has_streams_and_ports(const pks_plan *plan)
{
    return pks_plan_kind(plan) & PKS_FOR_ALL;
}

const char *gui_plan_tx_key(const pks_plan *plan)
{
    return pks_plan_kind(plan) == PKS_FOR_SEND ? "interface" : "tx";
}

static void move_options(const pks_plan *plan, GPtrArray *from, GPtrArray *to, bool are_taken)
{
    for (guint i = 0; i < from->len;) {
        const pks_entry *entry = from->pdata[i];
        const pks_option *option = pks_plan_option(plan, entry->key);
        if (option && ((option->commands & pks_plan_kind(plan)) != 0) == are_taken)
            g_ptr_array_add(to, g_ptr_array_steal_index(from, i));
        else
            i++;
    }
}

static void swap_arrays(GPtrArray **one, GPtrArray **other)
{
    GPtrArray *first = *one;
    *one = *other;
    *other = first;
}

void gui_plan_set_command(pks_plan *plan, pks_plan *shelf, const char *command)
{
    bool had_streams = gui_plan_has_streams_and_ports(plan);
    GPtrArray *holder = had_streams ? plan->options : shelf->options;
    g_autofree char *port = g_strdup(pks_entries_get(holder, gui_plan_tx_key(plan)));
    pks_entries_set(holder, gui_plan_tx_key(plan), NULL);
    pks_entries_set(plan->options, "command", command);
    move_options(plan, plan->options, shelf->options, false);
    move_options(plan, shelf->options, plan->options, true);
    bool has_streams = gui_plan_has_streams_and_ports(plan);
    pks_entries_set(has_streams ? plan->options : shelf->options, gui_plan_tx_key(plan), port);
    if (has_streams != had_streams) {
        swap_arrays(&plan->streams, &shelf->streams);
        swap_arrays(&plan->ports, &shelf->ports);
    }
}

GPtrArray *gui_plan_ports(const pks_plan *plan)
{
    const char *const short_forms[] = {pks_entries_get(plan->options, gui_plan_tx_key(plan)),
                                       pks_entries_get(plan->options, "rx")};
    GPtrArray *ports = g_ptr_array_new();
    for (guint i = 0; i < (plan->ports->len ?: G_N_ELEMENTS(short_forms)); i++) {
        const char *port = plan->ports->len ? ((pks_stream *)plan->ports->pdata[i])->source : short_forms[i];
        if (port && *port && !g_ptr_array_find_with_equal_func(ports, port, g_str_equal, NULL))
            g_ptr_array_add(ports, (char *)port);
    }
    return ports;
}

static const pks_stream *named_port(const pks_plan *plan, const pks_stream *stream, const char *key,
                                    const pks_stream *usual)
{
    const char *name = stream ? pks_entries_get(stream->settings, key) : NULL;
    int index = name ? pks_plan_find_port(plan, name) : -1;
    return index >= 0 ? plan->ports->pdata[index] : name ? NULL : usual;
}

static const pks_stream *sender_of(const pks_plan *plan, const pks_stream *stream)
{
    return named_port(plan, stream, "from", plan->ports->pdata[0]);
}

static const char *device_of(const pks_stream *port)
{
    return port && *port->source ? port->source : NULL;
}

const char *gui_stream_tx_port(const pks_plan *plan, const pks_stream *stream)
{
    return plan->ports->len ? device_of(sender_of(plan, stream))
                            : pks_entries_get(plan->options, gui_plan_tx_key(plan));
}

const char *gui_stream_rx_port(const pks_plan *plan, const pks_stream *stream)
{
    if (!plan->ports->len)
        return pks_entries_get(plan->options, "rx");
    const pks_stream *other =
        plan->ports->len == 2 ? plan->ports->pdata[sender_of(plan, stream) == plan->ports->pdata[0]] : NULL;
    return device_of(named_port(plan, stream, "to", other));
}

const char *gui_stream_gateway(const pks_plan *plan, const pks_stream *stream)
{
    const pks_stream *port = plan->ports->len ? sender_of(plan, stream) : NULL;
    return pks_entries_get(port ? port->settings : plan->options, "gateway");
}

bool gui_port_interface(const char *port, pks_interface *interface)
{
    if (port && (g_str_has_prefix(port, "raw:") || g_str_has_prefix(port, "xdp:")))
        port = strchr(port, ':') + 1;
    return port && !strchr(port, ':') && pks_interface_find(port, interface, NULL);
}

pks_link gui_port_link(const pks_plan *plan, const char *port)
{
    pks_link link = {.name = port ?: "the port"};
    pks_interface interface;
    if (gui_port_interface(port, &interface)) {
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

pks_link gui_stream_link(const pks_plan *plan, const pks_stream *stream)
{
    return gui_port_link(plan, gui_stream_tx_port(plan, stream));
}
