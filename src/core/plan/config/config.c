#include "plan/config/config_parts.h"
#include "plan/control_protocols.h"

/* The place of an option's word among its choices. */
static unsigned choice_of(const pks_plan *plan, const char *name)
{
    g_auto(GStrv) words = g_strsplit(pks_plan_option(plan, name)->value_hint, "|", -1);
    for (unsigned i = 0; words[i]; i++)
        if (g_ascii_strcasecmp(words[i], pks_plan_text(plan, name)) == 0)
            return i;
    return 0;
}

pks_percentile pks_percentile_of(const pks_plan *plan)
{
    return (pks_percentile)choice_of(plan, "percentile");
}

pks_send_options pks_send_options_of(const pks_plan *plan)
{
    const char *rate = pks_plan_text(plan, "rate");
    pks_send_options options = {
        .order = (pks_order)choice_of(plan, "order"),
        .seed = pks_plan_whole(plan, "seed"),
        .seed_skip = pks_plan_whole(plan, "seed-skip"),
        .count = pks_plan_whole(plan, "count"),
        .duration_ns = pks_plan_whole(plan, "duration"),
        .rate_tolerance = pks_plan_number(plan, "rate-tolerance"),
        .catch_up = pks_plan_number(plan, "catch-up"),
        .threads = (uint32_t)MIN(pks_plan_whole(plan, "threads"), PKS_MAX_THREADS),
        .is_test = pks_plan_kind(plan) & PKS_FOR_TESTS,
        .is_steerable = pks_plan_text(plan, "control") ||
                        (pks_plan_flag(plan, "stop-on-eof") && pks_plan_flag(plan, "json-lines")),
        .is_forced = pks_plan_flag(plan, "force"),
    };
    options.has_rate = rate && pks_parse_rate(rate, &options.rate, NULL);
    return options;
}

/* "5" would be read as seconds, which passes any link. */
static bool read_time_limit(const GPtrArray *entries, const char *key, uint64_t *time_ns, GError **error)
{
    const char *text = pks_entries_get(entries, key);
    double number;
    if (text && pks_parse_number(text, &number, NULL) && number > 0)
        return pks_fail_input(error, "%s: '%s' has no unit; write %sus or %sms", key, text, text, text);
    return !text || pks_parse_duration(text, time_ns, error);
}

static bool read_loss_limit(const GPtrArray *entries, const char *key, pks_loss_limit *limit, GError **error)
{
    const char *text = pks_entries_get(entries, key);
    return !text || pks_parse_loss_limit(text, limit, error);
}

bool pks_limits_read(const GPtrArray *entries, pks_limits *limits, GError **error)
{
    return read_loss_limit(entries, "max-loss", &limits->loss, error) &&
           read_loss_limit(entries, "max-duplicated", &limits->duplicated, error) &&
           read_loss_limit(entries, "max-reordered", &limits->reordered, error) &&
           read_time_limit(entries, "max-latency", &limits->latency_ns, error) &&
           read_time_limit(entries, "max-jitter", &limits->jitter_ns, error) &&
           read_time_limit(entries, "max-outage", &limits->outage_ns, error);
}

/* A protocol that is named wins over `all` in the other list. */
static bool read_control_limits(const pks_plan *plan, pks_method_options *method, GError **error)
{
    const unsigned all = (1U << PKS_CONTROL_PROTOCOLS) - 1;
    unsigned cross, stay;
    if (!pks_parse_control_protocols(pks_plan_text(plan, "must-cross"), &cross, error) ||
        !pks_parse_control_protocols(pks_plan_text(plan, "must-not-cross"), &stay, error))
        return false;
    method->must_cross = cross == all && stay != all ? cross & ~stay : cross;
    method->must_not_cross = stay == all && cross != all ? stay & ~cross : stay;
    method->parts |= cross | stay ? PKS_PART_CONTROL : 0;
    unsigned both = method->must_cross & method->must_not_cross;
    return !both || pks_fail_input(error, "%s is in both --must-cross and --must-not-cross; keep it in one",
                                   pks_control_protocols[__builtin_ctz(both)].name);
}

