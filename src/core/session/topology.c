#include "session/topology.h"

#include "base/nearest.h"
#include "engine/neighbour.h"
#include "plan/options.h"

static pks_end *add_end(pks_session *session, pks_end end)
{
    end.index = session->end_count++;
    session->ends[end.index] = end;
    return &session->ends[end.index];
}

static bool check_short_form(const pks_plan *plan, GError **error)
{
    const char *tx = pks_plan_text(plan, "tx"), *rx = pks_plan_text(plan, "rx");
    bool both_ways = pks_plan_flag(plan, "bidirectional");
    if (!tx || !rx)
        return pks_fail_input(error, "no %s port is named; add --%s PORT (pktsmith ports lists them)",
                              tx ? "receiving" : "sending", tx ? "rx" : "tx");
    g_autoptr(GArray) gateways = pks_plan_gateways(plan, error);
    if (!gateways)
        return false;
    if (both_ways && g_str_equal(tx, rx))
        return pks_fail_input(error,
                              "--bidirectional needs two ports, and frames that come back to %s have "
                              "gone both ways already; leave it out",
                              tx);
    if (both_ways && gateways->len && !pks_plan_text(plan, "rx-gateway"))
        return pks_fail_input(error,
                              "the way back through a router needs its own next hop; add --rx-gateway, "
                              "and --tx-address for the router to deliver to");
    if (!both_ways && pks_plan_text(plan, "rx-gateway"))
        return pks_fail_input(error,
                              "--rx-gateway is for the way back; add --bidirectional, or leave it out");
    return true;
}

static bool read_short_form(pks_session *session, pks_plan *streams, GError **error)
{
    const pks_plan *plan = session->plan;
    bool both_ways = !session->only_sends && pks_plan_flag(plan, "bidirectional");
    if (!session->only_sends && !check_short_form(plan, error))
        return false;
    pks_end *tx =
        add_end(session, (pks_end){.name = "tx",
                                   .given = pks_plan_text(plan, session->only_sends ? "interface" : "tx"),
                                   .addresses = pks_entries_get(plan->options, "tx-address"),
                                   .gateway = pks_plan_text(plan, "gateway"),
                                   .receives = both_ways});
    pks_end *rx = session->only_sends || g_str_equal(tx->given, pks_plan_text(plan, "rx"))
                      ? tx
                      : add_end(session, (pks_end){.name = "rx",
                                                   .given = pks_plan_text(plan, "rx"),
                                                   .gateway = pks_plan_text(plan, "rx-gateway")});
    rx->receives = !session->only_sends;
    rx->addresses = rx->addresses ? rx->addresses : pks_entries_get(plan->options, "rx-address");
    rx->rx_cpus = pks_entries_get(plan->options, "rx-cpus");

    session->written_directions = 1;
    session->direction_count = both_ways ? 2 : 1;
    for (uint32_t i = 0; i < session->direction_count; i++) {
        pks_direction *direction = &session->directions[i];
        *direction =
            (pks_direction){i ? "reverse" : "forward", i ? rx : tx, i ? NULL : pks_plan_copy(streams),
                            g_new(pks_port_set, streams->streams->len), 0};
        for (guint k = 0; k < streams->streams->len; k++)
            direction->to[k] = session->only_sends ? 0 : pks_port_set_of(i ? tx : rx);
    }
    return true;
}

static bool read_named_ports(pks_session *session, GPtrArray *devices, GError **error)
{
    static const char *const short_forms[] = {"interface",     "tx",         "rx",
                                              "bidirectional", "gateway",    "rx-gateway",
                                              "tx-address",    "rx-address", "rx-cpus"};
    for (size_t i = 0; i < G_N_ELEMENTS(short_forms); i++)
        if (pks_entries_get(session->plan->options, short_forms[i]))
            return pks_fail_input(error,
                                  "--%s is for one or two ports with no names; with --port, use from=, to=, "
                                  "--pattern, --port-address and --port-gateway",
                                  short_forms[i]);
    for (guint i = 0; i < session->plan->ports->len; i++) {
        const pks_stream *port = session->plan->ports->pdata[i];
        g_ptr_array_add(devices, pks_plan_port_device(session->plan, port));
        pks_end *end = add_end(session, (pks_end){.name = port->name,
                                                  .given = devices->pdata[i],
                                                  .addresses = pks_entries_get(port->settings, "address"),
                                                  .gateway = pks_entries_get(port->settings, "gateway"),
                                                  .receives = !session->only_sends});
        if ((end->addresses && !pks_addresses_check(end->addresses, error)) ||
            (end->gateway && !pks_addresses_check(end->gateway, error))) {
            g_prefix_error(error, "port %s: ", end->name);
            return false;
        }
    }
    return true;
}

