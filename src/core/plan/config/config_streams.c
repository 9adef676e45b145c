/* Which of a plan's streams go from where to where. */
#include "base/nearest.h"
#include "plan/config/config_parts.h"

static bool find_port(const pks_config *config, const pks_stream *stream, const char *name, uint32_t *index,
                      GError **error)
{
    int found = pks_plan_find_port(config->plan, name);
    *index = (uint32_t)MAX(found, 0);
    if (found >= 0)
        return true;
    pks_nearest nearest = {.typed = name};
    for (uint32_t i = 0; i < config->port_count; i++)
        pks_nearest_offer(&nearest, config->ports[i].name);
    if (nearest.best)
        return pks_fail_input(error, "stream %s: there is no port '%s'; did you mean %s?", stream->name, name,
                              nearest.best);
    return pks_fail_input(error, "stream %s: there is no port '%s'; name it with --port %s=PORT",
                          stream->name, name, name);
}

static bool read_destinations(const pks_config *config, const pks_stream *stream, uint32_t from,
                              pks_port_set *to, GError **error)
{
    const char *text = pks_entries_get(stream->settings, "to");
    *to = 0;
    if (!text && config->sending.is_test && config->port_count > 2)
        return pks_fail_input(error, "stream %s does not say where it must arrive; add to=NAME or to=none",
                              stream->name);
    if (!text && config->sending.is_test)
        *to = pks_port_set_of(config->port_count - 1 - from);
    if (!text || g_ascii_strcasecmp(text, "none") == 0)
        return true;
    g_auto(GStrv) names = g_strsplit(*text ? text : ",", ",", -1);
    for (char **name = names; *name; name++) {
        uint32_t index;
        if (!find_port(config, stream, g_strstrip(*name), &index, error))
            return false;
        *to |= pks_port_set_of(index);
    }
    return true;
}

/* In pairs the first port goes with the second, the third with the fourth. The "one" is the last of
 * many-to-one and the first of one-to-many, as the names read. */
static pks_port_set pattern_destinations(const char *pattern, uint32_t from, uint32_t ports)
{
    pks_port_set others = (pks_port_set)pks_bits_mask(ports) & ~pks_port_set_of(from);
    if (g_ascii_strcasecmp(pattern, "pairs") == 0)
        return pks_port_set_of(from ^ 1);
    if (g_ascii_strcasecmp(pattern, "many-to-one") == 0)
        return others & pks_port_set_of(ports - 1);
    return from == 0 || g_ascii_strcasecmp(pattern, "mesh") == 0 ? others : 0;
}

static pks_stream_spec *add_stream(pks_config *config, const pks_stream *written, pks_port_set to,
                                   GError **error)
{
    if (config->streams->len == PKS_MAX_STREAMS && !config->is_bidirectional) {
        pks_fail_input(error, "--pattern makes over %d streams; use fewer streams or ports", PKS_MAX_STREAMS);
        return NULL;
    }
    pks_stream_config stream = {.spec = pks_stream_spec_new(config->plan, written, error),
                                .written = written,
                                .to = to,
                                .limits = config->limits};
    if (!stream.spec)
        return NULL;
    g_array_append_val(config->streams, stream);
    return pks_config_fit_stream(config, pks_config_stream(config, config->streams->len - 1), error)
               ? stream.spec
               : NULL;
}

static bool add_copies(pks_config *config, const pks_stream *stream, uint32_t from, pks_port_set all,
                       GError **error)
{
    for (pks_port_set left = all; left; left &= left - 1) {
        pks_stream_spec *copy = add_stream(config, stream, left & -left, error);
        if (!copy)
            return false;
        g_free(copy->name);
        copy->name = g_strdup_printf("%s:%s>%s", stream->name, config->ports[from].name,
                                     config->ports[__builtin_ctzll(left)].name);
        if (copy->pace)
            copy->rate_divisor = (uint64_t)__builtin_popcountll(all);
    }
    return true;
}

/* The clients' half goes from from= to to=, and the servers' half the other way. */
static bool place_half(pks_config *config, const pks_stream *stream, uint32_t from, GError **error)
{
    const char *name = pks_entries_get(stream->settings, "from");
    uint32_t clients = 0;
    pks_port_set to = 0;
    if (config->command & (PKS_FOR_RFC2544 | PKS_FOR_Y1564))
        return pks_fail_input(error, "stream %s: split= is for pktsmith send and test; remove it",
                              stream->name);
    if (config->has_named_ports && ((name && !find_port(config, stream, name, &clients, error)) ||
                                    !read_destinations(config, stream, clients, &to, error)))
        return false;
    if (config->has_named_ports && config->port_count == 2 && !pks_entries_get(stream->settings, "to"))
        to = pks_port_set_of(1 - clients);
    if (__builtin_popcountll(to) != 1 || to == pks_port_set_of(clients) || (!name && config->port_count > 2))
        return pks_fail_input(error,
                              "stream %s: split= needs two named ports; give pktsmith send or test --port "
                              "a=PORT --port b=PORT, and from=a to=b",
                              stream->name);
    uint32_t servers = (uint32_t)__builtin_ctzll(to), far = from == clients ? servers : clients;
    if (!g_str_equal(config->ports[clients].host, config->ports[servers].host))
        return pks_fail_input(
            error, "stream %s: split= cannot keep two machines in step; use two ports of one", stream->name);
    if (config->sending.order == PKS_ORDER_RANDOM)
        return pks_fail_input(error, "stream %s: split= keeps the capture's order; leave out --order random",
                              stream->name);
    if (from != clients && from != servers)
        return true;
    pks_stream_spec *half = add_stream(config, stream, pks_port_set_of(far), error);
    if (!half)
        return false;
    half->side = from == clients ? PKS_CLIENTS : PKS_SERVERS;
    g_free(half->name);
    half->name = g_strdup_printf("%s:%s>%s", stream->name, config->ports[from].name, config->ports[far].name);
    return true;
}

