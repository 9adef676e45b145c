/* The documents of rfc2544 and y1564. */
#include "report/acceptance/acceptance_json.h"

#include <math.h>

#include "report/ports.h"
#include "report/rx.h"

static json_t *percent_json(double part, double whole)
{
    return json_real(whole > 0 ? round(1e11 * part / whole) / 1e9 : 0);
}

static const char *limit_name(pks_limit limit, const char *none)
{
    return limit == PKS_LIMIT_LINK ? "link" : limit == PKS_LIMIT_TESTER ? "tester" : none;
}

static json_t *rate_row(const pks_size_result *size, double pps)
{
    return json_pack("{s:I, s:o, s:o, s:o}", "frame_size", (json_int_t)size->frame_size, "pps",
                     pks_json_rate(pps), "wire_bps", pks_json_rate(pps * pks_wire_bits(size->frame_size)),
                     "percent_of_line", percent_json(pps, size->theoretical_pps));
}

static json_t *throughput_row(const pks_size_result *size)
{
    json_t *row = rate_row(size, size->pps);
    const char *top = size->top_pps < size->theoretical_pps * (1 - 1e-9)         ? "rate_option"
                      : size->pps >= size->theoretical_pps * PKS_LINE_RATE_SHARE ? "line_rate"
                                                                                 : "tester";
    json_object_set_new(row, "theoretical_pps", pks_json_rate(size->theoretical_pps));
    json_object_set_new(row, "limited_by", json_string(limit_name(size->limit, top)));
    return row;
}

static json_t *latency_row(const pks_size_result *size)
{
    json_t *row = rate_row(size, size->pps);
    json_object_set_new(row, "trials", json_integer(size->latency.trials));
    json_object_set_new(row, "lost", pks_json_count(size->latency.lost));
    pks_json_set_delays(row, "latency_ns", &size->latency.latency);
    pks_json_set_delays(row, "jitter_ns", &size->latency.jitter);
    return row;
}

static json_t *trial_row(const pks_size_result *size, const pks_measurement *trial)
{
    json_t *row = rate_row(size, trial->offered_pps);
    json_object_update_new(
        row, json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:s?}", "asked_pps", pks_json_rate(trial->asked_pps),
                       "duration_s", pks_json_seconds(trial->duration_ns), "sent",
                       pks_json_count(trial->sent), "lost", pks_json_count(trial->lost), "loss_percent",
                       percent_json((double)trial->lost, (double)trial->sent), "tester_drops",
                       pks_json_count(trial->tester_drops), "limited_by", limit_name(trial->limit, NULL)));
    json_object_update_new(
        row, json_pack("{s:o, s:o, s:o}", "misdelivered", pks_json_count(trial->misdelivered), "duplicated",
                       pks_json_count(trial->duplicated), "reordered", pks_json_count(trial->reordered)));
    return row;
}

/* RFC 9004, 6.4, with the bursts' real rate in place of the theoretical one. */
static json_t *burst_row(const pks_size_result *size)
{
    const pks_burst_result *burst = &size->burst;
    double implied_s = burst->burst_pps > 0 ? burst->mean_frames / burst->burst_pps : 0;
    double corrected_s = burst->burst_pps > size->pps ? implied_s * (1 - size->pps / burst->burst_pps) : 0;
    json_t *row = rate_row(size, burst->burst_pps);
    json_object_update_new(
        row, json_pack("{s:I, s:o, s:o, s:o, s:o, s:o, s:o, s:s}", "searches", (json_int_t)burst->searches,
                       "mean_frames", pks_json_rate(burst->mean_frames), "min_frames",
                       pks_json_rate(burst->min_frames), "max_frames", pks_json_rate(burst->max_frames),
                       "stddev_frames", pks_json_rate(burst->deviation_frames), "implied_buffer_ns",
                       pks_json_rate(round(1e9 * implied_s)), "corrected_buffer_ns",
                       pks_json_rate(round(1e9 * corrected_s)), "limited_by",
                       limit_name(burst->limit, "burst_limit")));
    return row;
}

static void add_recovery(json_t *rows, const pks_size_result *size, const pks_measurement *trial,
                         const char *key)
{
    if (!trial->sent)
        return;
    json_t *row = trial_row(size, trial);
    bool is_timed =
        trial->has_recovered && (trial->part == PKS_PART_RECOVERY ? !trial->is_short && !trial->tester_drops
                                                                  : trial->recovery_ns > 0);
    json_object_update_new(row, rate_row(size, trial->asked_pps));
    json_object_set_new(row, key, is_timed ? pks_json_count(trial->recovery_ns) : json_null());
    json_object_set_new(row, "limited_by",
                        is_timed ? json_null()
                                 : json_string(trial->part == PKS_PART_RECOVERY &&
                                                       trial->limit == PKS_LIMIT_LINK && !trial->has_recovered
                                                   ? "link"
                                                   : "tester"));
    json_array_append_new(rows, row);
}

