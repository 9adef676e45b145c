#include "report/acceptance/acceptance_json.h"

#include "base/clock.h"
#include "config.h"
#include "measure/flows.h"
#include "plan/options.h"
#include "report/csv.h"
#include "report/intervals.h"
#include "report/ports.h"
#include "report/rx.h"
#include "report/tx.h"

static json_t *known(uint64_t value)
{
    return value ? pks_json_count(value) : json_null();
}

static json_t *port_json(const char *role, const pks_end *facts)
{
    const pks_port_info *info = &facts->info;
    pks_text mac = pks_format_mac(info->link.mac);
    return json_pack("{s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:I, s:O*, s:O*, s:O*}", "role",
                     role, "name", pks_json_text(facts->config->given), "host",
                     pks_json_text(facts->host_name), "kernel", pks_json_text(facts->kernel), "driver",
                     pks_json_text(info->driver), "backend", pks_json_text(info->backend), "mode",
                     pks_json_text(info->mode), "speed_bps", known(info->link.speed_bps), "mtu",
                     known(info->link.mtu), "mac", pks_json_text(info->link.has_mac ? mac.text : NULL),
                     "sending_threads", (json_int_t)facts->threads, "findings", facts->findings, "card",
                     json_object_get(facts->hardware, "card"), "transceiver",
                     json_object_get(facts->hardware, "transceiver"));
}

static json_t *time_limit_json(uint64_t time_ns)
{
    return time_ns == PKS_FOREVER ? json_null() : pks_json_count(time_ns);
}

json_t *pks_plan_setup_json(const pks_plan *given)
{
    static const char *const output_options[] = {
        "json",     "json-lines", "quiet", "stop-on-eof", "control", "report", "csv",
        "customer", "circuit",    "site",  "technician",  "note",    "logo"};
    g_autoptr(pks_plan) plan = pks_plan_copy(given);
    for (size_t i = 0; i < G_N_ELEMENTS(output_options); i++)
        pks_entries_remove(plan->options, output_options[i]);
    g_autofree char *command_line = pks_plan_to_command_line(plan);
    if (pks_plan_kind(plan) & PKS_FOR_ALL)
        pks_entries_set(plan->options, "seed", pks_plan_text(given, "seed"));
    g_autofree char *plan_text = pks_plan_to_text(plan, NULL);
    json_t *setup = json_pack("{s:s}", "pktsmith", PKS_VERSION);
    static const char *const limits[][2] = {
        {"max-loss", "max_loss"}, {"percentile", "percentile"}, {"rate-tolerance", "rate_tolerance"}};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
        if (pks_plan_option(plan, limits[i][0])->commands & pks_plan_kind(plan) ||
            pks_plan_kind(plan) & PKS_FOR_ALL)
            json_object_set_new(setup, limits[i][1], pks_json_text(pks_plan_text(plan, limits[i][0])));
    static const char *const optional_limits[][2] = {
        {"max-outage", "max_outage"}, {"max-latency", "max_latency"}, {"max-jitter", "max_jitter"}};
    for (size_t i = 0; i < G_N_ELEMENTS(optional_limits); i++)
        if (pks_plan_kind(plan) & PKS_FOR_ALL && pks_plan_text(plan, optional_limits[i][0]))
            json_object_set_new(setup, optional_limits[i][1],
                                pks_json_text(pks_plan_text(plan, optional_limits[i][0])));
    json_object_set_new(setup, "command_line", pks_json_text(command_line));
    json_object_set_new(setup, "plan", pks_json_text(plan_text));
    return setup;
}

json_t *pks_setup_json(const pks_session *session)
{
    json_t *ports = json_array(), *setup = pks_plan_setup_json(session->config->plan);
    PKS_FOR_EACH_END (end, &session->bed)
        json_array_append_new(
            ports, port_json(pks_config_is_loop(session->config) ? "tx and rx" : end->config->name, end));
    json_object_update_new(setup, json_pack("{s:o, s:b, s:b}", "ports", ports, "bidirectional",
                                            session->config->is_bidirectional, "shared_clock",
                                            session->shares_clock));
    return setup;
}