static bool find_port(const pks_session *session, const pks_stream *stream, const char *name, uint32_t *index,
                      GError **error)
{
    int found = pks_plan_find_port(session->plan, name);
    *index = (uint32_t)MAX(found, 0);
    if (found >= 0)
        return true;
    pks_nearest nearest = {.typed = name};
    for (uint32_t i = 0; i < session->end_count; i++)
        pks_nearest_offer(&nearest, session->ends[i].name);
    if (nearest.best)
        return pks_fail_input(error, "stream %s: there is no port '%s'; did you mean %s?", stream->name, name,
                              nearest.best);
    return pks_fail_input(error, "stream %s: there is no port '%s'; name it with --port %s=PORT",
                          stream->name, name, name);
}

static bool read_destinations(const pks_session *session, const pks_stream *stream, uint32_t from,
                              pks_port_set *to, GError **error)
{
    const char *text = pks_entries_get(stream->settings, "to");
    *to = 0;
    if (!text && !session->only_sends && session->end_count > 2)
        return pks_fail_input(error, "stream %s does not say where it must arrive; add to=NAME or to=none",
                              stream->name);
    if (!text)
        *to = session->only_sends ? 0 : UINT64_C(1) << (session->end_count - 1 - from);
    if (!text || g_ascii_strcasecmp(text, "none") == 0)
        return true;
    g_auto(GStrv) names = g_strsplit(*text ? text : ",", ",", -1);
    for (char **name = names; *name; name++) {
        uint32_t index;
        if (!find_port(session, stream, g_strstrip(*name), &index, error))
            return false;
        *to |= UINT64_C(1) << index;
    }
    return true;
}

/* In pairs the first port goes with the second, the third with the fourth. The "one" is the last of
 * many-to-one and the first of one-to-many, as the names read. */
static pks_port_set pattern_destinations(const char *pattern, uint32_t from, uint32_t ports)
{
    pks_port_set others = (pks_port_set)pks_bits_mask(ports) & ~(UINT64_C(1) << from);
    if (g_ascii_strcasecmp(pattern, "pairs") == 0)
        return UINT64_C(1) << (from ^ 1);
    if (g_ascii_strcasecmp(pattern, "many-to-one") == 0)
        return others & UINT64_C(1) << (ports - 1);
    return from == 0 || g_ascii_strcasecmp(pattern, "mesh") == 0 ? others : 0;
}

typedef struct {
    pks_plan *plan;
    GArray *to; /* pks_port_set */
} sent_from;

static pks_stream *add_stream(sent_from *own, const pks_stream *stream, pks_port_set to)
{
    g_ptr_array_add(own->plan->streams, pks_stream_copy(stream));
    g_array_append_val(own->to, to);
    return own->plan->streams->pdata[own->plan->streams->len - 1];
}

static void add_copies(const pks_session *session, sent_from *own, const pks_stream *stream, uint32_t from,
                       pks_port_set all)
{
    g_autofree char *copies = g_strdup_printf("%d", __builtin_popcountll(all));
    for (pks_port_set left = all; left; left &= left - 1) {
        pks_stream *copy = add_stream(own, stream, left & -left);
        g_free(copy->name);
        copy->name = g_strdup_printf("%s:%s>%s", stream->name, session->ends[from].name,
                                     session->ends[__builtin_ctzll(left)].name);
        if (pks_stream_pace_key(stream))
            pks_entries_set(copy->settings, "divide", copies);
    }
}