static bool place_stream(pks_config *config, const pks_stream *stream, uint32_t from, GError **error)
{
    const char *pattern = pks_plan_text(config->plan, "pattern"),
               *name = pks_entries_get(stream->settings, "from");
    bool has_to = pks_entries_get(stream->settings, "to");
    if (pks_entries_get(stream->settings, "split"))
        return place_half(config, stream, from, error);
    if (!config->has_named_ports && (name || has_to))
        return pks_fail_input(
            error, "stream %s: from= and to= take named ports; give each as --port NAME=PORT", stream->name);
    if (!name && pattern && has_to)
        return pks_fail_input(
            error, "stream %s has to= and no from=; give both, or neither to leave it to --pattern",
            stream->name);
    if (!name && pattern)
        return add_copies(config, stream, from, pattern_destinations(pattern, from, config->port_count),
                          error);
    if (!name && config->port_count > (config->sending.is_test ? 2 : 1))
        return pks_fail_input(
            error, "stream %s does not say which port sends it; add from=NAME, or --pattern", stream->name);
    uint32_t sender = config->is_bidirectional ? from : 0;
    pks_port_set to;
    if (name && !find_port(config, stream, name, &sender, error))
        return false;
    return sender != from ||
           (read_destinations(config, stream, from, &to, error) && add_stream(config, stream, to, error));
}

static bool check_pattern(const pks_config *config, GError **error)
{
    const char *pattern = pks_plan_text(config->plan, "pattern");
    if (pattern && config->plan->ports->len < 2)
        return pks_fail_input(error,
                              "--pattern needs two named ports or more; give each as --port NAME=PORT");
    return !pattern || g_ascii_strcasecmp(pattern, "pairs") != 0 || config->port_count % 2 == 0 ||
           pks_fail_input(error, "--pattern pairs needs an even number of ports, and there are %u",
                          config->port_count);
}

static bool is_enabled(const pks_stream *stream)
{
    const char *text = pks_entries_get(stream->settings, "enabled");
    bool flag;
    return !text || !pks_parse_flag(text, &flag, NULL) || flag;
}

static bool check_stream_count(const pks_plan *plan, GError **error)
{
    if (plan->streams->len > PKS_MAX_STREAMS)
        return pks_fail_input(error,
                              "%u streams are over the limit of %d; vary a field in place of adding streams",
                              plan->streams->len, PKS_MAX_STREAMS);
    for (guint i = 0; i < plan->streams->len; i++)
        if (is_enabled(plan->streams->pdata[i]))
            return true;
    if (plan->streams->len)
        return pks_fail_input(error, "every stream is disabled, so there is nothing to send; enable one");
    return pks_fail_input(error,
                          "there is nothing to send; name a layer stack such as eth/ip/udp, or a capture");
}

GPtrArray *pks_plan_specs(const pks_plan *plan, GError **error)
{
    g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func((GDestroyNotify)pks_stream_spec_free);
    if (!check_stream_count(plan, error))
        return NULL;
    for (guint i = 0; i < plan->streams->len; i++) {
        g_autoptr(pks_stream_spec) spec = pks_stream_spec_new(plan, plan->streams->pdata[i], error);
        if (!spec)
            return NULL;
        if (spec->enabled)
            g_ptr_array_add(specs, g_steal_pointer(&spec));
    }
    return g_steal_pointer(&specs);
}

static bool check_disabled(const pks_plan *plan, const pks_stream *stream, GError **error)
{
    g_autoptr(pks_stream_spec) spec = pks_stream_spec_new(plan, stream, error);
    return spec;
}

static bool check_clocks(const pks_config *config, const pks_port_config *from, GError **error)
{
    for (uint32_t i = 0; i < from->stream_count && !config->has_synced_clocks; i++) {
        const pks_stream_config *stream = pks_config_stream(config, from->first_stream + i);
        for (pks_port_set to = stream->to; to && stream->limits.latency_ns != PKS_FOREVER; to &= to - 1)
            if (!g_str_equal(from->host, config->ports[__builtin_ctzll(to)].host))
                return pks_fail_input(
                    error,
                    "stream %s: max-latency cannot be judged with the clocks of two machines; add "
                    "--synced-clocks if they are synchronised, or use --max-jitter",
                    stream->spec->name);
    }
    return true;
}

bool pks_config_read_streams(pks_config *config, GError **error)
{
    const pks_plan *plan = config->plan;
    if (!check_stream_count(plan, error) || !check_pattern(config, error))
        return false;
    for (uint32_t from = 0; from < config->port_count; from++) {
        pks_port_config *port = &config->ports[from];
        port->first_stream = config->streams->len;
        for (guint i = 0; i < plan->streams->len; i++) {
            const pks_stream *stream = plan->streams->pdata[i];
            if (!(is_enabled(stream) ? place_stream(config, stream, from, error)
                                     : from || check_disabled(plan, stream, error)))
                return false;
        }
        port->stream_count = config->streams->len - port->first_stream;
        port->tx_cpus = port->stream_count && !port->first_stream ? pks_plan_text(plan, "cpus") : NULL;
        if (!check_clocks(config, port, error))
            return false;
    }
    return true;
}
