#include <math.h>

#include "base/clock.h"
#include "report/sockets/tcp.h"

static json_t *figure(double value)
{
    return isfinite(value) ? pks_json_rate(value) : json_null();
}

static json_t *whole(double value)
{
    return figure(round(value));
}

static json_t *known(uint64_t value)
{
    return value ? pks_json_count(value) : json_null();
}

static json_t *rates_json(const pks_tcp_transfer *t)
{
    return json_pack("{s:s, s:b, s:i, s:o, s:o, s:o, s:o, s:o}", "direction",
                     t->is_reverse ? "reverse" : "forward", "both_ways", t->is_both_ways, "connections",
                     (int)t->connections, "bps", whole(t->bps), "bytes", whole(t->delivered_bytes),
                     "sent_bytes", whole(t->sent_bytes), "resent_bytes", whole(t->resent_bytes), "rtt_ns",
                     whole(isnan(t->sent_bytes) ? NAN : t->rtt_ns));
}

static json_t *transfer_json(const pks_tcp_transfer *t)
{
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"window_bytes", whole(t->window_bytes)},
        {"ideal_bps", whole(t->ideal_bps)},
        {"achievable_bps", whole(t->achievable_bps)},
        {"transfer_time_ratio", figure(t->transfer_time_ratio)},
        {"efficiency_percent", figure(t->efficiency_percent)},
        {"buffer_delay_percent", figure(t->buffer_delay_percent)},
        {"limited_by", json_string(pks_tcp_limit_name(t->limited_by))},
        {"verdict", t->is_judged ? json_string(pks_verdict_name(t->verdict)) : json_null()},
        {"complete", json_boolean(t->is_whole)},
        {"duration_s", figure(t->duration_ns / PKS_NS_PER_S)},
        {"mss", whole(t->mss)},
        {"asked_window_bytes", known(t->asked_window_bytes)},
        {"send_buffer_bytes", whole(t->send_buffer_bytes)},
        {"receive_window_bytes", whole(t->receive_window_bytes)},
        {"send_buffer_limited_percent", figure(100 * t->buffer_limited_share)},
        {"receive_window_limited_percent", figure(100 * t->window_limited_share)},
        {"near_cpu_percent", figure(100 * t->near_cpu_share)},
        {"far_cpu_percent", figure(100 * t->far_cpu_share)},
        {"resent_segments", whole(t->resent_segments)},
        {"longest_stall_ns", whole(t->longest_stall_ns)},
    };
    g_autofree char *name = pks_tcp_transfer_name(t);
    json_t *row = json_pack("{s:s}", "name", name);
    json_object_update_new(row, rates_json(t));
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        json_object_set_new(row, members[i].key, members[i].value);
    return row;
}

static json_t *transfers_json(const GArray *transfers)
{
    json_t *rows = json_array();
    for (guint i = 0; i < transfers->len; i++)
        json_array_append_new(rows, transfer_json(&g_array_index(transfers, pks_tcp_transfer, i)));
    return rows;
}

static json_t *lines_json(const GPtrArray *lines)
{
    return lines ? pks_json_texts(lines) : json_array();
}

json_t *pks_rfc6349_json(const pks_rfc6349 *result)
{
    const pks_tcp_config *config = result->config;
    const pks_tcp_path *path = &result->path;
    json_t *report =
        pks_socket_report_new(&config->socket, &result->from, &result->procedure, result->started_utc_ns);
    json_object_update_new(
        json_object_get(report, "setup"),
        json_pack("{s:s, s:o, s:o, s:o, s:o, s:f}", "far_end", config->far ? "pktsmith" : "iperf3",
                  "near_congestion", pks_json_text(result->near_congestion), "far_congestion",
                  pks_json_text(result->far_congestion), "transfer_ns", pks_json_count(config->duration_ns),
                  "warm_up_ns", pks_json_count(result->warm_up_ns), "max_transfer_time_ratio",
                  config->max_ratio));
    json_object_update_new(
        report,
        json_pack("{s:o, s:b, s:o, s:o, s:o, s:o, s:o, s:{s:o, s:o}}", "path_mtu", known(path->mtu),
                  "black_hole", path->mss_clamp != 0, "rtt_ns", known(path->rtt_ns), "link_speed_bps",
                  known(path->link_bps), "bdp_bytes",
                  path->link_bps ? pks_json_count(pks_tcp_bdp_bytes(path)) : json_null(), "tcp",
                  transfers_json(result->transfers), "window_steps", transfers_json(result->steps), "advice",
                  "near", lines_json(result->near_advice), "far", lines_json(result->far_advice)));
    return report;
}

json_t *pks_tcp_interval_json(const pks_sample *sample, const pks_tcp_transfer *rates, size_t count)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(rows, rates_json(&rates[i]));
    return json_pack("{s:o, s:o, s:o, s:s, s:o, s:o}", "elapsed_s", pks_json_seconds(sample->time_ns),
                     "interval_s", pks_json_seconds(sample->interval_ns), "time", pks_json_utc(pks_utc_ns()),
                     "phase", sample->phase, "progress", pks_json_rate(sample->progress), "tcp", rows);
}

char *pks_tcp_interval_text(const pks_sample *sample, const pks_tcp_transfer *rates, size_t count)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%9s  %s", pks_format_duration((double)sample->time_ns).text, sample->phase);
    for (const pks_tcp_transfer *t = rates; t < rates + count; t++) {
        g_string_append_printf(text, "  %s", pks_format_bps(t->bps).text);
        if (count == 1 && t->sent_bytes > 0)
            g_string_append_printf(text, "  rtt %s  resent %.2g%%", pks_format_duration(t->rtt_ns).text,
                                   100 * t->loss_share);
    }
    return g_string_free(text, false);
}
