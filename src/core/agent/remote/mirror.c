#include "agent/remote/mirror.h"

#include "agent/remote/message.h"
#include "agent/remote/transfer.h"

static json_t *pack_facts(const pks_end *end)
{
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:I, s:b, s:b, s:O*, s:O*, s:o*}", "identity", pks_words_pack(end->identity),
        "host", pks_words_pack(end->host_name), "kernel", pks_words_pack(end->kernel), "info",
        pks_port_info_pack(&end->info), "threads", (json_int_t)end->threads, "has_bounced", end->has_bounced,
        "hears_spanning_tree", end->hears_spanning_tree, "findings", end->findings, "hardware", end->hardware,
        "next_hops", end->next_hops ? pks_row_pack(end->next_hops, end->config->stream_count) : NULL);
}

json_t *pks_facts_pack(const pks_testbed *bed, pks_port_set ports)
{
    json_t *list = json_array();
    PKS_FOR_EACH_END (end, bed)
        json_array_append_new(list, ports & pks_port_set_of(end->index) ? pack_facts(end) : json_null());
    return list;
}

static bool unpack_facts(json_t *json, pks_testbed *bed, pks_end *end, GError **error)
{
    if (!pks_port_info_unpack(json_object_get(json, "info"), bed->strings, &end->info, error))
        return false;
    end->host_name = pks_words_keep(json_object_get(json, "host"), bed->strings);
    end->kernel = pks_words_keep(json_object_get(json, "kernel"), bed->strings);
    end->identity = pks_words_keep(json_object_get(json, "identity"), bed->strings);
    end->threads = (uint32_t)json_integer_value(json_object_get(json, "threads"));
    end->has_bounced = json_is_true(json_object_get(json, "has_bounced"));
    end->hears_spanning_tree = json_is_true(json_object_get(json, "hears_spanning_tree"));
    json_t *findings = json_object_get(json, "findings"), *next_hops = json_object_get(json, "next_hops");
    if (!end->findings && json_is_array(findings))
        end->findings = json_incref(findings);
    if (!end->hardware)
        end->hardware = json_incref(json_object_get(json, "hardware"));
    if (!next_hops || end->next_hops)
        return true;
    end->next_hops = g_new0(uint64_t, end->config->stream_count);
    return pks_row_unpack(next_hops, end->next_hops, end->config->stream_count) || pks_refuse_nonsense(error);
}

bool pks_facts_unpack(json_t *json, pks_testbed *bed, pks_port_set ports, GError **error)
{
    PKS_FOR_EACH_END (end, bed)
        if (ports & pks_port_set_of(end->index) &&
            !unpack_facts(json_array_get(json, end->index), bed, end, error))
            return false;
    return true;
}

#define LEG_FORMAT "{s:I, s:I, s:b, s:f, s:o, s:I, s:I, s:I, s:b, s:b, s:I, s:I, s:[i, I]}"

static json_t *pack_leg(const pks_leg *leg)
{
    const pks_load *load = &leg->load;
    json_t *rates = json_array();
    for (uint32_t i = 0; load->stream_pps && i < leg->from->config->stream_count; i++)
        json_array_append_new(rates, json_real(load->stream_pps[i]));
    return json_pack(LEG_FORMAT, "from", (json_int_t)leg->from->index, "frame_bytes",
                     (json_int_t)load->frame_bytes, "is_bare", load->is_bare, "total_pps", load->total_pps,
                     "stream_pps", rates, "fill_bps", (json_int_t)load->fill_bps, "duration_ns",
                     (json_int_t)load->duration_ns, "count", (json_int_t)load->count, "halves_rate",
                     load->halves_rate, "is_steady", leg->pacing.is_steady, "kept_slip_ns",
                     (json_int_t)leg->pacing.kept_slip_ns, "slower_ppm", (json_int_t)leg->pacing.slower_ppm,
                     "probe", (int)load->probe.kind, (json_int_t)load->probe.value);
}