static bool read_method(pks_config *config, GError **error)
{
    const pks_plan *plan = config->plan;
    pks_method_options *method = &config->method;
    *method = (pks_method_options){
        .trial_ns = pks_plan_whole(plan, "trial"),
        .search_trial_ns = pks_plan_whole(plan, "search-trial"),
        .reset_trial_ns = pks_plan_whole(plan, "reset-trial"),
        .burst_limit_ns = pks_plan_whole(plan, "burst-limit"),
        .resolution = pks_plan_number(plan, "resolution"),
        .policing_margin = pks_plan_number(plan, "policing-margin"),
        .repeats = (uint32_t)pks_plan_whole(plan, "repeats"),
        .frame_sizes = pks_parse_frame_sizes(pks_plan_text(plan, "frames"), error),
        .has_own_sizes = pks_entries_get(plan->options, "frames"),
        .least_mtu = (uint32_t)pks_plan_whole(plan, "min-mtu"),
        .up_to_mtu = (uint32_t)pks_plan_whole(plan, "up-to"),
    };
    if (!method->frame_sizes)
        return false;
    if (pks_parse_test_parts(pks_plan_text(plan, "tests"),
                             config->command == PKS_FOR_Y1564 ? PKS_PARTS_Y1564 : PKS_PARTS_RFC2544,
                             &method->parts, error))
        return read_control_limits(plan, method, error);
    g_prefix_error(error, "--tests: ");
    return false;
}

static void clear_stream(void *stream)
{
    pks_stream_spec_free(((pks_stream_config *)stream)->spec);
}

static pks_config *read_config(const pks_plan *plan, unsigned command, GError **error)
{
    g_autoptr(pks_config) config = g_new(pks_config, 1);
    *config = (pks_config){
        .plan = plan,
        .command = command,
        .streams = g_array_new(false, false, sizeof(pks_stream_config)),
        .sending = pks_send_options_of(plan),
        .link_speed_bps = pks_plan_whole(plan, "link-speed"),
        .rx_threads =
            (uint32_t)MIN(pks_plan_whole(plan, command ? "rx-threads" : "threads"), PKS_MAX_THREADS + 1),
        .interval_ns = pks_plan_whole(plan, "interval"),
        .settle_ns = pks_plan_whole(plan, "settle"),
        .has_synced_clocks = pks_plan_flag(plan, "synced-clocks"),
        .limits = {.latency_ns = PKS_FOREVER,
                   .jitter_ns = PKS_FOREVER,
                   .availability = pks_plan_number(plan, "min-availability")},
        .percentile = pks_percentile_of(plan),
        .remote_program = pks_plan_text(plan, "remote-program"),
        .remote_sudo = pks_plan_flag(plan, "remote-sudo"),
    };
    config->pdv_percentile = pks_entries_get(plan->options, "percentile") ? config->percentile : PKS_P99_9;
    g_array_set_clear_func(config->streams, clear_stream);
    bool ok = pks_limits_read(plan->options, &config->limits, error) &&
              (!(command & (PKS_FOR_RFC2544 | PKS_FOR_Y1564 | PKS_FOR_MTU)) || read_method(config, error)) &&
              (!command || plan->streams->len ||
               pks_fail_input(error, "there is nothing to send; give a layer stack such as eth/ip/udp, or a "
                                     "capture file")) &&
              pks_config_read_ports(config, error) && (!command || pks_config_read_streams(config, error));
    return ok ? g_steal_pointer(&config) : NULL;
}

pks_config *pks_config_new(const pks_plan *plan, GError **error)
{
    return read_config(plan, pks_plan_kind(plan), error);
}

pks_config *pks_config_new_listening(const pks_plan *plan, GError **error)
{
    return read_config(plan, 0, error);
}

void pks_config_free(pks_config *config)
{
    if (!config)
        return;
    for (pks_port_config *port = config->ports; port < config->ports + config->port_count; port++) {
        g_free(port->name);
        g_free(port->given);
        g_free(port->host);
        g_clear_pointer(&port->addresses, g_array_unref);
        g_clear_pointer(&port->gateways, g_array_unref);
    }
    g_array_unref(config->streams);
    g_clear_pointer(&config->method.frame_sizes, g_array_unref);
    g_free(config);
}
