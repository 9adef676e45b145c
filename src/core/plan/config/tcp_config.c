#include "plan/config/tcp_config.h"

#include "base/clock.h"
#include "plan/config/config_parts.h"

enum {
    IPERF3_PORT = 5201,
    OWN_PORT = 6349,
    LEAST_WINDOW_BYTES = 4096,
    MAX_WINDOW_STEPS = 16,
};

static bool read_far(const pks_plan *plan, pks_tcp_config *config, GError **error)
{
    const char *far = pks_plan_text(plan, "far");
    if (!far == !pks_plan_flag(plan, "iperf3") && (far || !pks_plan_is_draft(plan)))
        return pks_fail_input(error,
                              far ? "--far and --iperf3 both name the far end; keep one"
                                  : "nothing would answer there; add --far ssh://HOST to start pktsmith, or "
                                    "--iperf3 for a server that is running");
    if (!far)
        return true;
    g_autofree char *as_port = g_strconcat(far, g_str_has_suffix(far, "/") ? "" : "/", "tcp", NULL);
    config->far = pks_remote_port_parse(as_port, NULL);
    if (!config->far || !g_str_equal(config->far->port, "tcp"))
        return pks_fail_input(error, "--far: '%s' is not a host; write ssh://[user@]host[:port]", far);
    return pks_plan_check_remote_program(plan, error);
}

typedef struct {
    const char *name;
    bool (*parse)(const char *text, uint64_t *value, GError **error);
    uint64_t least, most;
    const char *example;
} list_option;

static bool read_list(const pks_plan *plan, list_option option, uint32_t *values, uint32_t *count,
                      GError **error)
{
    const char *text = pks_plan_text(plan, option.name);
    g_auto(GStrv) words = g_strsplit(text ?: "", ",", -1);
    *count = MAX(g_strv_length(words), 1);
    for (uint32_t i = 0; words[i]; i++) {
        uint64_t value;
        if (i == PKS_MAX_TCP_CHOICES || !option.parse(g_strstrip(words[i]), &value, NULL) ||
            value < option.least || value > option.most)
            return pks_fail_input(error,
                                  "--%s: '%s' will not do; give up to %d values from %s to %s, such as %s",
                                  option.name, text, PKS_MAX_TCP_CHOICES, pks_format_count(option.least).text,
                                  pks_format_count(option.most).text, option.example);
        values[i] = (uint32_t)value;
    }
    return true;
}

static bool read_directions(const pks_plan *plan, unsigned *directions, GError **error)
{
    static const char *const names[] = {"forward", "reverse", "both"};
    g_auto(GStrv) words = g_strsplit(pks_plan_text(plan, "directions"), ",", -1);
    for (char **word = words; *word; word++) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(names) && g_ascii_strcasecmp(g_strstrip(*word), names[i]) != 0)
            i++;
        if (i == G_N_ELEMENTS(names))
            return pks_fail_input(error, "--directions: '%s' is not one; use forward, reverse or both",
                                  *word);
        *directions |= 1U << i;
    }
    return true;
}

bool pks_tcp_config_read(const pks_plan *plan, pks_tcp_config *config, GError **error)
{
    *config = (pks_tcp_config){
        .remote_program = pks_plan_text(plan, "remote-program"),
        .congestion = pks_plan_text(plan, "congestion"),
        .link_speed_bps = pks_plan_whole(plan, "link-speed"),
        .duration_ns = pks_plan_whole(plan, "duration"),
        .warm_up_ns = pks_plan_text(plan, "warm-up") ? pks_plan_whole(plan, "warm-up") : PKS_FOREVER,
        .window_steps = (uint32_t)pks_plan_whole(plan, "window-steps"),
        .max_ratio = pks_plan_number(plan, "max-transfer-time-ratio"),
    };
    if (config->max_ratio < 1)
        return pks_fail_input(
            error, "--max-transfer-time-ratio: no link does better than 1; give more, such as 1.1");
    if (config->congestion && !g_regex_match_simple("^\\w{1,15}$", config->congestion, G_REGEX_RAW, 0))
        return pks_fail_input(error, "--congestion: '%s' is not an algorithm's name; give one such as cubic",
                              config->congestion);
    uint64_t day_ns = 86400 * PKS_NS_PER_S;
    return pks_socket_config_read(plan, pks_plan_flag(plan, "iperf3") ? IPERF3_PORT : OWN_PORT,
                                  &config->socket, error) &&
           read_far(plan, config, error) && read_directions(plan, &config->directions, error) &&
           pks_plan_check_range(plan, "duration", 100 * PKS_NS_PER_MS, day_ns, "100ms to 24h", error) &&
           pks_plan_check_range(plan, "warm-up", 0, day_ns, "up to 24h", error) &&
           pks_plan_check_range(plan, "link-speed", 100000, UINT64_C(10000000000000), "100k to 10000G",
                                error) &&
           pks_plan_check_range(plan, "window-steps", 0, MAX_WINDOW_STEPS, "0 to 16", error) &&
           read_list(plan, (list_option){"connections", pks_parse_count, 1, PKS_MAX_CONNECTIONS, "1,4"},
                     config->connections, &config->connection_count, error) &&
           read_list(plan,
                     (list_option){"window", pks_parse_bytes, LEAST_WINDOW_BYTES, PKS_MAX_WINDOW_BYTES,
                                   "256kB,4MB"},
                     config->windows, &config->window_count, error);
}

void pks_tcp_config_clear(pks_tcp_config *config)
{
    pks_remote_port_free(config->far);
}