static json_t *leg_json(const pks_config *config, const pks_leg *leg)
{
    json_t *report = json_pack("{s:s}", "direction", leg->from->direction);
    json_object_update_new(report, pks_tx_report(leg));
    pks_rx_report_add_json(report, leg->rx, leg->program);
    pks_streams_json_describe(json_object_get(report, "streams"), leg);
    for (uint32_t i = 0; i < leg->tx->stream_count; i++) {
        json_t *stream = json_array_get(json_object_get(report, "streams"), i);
        const pks_stream_limits *limits = &leg->limits[i];
        pks_stream_json_add_ports(stream, config, leg, i);
        json_object_set_new(stream, "direction", json_string(leg->from->direction));
        json_object_set_new(
            stream, "limits",
            json_pack(
                "{s:o, s:o, s:o, s:o, s:o, s:o}", "lost",
                pks_json_count(pks_loss_allowed(limits->loss, leg->tx->streams[i].frames)), "duplicated",
                pks_json_count(pks_loss_allowed(limits->duplicated, leg->tx->streams[i].frames)), "reordered",
                pks_json_count(pks_loss_allowed(limits->reordered, leg->tx->streams[i].frames)), "pdv_ns",
                time_limit_json(limits->pdv_ns), "latency_ns", time_limit_json(limits->latency_ns),
                "jitter_ns", time_limit_json(limits->jitter_ns)));
        pks_stream_json_add_outages(stream, leg, i);
    }
    return report;
}

static void set_sums(json_t *report, const pks_tx_counts *sent, uint64_t elapsed_ns,
                     const pks_rx_results *received)
{
    json_auto_t *sums = json_pack("{s:o}", "tx", pks_tx_counts_json(sent, elapsed_ns));
    pks_rx_report_add_json(sums, received, NULL);
    json_t *rx = json_object_get(sums, "rx");
    const pks_rx_counts *counts = &received->total.counts;
    pks_json_with_rates(rx, (int64_t)counts->frames, (int64_t)counts->bytes, elapsed_ns);
    json_object_del(rx, "first_frame");
    json_object_del(rx, "last_frame");
    json_object_del(sums, "streams");
    json_object_del(sums, "rx_clock");
    json_object_update(report, sums);
}

/* With two directions, the top holds their sums, and "directions" each on its own. */
static void add_trial(json_t *report, const pks_trial *trial)
{
    json_auto_t *legs = json_array(), *streams = json_array();
    pks_tx_counts sent = {0};
    const pks_rx_results *received = trial->run.received;
    for (uint32_t i = 0; i < trial->run.count; i++) {
        json_t *leg = leg_json(trial->run.bed->config, &trial->run.legs[i]);
        json_array_extend(streams, json_object_get(leg, "streams"));
        json_object_del(leg, "streams");
        json_object_del(leg, "version");
        json_array_append_new(legs, leg);
        pks_tx_counts_add(&sent, &trial->run.legs[i].tx->total);
    }
    json_object_update_missing(report, json_array_get(legs, 0));
    json_object_del(report, "direction");
    if (trial->run.count > 1 || trial->run.bed->config->has_named_ports) {
        set_sums(report, &sent, pks_run_elapsed_ns(&trial->run), received);
        json_object_set_new(report, "rate_reached", json_boolean(!(trial->findings & PKS_FOUND_SHORTFALL)));
        json_object_set(report, "directions", legs);
    }
    const pks_rx_counts *got = &received->total.counts;
    double bound =
        pks_loss_bound(got->lost + got->corrupted + got->altered, got->frames + got->corrupted + got->lost);
    json_object_set_new(report, "loss_bound_percent", json_real(100 * bound));
    json_object_set(report, "streams", streams);
    pks_ports_json_add(report, &trial->run);
    pks_outages_json_add(report, &trial->run);
    pks_events_json_add(report, &trial->run);
    json_object_set_new(report, "intervals", pks_history_json(&trial->history));
}