static bool place_stream(const pks_session *session, const pks_stream *stream, uint32_t from, sent_from *own,
                         GError **error)
{
    const char *pattern = pks_plan_text(session->plan, "pattern"),
               *name = pks_entries_get(stream->settings, "from");
    uint32_t index = 0;
    pks_port_set to;
    if (!name && pattern && pks_entries_get(stream->settings, "to"))
        return pks_fail_input(
            error, "stream %s has to= and no from=; give both, or neither to leave it to --pattern",
            stream->name);
    if (!name && pattern) {
        add_copies(session, own, stream, from, pattern_destinations(pattern, from, session->end_count));
        return true;
    }
    if (!name && session->end_count > (session->only_sends ? 1 : 2))
        return pks_fail_input(
            error, "stream %s does not say which port sends it; add from=NAME, or --pattern", stream->name);
    if (name && !find_port(session, stream, name, &index, error))
        return false;
    if (index != from)
        return true;
    if (!read_destinations(session, stream, from, &to, error))
        return false;
    add_stream(own, stream, to);
    return true;
}

static bool check_pattern(const pks_session *session, GError **error)
{
    const char *pattern = pks_plan_text(session->plan, "pattern");
    if (pattern && session->end_count < 2)
        return pks_fail_input(error,
                              "--pattern needs two named ports or more; give each as --port NAME=PORT");
    return !pattern || g_ascii_strcasecmp(pattern, "pairs") != 0 || session->end_count % 2 == 0 ||
           pks_fail_input(error, "--pattern pairs needs an even number of ports, and there are %u",
                          session->end_count);
}

static bool read_named_directions(pks_session *session, pks_plan *streams, GError **error)
{
    g_autoptr(GPtrArray) written = g_steal_pointer(&streams->streams);
    streams->streams = g_ptr_array_new();
    uint32_t total = 0;
    for (uint32_t from = 0; from < session->end_count; from++) {
        g_autoptr(pks_plan) plan = pks_plan_copy(streams);
        g_autoptr(GArray) to = g_array_new(false, false, sizeof(pks_port_set));
        for (guint i = 0; i < written->len && total + to->len <= PKS_MAX_STREAMS; i++)
            if (!place_stream(session, written->pdata[i], from, &(sent_from){plan, to}, error))
                return false;
        uint32_t count = to->len;
        if (total + count > PKS_MAX_STREAMS)
            return pks_fail_input(error, "--pattern makes over %d streams; use fewer streams or ports",
                                  PKS_MAX_STREAMS);
        if (count == 0)
            continue;
        pks_entries_set(plan->options, "gateway", session->ends[from].gateway);
        if (total)
            pks_entries_set(plan->options, "cpus", NULL);
        session->directions[session->direction_count++] =
            (pks_direction){session->ends[from].name, &session->ends[from], g_steal_pointer(&plan),
                            g_array_steal(to, NULL), total};
        total += count;
    }
    session->written_directions = session->direction_count;
    return true;
}

bool pks_plan_check_needs_no_names(const pks_plan *plan, GError **error)
{
    for (guint i = 0; i < plan->streams->len; i++) {
        const pks_stream *stream = plan->streams->pdata[i];
        if (pks_entries_get(stream->settings, "from") || pks_entries_get(stream->settings, "to"))
            return pks_fail_input(error,
                                  "stream %s: from= and to= take named ports; give each as --port NAME=PORT",
                                  stream->name);
    }
    return !pks_entries_get(plan->options, "pattern") ||
           pks_fail_input(error, "--pattern needs two named ports or more; give each as --port NAME=PORT");
}

bool pks_topology_read(pks_session *session, GError **error)
{
    g_autoptr(pks_plan) streams = pks_sending_plan_new(session->plan, error);
    if (!streams)
        return false;
    if (!session->has_named_ports)
        return pks_plan_check_needs_no_names(session->plan, error) &&
               read_short_form(session, streams, error);
    return read_named_ports(session, session->devices, error) && check_pattern(session, error) &&
           read_named_directions(session, streams, error);
}