static void add_size(json_t *report, const pks_rfc2544 *result, const pks_size_result *size)
{
    if (size->has_throughput)
        json_array_append_new(json_object_get(report, "throughput"), throughput_row(size));
    if (size->latency.trials)
        json_array_append_new(json_object_get(report, "latency"), latency_row(size));
    for (guint i = 0; i < size->loss_curve->len; i++)
        json_array_append_new(json_object_get(report, "frame_loss"),
                              trial_row(size, &g_array_index(size->loss_curve, pks_measurement, i)));
    add_recovery(json_object_get(report, "recovery"), size, &size->recovery, "recovery_ns");
    add_recovery(json_object_get(report, "reset"), size, &size->reset, "reset_ns");
    if (size->burst.searches)
        json_array_append_new(json_object_get(report, "back_to_back"), burst_row(size));
    for (guint i = 0; i < result->trials->len; i++) {
        const pks_measurement *trial = &g_array_index(result->trials, pks_measurement, i);
        if (trial->frame_size == size->frame_size && trial->part == PKS_PART_THROUGHPUT)
            json_array_append_new(json_object_get(report, "trials"), trial_row(size, trial));
    }
}

json_t *pks_rfc2544_json(const pks_session *session, const pks_rfc2544 *result)
{
    const pks_rfc2544_settings *settings = &result->settings;
    json_t *report =
        pks_acceptance_json_new(session, result->procedure.verdict, result->procedure.reasons, NULL);
    json_t *sources = json_array();
    for (guint i = 0; i < pks_config_written_streams(session->config); i++)
        json_array_append_new(sources, pks_json_text(pks_config_stream(session->config, i)->written->source));
    json_t *method = json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o}", "trial_s", pks_json_seconds(settings->trial_ns), "search_trial_s",
        pks_json_seconds(settings->search_trial_ns), "settle_s", pks_json_seconds(settings->settle_ns),
        "burst_limit_s", pks_json_seconds(settings->burst_limit_ns), "resolution_percent",
        percent_json(settings->resolution, 1), "protocols", sources);
    json_object_update_new(report,
                           json_pack("{s:o, s:o, s:[], s:[], s:[], s:[], s:[], s:[], s:[]}", "method", method,
                                     "departures", pks_json_texts(result->procedure.departures), "throughput",
                                     "latency", "frame_loss", "back_to_back", "recovery", "reset", "trials"));
    for (guint i = 0; i < result->sizes->len; i++)
        add_size(report, result, &g_array_index(result->sizes, pks_size_result, i));
    return report;
}

/* Only those that a figure of the step was held to. */
static json_t *step_limits_json(const pks_step_result *result)
{
    const pks_stream_limits *limits = &result->limits;
    json_t *json = json_object();
    if (result->step.least_bps > 0)
        json_object_set_new(json, "least_bps", pks_json_rate(result->step.least_bps));
    if (!limits->is_policed)
        json_object_set_new(
            json, "loss_percent",
            percent_json((double)pks_loss_allowed(limits->loss, result->sent), (double)result->sent));
    if (limits->latency_ns != PKS_FOREVER && result->rx.latency.samples)
        json_object_set_new(json, "latency_ns", pks_json_count(limits->latency_ns));
    if (limits->pdv_ns != PKS_FOREVER && result->rx.pdv.samples)
        json_object_set_new(json, "pdv_ns", pks_json_count(limits->pdv_ns));
    if (result->step.part == PKS_PART_PERFORMANCE && result->availability.seconds)
        json_object_set_new(json, "availability_percent", percent_json(limits->availability, 1));
    return json;
}