static void add_all_trials(json_t *report, const pks_session *session)
{
    const pks_end *from = session->bed.ends;
    while (!from->config->stream_count)
        from++;
    pks_rx_results counts = *session->received;
    counts.total = (pks_rx_stream){.counts = counts.total.counts};
    json_object_update_new(
        report, json_pack("{s:o, s:o, s:I, s:o, s:o, s:[]}", "port", pks_json_text(from->info.link.name),
                          "backend", pks_json_text(from->info.backend), "threads", (json_int_t)from->threads,
                          "seed", pks_json_count(session->config->sending.seed), "rx_clock",
                          pks_json_text(session->bed.ends[session->config->port_count - 1].info.rx_clock),
                          "streams"));
    set_sums(report, &session->sent, session->sending_ns, &counts);
}

static void explain_loss(const pks_session *session, const pks_trial *trial, json_t *reasons)
{
    enum {
        MAX_STREAMS_EXPLAINED = 4
    };
    unsigned explained = 0;
    PKS_FOR_EACH_LEG (leg, &trial->run) {
        for (uint32_t i = 0; i < leg->rx->stream_count && explained < MAX_STREAMS_EXPLAINED; i++) {
            g_autoptr(GPtrArray) common = pks_loss_in_common(&leg->rx->streams[i], leg->program, i);
            if (!common->len && !pks_flow_loss_of(&leg->rx->streams[i]).is_concentrated)
                continue;
            g_autofree char *flows = pks_rx_report_flows(leg->rx, leg->program, i);
            g_autofree char *prefix = pks_leg_prefix(session, leg);
            g_autofree char *reason = g_strdup_printf("%sstream %s: %s", prefix, leg->limits[i].name, flows);
            json_array_append_new(reasons, pks_json_text(reason));
            explained++;
        }
    }
}

json_t *pks_acceptance_json_new(const pks_session *session, pks_verdict verdict, const GPtrArray *reasons,
                                const pks_trial *trial)
{
    json_t *report = json_pack("{s:i, s:o, s:s, s:o, s:[], s:o, s:o}", "version", PKS_REPORT_VERSION,
                               "command", pks_json_text(pks_plan_text(session->config->plan, "command")),
                               "verdict", pks_verdict_name(verdict), "reasons", pks_json_texts(reasons),
                               "warnings", "started", pks_json_utc(session->started_utc_ns), "duration_s",
                               pks_json_seconds(pks_monotonic_ns() - session->progress.began_ns));
    pks_rx_report_warn(trial && trial->run.count == 1 ? trial->run.legs[0].rx : session->received,
                       session->warnings);
    for (uint32_t i = 0; trial && i < trial->run.count; i++)
        pks_rx_report_warn_of_flows(trial->run.legs[i].rx, trial->run.legs[i].program, session->warnings);
    json_object_set_new(report, "ended", pks_json_utc(pks_utc_ns()));
    json_object_set_new(report, "probe_frames", pks_json_count(session->probe_frames));
    if (trial)
        add_trial(report, trial);
    else
        add_all_trials(report, session);
    if (trial && trial->findings & PKS_FOUND_LOSS)
        explain_loss(session, trial, json_object_get(report, "reasons"));
    json_object_set_new(report, "setup", pks_setup_json(session));
    if (session->config->pdv_percentile != PKS_P99_9)
        json_object_set(json_object_get(report, "setup"), "pdv_percentile",
                        json_object_get(json_object_get(report, "setup"), "percentile"));
    return report;
}

json_t *pks_link_test_json(const pks_session *session, const pks_trial *trial)
{
    json_t *report = pks_acceptance_json_new(session, pks_verdict_of(trial->findings), trial->reasons, trial);
    json_object_set_new(report, "duration_s", pks_json_seconds(pks_run_elapsed_ns(&trial->run)));
    return report;
}