static bool unpack_leg(json_t *json, pks_port_set ports, pks_run *run, GError **error)
{
    json_int_t from, frame_bytes, fill_bps, duration_ns, count, kept_slip_ns, slower_ppm, probe_value;
    int is_bare, halves_rate, is_steady, probe_kind;
    double total_pps;
    json_t *rates;
    if (!pks_message_read(json, error, LEG_FORMAT, "from", &from, "frame_bytes", &frame_bytes, "is_bare",
                          &is_bare, "total_pps", &total_pps, "stream_pps", &rates, "fill_bps", &fill_bps,
                          "duration_ns", &duration_ns, "count", &count, "halves_rate", &halves_rate,
                          "is_steady", &is_steady, "kept_slip_ns", &kept_slip_ns, "slower_ppm", &slower_ppm,
                          "probe", &probe_kind, &probe_value))
        return false;
    const pks_config *config = run->bed->config;
    if (from < 0 || from >= config->port_count || pks_run_leg_from(run, &run->bed->ends[from]) ||
        probe_kind < PKS_NO_PROBE || probe_kind > PKS_PROBE_CONTROL || probe_value < 0 ||
        probe_value > PKS_MAX_FRAME_BYTES ||
        (frame_bytes && (frame_bytes < PKS_ETH_HEADER_BYTES || frame_bytes > PKS_MAX_FRAME_BYTES)))
        return pks_refuse_nonsense(error);
    pks_end *end = &run->bed->ends[from];
    g_autofree double *stream_pps = json_array_size(rates) ? g_new(double, end->config->stream_count) : NULL;
    for (uint32_t i = 0; stream_pps && i < end->config->stream_count; i++)
        stream_pps[i] = json_number_value(json_array_get(rates, i));
    pks_load load = {(uint32_t)frame_bytes,
                     is_bare,
                     total_pps,
                     stream_pps,
                     (uint64_t)fill_bps,
                     (uint64_t)duration_ns,
                     (uint64_t)count,
                     halves_rate,
                     is_steady,
                     {(pks_probe_kind)probe_kind, (uint32_t)probe_value}};
    bool needs_program = false;
    PKS_FOR_EACH_END (own, run->bed)
        needs_program |= ports & pks_port_set_of(own->index) && (own == end || own->config->receives);
    uint32_t index = run->count;
    if (!pks_run_add(run, end, &load, needs_program, error))
        return false;
    run->legs[index].pacing = (pks_pacing){is_steady, (uint64_t)kept_slip_ns, (uint32_t)slower_ppm, false};
    return run->count > index || pks_refuse_nonsense(error);
}

#define RUN_FORMAT "{s:o, s:o, s:o, s:b, s:I, s:I}"
#define ENDPOINT_WORDS (sizeof(pks_endpoints) / sizeof(uint64_t))

json_t *pks_run_pack(const pks_run *run)
{
    json_t *legs = json_array();
    PKS_FOR_EACH_LEG (leg, run)
        json_array_append_new(legs, pack_leg(leg));
    return json_pack(RUN_FORMAT, "arrivals",
                     pks_row_pack(run->bed->arrivals->data, run->bed->arrivals->len * ENDPOINT_WORDS), "legs",
                     legs, "receiving", pks_rx_setup_pack(&run->receiving), "outlasts_link",
                     run->outlasts_link, "max_frame_bytes", (json_int_t)run->max_frame_bytes, "top_bps",
                     (json_int_t)run->top_bps);
}

bool pks_run_unpack(json_t *json, pks_testbed *bed, pks_port_set ports, pks_run *run, GError **error)
{
    json_t *arrivals, *legs, *receiving;
    json_int_t max_frame_bytes, top_bps;
    int outlasts_link;
    pks_run_init(run, bed, (pks_rx_setup){0});
    if (!pks_message_read(json, error, RUN_FORMAT, "arrivals", &arrivals, "legs", &legs, "receiving",
                          &receiving, "outlasts_link", &outlasts_link, "max_frame_bytes", &max_frame_bytes,
                          "top_bps", &top_bps) ||
        !pks_rx_setup_unpack(receiving, &run->receiving, error))
        return false;
    g_array_set_size(bed->arrivals, (guint)(json_array_size(arrivals) / ENDPOINT_WORDS));
    bed->has_new_arrivals = bed->arrivals->len;
    if (!pks_row_unpack(arrivals, bed->arrivals->data, bed->arrivals->len * ENDPOINT_WORDS))
        return pks_refuse_nonsense(error);
    run->outlasts_link = outlasts_link;
    run->max_frame_bytes = (uint32_t)CLAMP(max_frame_bytes, 0, PKS_MAX_RECORD_BYTES);
    run->top_bps = (uint64_t)top_bps;
    for (size_t i = 0; i < json_array_size(legs); i++)
        if (!unpack_leg(json_array_get(legs, i), ports, run, error))
            return false;
    return true;
}