static json_t *step_row(const pks_step_result *result)
{
    const pks_rx_counts *counts = &result->rx.counts;
    json_t *row = json_pack(
        "{s:s, s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "step", result->step.name, "direction",
        result->direction, "verdict", pks_verdict_name(result->verdict), "asked_bps",
        pks_json_rate(result->step.asked_bps), "offered_bps", pks_json_rate(result->offered_bps),
        "received_bps", pks_json_rate(result->received_bps), "sent", pks_json_count(result->sent), "lost",
        pks_json_count(counts->lost), "corrupted", pks_json_count(counts->corrupted), "loss_percent",
        percent_json((double)(counts->lost + counts->corrupted + counts->altered), (double)result->sent));
    json_object_update_new(row, json_pack("{s:o, s:o, s:o, s:o}", "altered", pks_json_count(counts->altered),
                                          "duplicated", pks_json_count(counts->duplicated), "reordered",
                                          pks_json_count(counts->reordered), "changes",
                                          pks_changes_json(&result->rx)));
    json_object_set_new(row, "limits", step_limits_json(result));
    pks_json_set_delays(row, "pdv_ns", &result->rx.pdv);
    pks_json_set_delays(row, "latency_ns", &result->rx.latency);
    pks_json_set_delays(row, "jitter_ns", &result->rx.jitter);
    if (result->step.part == PKS_PART_POLICING)
        json_object_set_new(row, "allowed_bps", pks_json_rate(result->step.most_bps));
    if (result->sustained_bps > 0)
        json_object_set_new(row, "sustained_bps", pks_json_rate(result->sustained_bps));
    if (result->step.part == PKS_PART_BURST)
        json_object_update_new(row,
                               json_pack("{s:o, s:o}", "burst_bytes", pks_json_count(result->burst_bytes),
                                         "bucket_bytes", pks_json_count(result->bucket_bytes)));
    const pks_availability *availability = &result->availability;
    if (result->step.part != PKS_PART_PERFORMANCE || !availability->seconds)
        return row;
    uint64_t out_s = pks_availability_unavailable_seconds(availability);
    json_object_update_new(
        row, json_pack("{s:o, s:o, s:o}", "severely_errored_s",
                       pks_json_count(availability->severely_errored_seconds), "unavailable_s",
                       pks_json_count(out_s), "availability_percent",
                       percent_json((double)(availability->seconds - out_s), (double)availability->seconds)));
    return row;
}

static json_t *control_row(const pks_control_result *result)
{
    static const char *const outcomes[] = {"unknown", "blocked", "changed", "crosses"};
    uint8_t mac[PKS_MAC_BYTES] = {0};
    pks_bits_set(mac, (pks_place){0, 8 * PKS_MAC_BYTES}, result->protocol->destination);
    return json_pack("{s:s, s:s, s:s, s:o, s:o, s:s, s:s?}", "protocol", result->protocol->name, "direction",
                     result->direction, "destination", pks_format_mac(mac).text, "sent",
                     pks_json_count(result->sent), "received", pks_json_count(result->received), "outcome",
                     outcomes[result->outcome], "verdict",
                     result->is_judged ? pks_verdict_name(result->verdict) : NULL);
}

static void add_bursts_and_control(json_t *row, const pks_service *service)
{
    json_auto_t *control = json_array();
    for (guint i = 0; i < service->control->len; i++)
        json_array_append_new(control, control_row(&g_array_index(service->control, pks_control_result, i)));
    if (service->terms.cbs_bytes)
        json_object_set_new(row, "cbs_bytes", pks_json_count(service->terms.cbs_bytes));
    if (service->terms.ebs_bytes)
        json_object_set_new(row, "ebs_bytes", pks_json_count(service->terms.ebs_bytes));
    if (service->control->len)
        json_object_set(row, "control_protocols", control);
}

static void set_ways(json_t *rows, const pks_config *config, const pks_service *service)
{
    for (size_t i = 0; i < json_array_size(rows) && config->has_named_ports; i++)
        pks_json_set_way(json_array_get(rows, i), config, &config->ports[service->port],
                         pks_config_stream(config, service->stream)->to);
}

json_t *pks_y1564_json(const pks_session *session, const pks_y1564 *result)
{
    json_t *report = pks_acceptance_json_new(session, result->procedure.verdict, result->procedure.reasons,
                                             result->performance);
    json_t *services = json_array();
    for (guint i = 0; i < result->services->len; i++) {
        const pks_service *service = &g_array_index(result->services, pks_service, i);
        json_t *steps = json_array();
        for (guint k = 0; k < service->steps->len; k++)
            json_array_append_new(steps, step_row(&g_array_index(service->steps, pks_step_result, k)));
        json_array_append_new(services, json_pack("{s:o, s:s, s:o, s:o, s:o, s:o}", "name",
                                                  pks_json_text(service->name), "verdict",
                                                  pks_verdict_name(service->verdict), "cir_bps",
                                                  pks_json_rate(service->terms.cir_bps), "eir_bps",
                                                  pks_json_rate(service->terms.eir_bps), "frame_size",
                                                  pks_json_rate(service->frame_bits / 8), "steps", steps));
        add_bursts_and_control(json_array_get(services, i), service);
        set_ways(steps, session->config, service);
        set_ways(json_object_get(json_array_get(services, i), "control_protocols"), session->config, service);
    }
    json_object_set_new(report, "departures", pks_json_texts(result->procedure.departures));
    json_object_set_new(report, "services", services);
    return report;
}