json_t *pks_sending_json(const pks_run *run)
{
    json_t *streams = json_array();
    pks_tx_counts sent = {0};
    bool is_rate_reached = true;
    PKS_FOR_EACH_LEG (leg, run) {
        json_auto_t *own = pks_tx_report(leg);
        for (uint32_t i = 0; i < leg->tx->stream_count; i++)
            pks_stream_json_add_ports(json_array_get(json_object_get(own, "streams"), i), run->bed->config,
                                      leg, i);
        json_array_extend(streams, json_object_get(own, "streams"));
        pks_tx_counts_add(&sent, &leg->tx->total);
        is_rate_reached &= json_is_true(json_object_get(own, "rate_reached"));
    }
    json_t *report = json_pack(
        "{s:i, s:o, s:o, s:b, s:b, s:o}", "version", PKS_REPORT_VERSION, "duration_s",
        pks_json_seconds(pks_run_elapsed_ns(run)), "tx", pks_tx_counts_json(&sent, pks_run_elapsed_ns(run)),
        "stopped", run->legs->tx->was_stopped, "rate_reached", is_rate_reached, "streams", streams);
    pks_ports_json_add(report, run);
    return report;
}

bool pks_acceptance_check(const json_t *report, GError **error)
{
    if (!json_is_string(json_object_get(report, "verdict")) ||
        !json_is_object(json_object_get(report, "setup")))
        return pks_fail_input(error, "it is not a test's report; save one with pktsmith test --json");
    if (pks_json_get_count(report, "version") != PKS_REPORT_VERSION)
        return pks_fail_input(error, "the report is not of version %d; use the pktsmith that wrote it",
                              PKS_REPORT_VERSION);
    return true;
}

static void add_rows(json_t *rows, const char *scope, const json_t *list, const json_t *service)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *row = json_pack("{s:s, s:O*}", "scope", scope, "name", json_object_get(service, "name"));
        json_object_update(row, json_array_get(list, i));
        json_array_append_new(rows, row);
    }
}

char *pks_acceptance_csv(const json_t *report)
{
    static const char *const total_keys[] = {"verdict",    "unfinished", "duration_s", "tx",     "rx",
                                             "latency_ns", "jitter_ns",  "path_mtu",   "rtt_ns", "bdp_bytes"};
    static const char *const lists[][2] = {{"throughput", "throughput"},
                                           {"latency", "latency"},
                                           {"frame_loss", "frame_loss"},
                                           {"back_to_back", "back_to_back"},
                                           {"recovery", "recovery"},
                                           {"reset", "reset"},
                                           {"outages", "outage"},
                                           {"events", "event"},
                                           {"trials", "trial"},
                                           {"matrix", "pair"},
                                           {"paths", "path"},
                                           {"tcp", "transfer"},
                                           {"window_steps", "window_step"},
                                           {"intervals", "interval"}};
    json_auto_t *rows = json_array();
    const json_t *streams = json_object_get(report, "streams"),
                 *services = json_object_get(report, "services");
    add_rows(rows, "stream", streams, NULL);
    json_t *total = json_pack("{s:s}", "scope", "total");
    for (size_t i = 0; i < G_N_ELEMENTS(total_keys); i++)
        json_object_set(total, total_keys[i], json_object_get(report, total_keys[i]));
    json_array_append_new(rows, total);
    for (size_t i = 0; i < json_array_size(streams); i++)
        add_rows(rows, "flow", json_object_get(json_array_get(streams, i), "lossy_flows"),
                 json_array_get(streams, i));
    for (size_t i = 0; i < json_array_size(services); i++)
        add_rows(rows, "step", json_object_get(json_array_get(services, i), "steps"),
                 json_array_get(services, i));
    for (size_t i = 0; i < json_array_size(services); i++)
        add_rows(rows, "control", json_object_get(json_array_get(services, i), "control_protocols"),
                 json_array_get(services, i));
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        add_rows(rows, lists[i][1], json_object_get(report, lists[i][0]), NULL);
    return pks_csv_from_rows(rows);
}
