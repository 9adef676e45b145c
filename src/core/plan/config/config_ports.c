/* Which ports a plan has. */
#include "plan/config/config_parts.h"
#include "plan/remote_port.h"

/* A plan may come from anyone, and must not choose what runs on the other machine. */
bool pks_plan_check_remote_program(const pks_plan *plan, GError **error)
{
    const pks_entry *entry = pks_entries_find(plan->options, "remote-program");
    if (!entry || entry->line == 0 || g_str_equal(entry->value, "pktsmith") ||
        g_str_has_suffix(entry->value, "/pktsmith"))
        return true;
    return pks_fail_input(error,
                          "%s:%d: a plan's remote-program must be a file named pktsmith; to run '%s', give "
                          "it as --remote-program",
                          plan->path, entry->line, entry->value);
}

/* Takes `given` over. */
static bool add_port(pks_config *config, const char *name, char *given, const char *addresses,
                     const char *gateways, GError **error)
{
    pks_port_config *port = &config->ports[config->port_count++];
    *port = (pks_port_config){
        .name = g_strdup(name), .given = given, .device = given, .receives = config->command != PKS_FOR_SEND};
    if (config->command && pks_is_remote_port(given)) {
        g_autoptr(pks_remote_port) remote = pks_remote_port_parse(given, error);
        if (!remote || !pks_plan_check_remote_program(config->plan, error))
            return false;
        port->device += strlen(given) - strlen(remote->port);
    }
    port->host = g_strndup(given, port->device == given ? 0 : (gsize)(port->device - given - 1));
    if ((port->addresses = pks_addresses_parse(addresses, error)) &&
        (port->gateways = pks_addresses_parse(gateways, error)))
        return true;
    g_prefix_error(
        error, config->has_named_ports ? "port %s: " : "--%s: ", config->has_named_ports ? name : "gateway");
    return false;
}

static bool read_lone_port(pks_config *config, GError **error)
{
    const pks_plan *plan = config->plan;
    if (!pks_plan_text(plan, "interface"))
        return pks_refuse_no_port(error);
    bool ok = add_port(config, config->command ? "tx" : "rx", pks_plan_path(plan, "interface"),
                       pks_plan_text(plan, "rx-address"), pks_plan_text(plan, "gateway"), error);
    config->ports->rx_cpus = config->command ? NULL : pks_plan_text(plan, "cpus");
    return ok;
}

static bool check_way_back(const pks_config *config, GError **error)
{
    bool has_rx_gateway = pks_plan_text(config->plan, "rx-gateway");
    if (config->is_bidirectional && config->port_count == 1)
        return pks_fail_input(error,
                              "--bidirectional needs two ports, and frames that come back to %s have "
                              "gone both ways already; leave it out",
                              config->ports->given);
    if (config->is_bidirectional && config->ports->gateways->len && !has_rx_gateway)
        return pks_fail_input(error,
                              "the way back through a router needs its own next hop; add --rx-gateway, "
                              "and --tx-address for the router to deliver to");
    return config->is_bidirectional || !has_rx_gateway ||
           pks_fail_input(error, "--rx-gateway is for the way back; add --bidirectional, or leave it out");
}

static bool read_tx_and_rx(pks_config *config, GError **error)
{
    const pks_plan *plan = config->plan;
    const char *tx = pks_plan_text(plan, "tx"), *rx = pks_plan_text(plan, "rx"),
               *tx_address = pks_plan_text(plan, "tx-address"),
               *rx_address = pks_plan_text(plan, "rx-address");
    if (!tx || !rx)
        return pks_fail_input(error, "no %s port is named; add --%s PORT (pktsmith ports lists them)",
                              tx ? "receiving" : "sending", tx ? "rx" : "tx");
    bool is_loop = g_str_equal(tx, rx);
    config->is_bidirectional = pks_plan_flag(plan, "bidirectional");
    if (!add_port(config, "tx", g_strdup(tx), is_loop && !tx_address ? rx_address : tx_address,
                  pks_plan_text(plan, "gateway"), error) ||
        (!is_loop &&
         !add_port(config, "rx", g_strdup(rx), rx_address, pks_plan_text(plan, "rx-gateway"), error)))
        return false;
    config->ports->receives = is_loop || config->is_bidirectional || config->command == PKS_FOR_MTU;
    config->ports[config->port_count - 1].rx_cpus = pks_plan_text(plan, "rx-cpus");
    return check_way_back(config, error);
}

static bool read_named_ports(pks_config *config, GError **error)
{
    static const char *const short_forms[] = {"interface",     "tx",         "rx",
                                              "bidirectional", "gateway",    "rx-gateway",
                                              "tx-address",    "rx-address", "rx-cpus"};
    for (size_t i = 0; i < G_N_ELEMENTS(short_forms); i++)
        if (pks_entries_get(config->plan->options, short_forms[i]))
            return pks_fail_input(error,
                                  "--%s is for one or two ports with no names; with --port, use from=, to=, "
                                  "--pattern, --port-address and --port-gateway",
                                  short_forms[i]);
    for (guint i = 0; i < config->plan->ports->len; i++) {
        const pks_stream *port = config->plan->ports->pdata[i];
        if (!add_port(config, port->name, pks_plan_port_device(config->plan, port),
                      pks_entries_get(port->settings, "address"), pks_entries_get(port->settings, "gateway"),
                      error))
            return false;
        for (const pks_port_config *other = config->ports; other < config->ports + i; other++)
            if (g_str_equal(other->given, config->ports[i].given))
                return pks_fail_input(error, "ports %s and %s are both %s; give each port once", other->name,
                                      port->name, other->given);
    }
    return true;
}

bool pks_config_read_ports(pks_config *config, GError **error)
{
    config->has_named_ports = config->plan->ports->len;
    return config->has_named_ports   ? read_named_ports(config, error)
           : config->sending.is_test ? read_tx_and_rx(config, error)
                                     : read_lone_port(config, error);
}

/* No interface has a space in its name. */
bool pks_plan_make_up_ports(pks_plan *plan)
{
    bool is_lacking = false, is_test = pks_plan_kind(plan) != PKS_FOR_SEND;
    for (guint i = 0; i < plan->ports->len; i++) {
        pks_stream *port = plan->ports->pdata[i];
        if (*port->source)
            continue;
        g_free(port->source);
        port->source = g_strconcat("port ", port->name, NULL);
        is_lacking = true;
    }
    if (plan->ports->len)
        return is_lacking;
    const char *sender = is_test ? "tx" : "interface";
    is_lacking = !pks_entries_get(plan->options, sender);
    if (is_lacking)
        pks_entries_set(plan->options, sender, "the port");
    if (is_test && !pks_entries_get(plan->options, "rx"))
        pks_entries_set(plan->options, "rx", "the receiving port");
    return is_lacking;
}