static json_t *pack_snapshot(const pks_snapshot *snapshot, uint32_t ports, pks_snapshot_detail detail)
{
    json_t *events = json_array(), *results = detail == PKS_ALL_COUNTS && snapshot->rx ? json_array() : NULL;
    for (guint i = 0; snapshot->events && i < snapshot->events->len; i++) {
        const pks_event *event = &g_array_index(snapshot->events, pks_event, i);
        json_array_append_new(events,
                              json_pack("[I, o]", (json_int_t)event->time_ns, pks_words_pack(event->what)));
    }
    for (guint i = 0; results && i < snapshot->rx->len; i++)
        json_array_append_new(results, pks_rx_results_pack(snapshot->rx->pdata[i]));
    return json_pack("{s:b, s:b, s:b, s:o, s:o, s:o*, s:o*, s:o*}", "is_sending", snapshot->is_sending,
                     "is_done", snapshot->is_done, "clock_was_set", snapshot->clock_was_set, "arrived",
                     pks_row_pack(snapshot->arrived, ports), "events", events, "sent",
                     detail && snapshot->sent ? pks_sent_pack(snapshot->sent) : NULL, "tx",
                     detail == PKS_ALL_COUNTS && snapshot->tx ? pks_tx_totals_pack(snapshot->tx) : NULL, "rx",
                     results);
}

json_t *pks_snapshots_pack(const pks_testbed *bed, pks_port_set ports, pks_snapshot_detail detail)
{
    json_t *list = json_array();
    PKS_FOR_EACH_END (end, bed)
        json_array_append_new(list, ports & pks_port_set_of(end->index)
                                        ? pack_snapshot(&end->snapshot, bed->config->port_count, detail)
                                        : json_null());
    return list;
}

static bool unpack_sending(json_t *json, const pks_leg *leg, pks_snapshot *snapshot, GError **error)
{
    json_t *sent = json_object_get(json, "sent"), *tx = json_object_get(json, "tx");
    if (sent) {
        g_autoptr(pks_sent) counts = pks_sent_unpack(sent, error);
        if (!counts || counts->stream_count != leg->stream_count)
            return counts && pks_refuse_nonsense(error);
        pks_sent_free(snapshot->sent);
        snapshot->sent = g_steal_pointer(&counts);
    }
    if (tx)
        g_free(g_steal_pointer(&snapshot->tx));
    return !tx || (snapshot->tx = pks_tx_totals_unpack(tx, leg->stream_count, error));
}

static bool unpack_receiving(json_t *list, const pks_run *run, pks_snapshot *snapshot, GError **error)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)pks_rx_results_free);
    for (uint32_t i = 0; i < run->count; i++) {
        pks_rx_results *rx = pks_rx_results_unpack(json_array_get(list, i), error);
        g_ptr_array_add(results, rx);
        if (!rx || rx->stream_count != run->legs[i].stream_count)
            return rx && pks_refuse_nonsense(error);
    }
    g_clear_pointer(&snapshot->rx, g_ptr_array_unref);
    snapshot->rx = results->len ? g_steal_pointer(&results) : NULL;
    return true;
}

static bool unpack_snapshot(json_t *json, const pks_run *run, pks_end *end, GError **error)
{
    pks_snapshot *snapshot = &end->snapshot;
    json_t *events = json_object_get(json, "events"), *rx = json_object_get(json, "rx");
    if (!pks_row_unpack(json_object_get(json, "arrived"), snapshot->arrived, run->bed->config->port_count))
        return pks_refuse_nonsense(error);
    snapshot->is_sending = json_is_true(json_object_get(json, "is_sending"));
    snapshot->is_done = json_is_true(json_object_get(json, "is_done"));
    snapshot->clock_was_set = json_is_true(json_object_get(json, "clock_was_set"));
    snapshot->events = snapshot->events ?: pks_events_new();
    for (size_t i = snapshot->events->len; i < json_array_size(events); i++) {
        const json_t *pair = json_array_get(events, i);
        pks_event event = {(uint64_t)json_integer_value(json_array_get(pair, 0)),
                           pks_words_unpack(json_array_get(pair, 1))};
        g_array_append_val(snapshot->events, event);
    }
    const pks_leg *leg = pks_run_leg_from(run, end);
    return (!leg || unpack_sending(json, leg, snapshot, error)) &&
           (!rx || unpack_receiving(rx, run, snapshot, error));
}

bool pks_snapshots_unpack(json_t *json, const pks_run *run, pks_port_set ports, GError **error)
{
    PKS_FOR_EACH_END (end, run->bed)
        if (ports & pks_port_set_of(end->index) &&
            !unpack_snapshot(json_array_get(json, end->index), run, end, error))
            return false;
    return true;
}
