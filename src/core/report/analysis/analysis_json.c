#include <math.h>

#include "report/analysis/analysis_parts.h"
#include "report/json.h"

enum {
    HISTOGRAM_BINS = 140
};

static const char *const class_keys[PKS_CLASSES] = {NULL,    "forward",  "reverse",
                                                    "other", "tcp_data", "tcp_ack"};
static const char *const window_keys[PKS_WINDOWS] = {"10us", "100us", "1ms", "1s"};

static json_t *gaps_json(const pks_gap_histogram *gaps)
{
    return json_pack("{so so so so so so so so}", "count", pks_json_count(gaps->count), "min",
                     pks_json_count(gaps->min), "mean", pks_json_rate(pks_gap_mean(gaps)), "p50",
                     pks_json_count(pks_gap_percentile(gaps, 500)), "p90",
                     pks_json_count(pks_gap_percentile(gaps, 900)), "p99",
                     pks_json_count(pks_gap_percentile(gaps, 990)), "p99_9",
                     pks_json_count(pks_gap_percentile(gaps, 999)), "max", pks_json_count(gaps->max));
}

static json_t *histogram_json(const pks_gap_histogram *gaps)
{
    pks_gap_bins bins = pks_gap_bins_choose(gaps, gaps, HISTOGRAM_BINS);
    g_autoptr(GArray) edges = bins.edges;
    json_t *rows = json_array();
    for (guint bin = 0; bin + 1 < edges->len; bin++) {
        uint64_t count = pks_gap_bins_count(&bins, bin, gaps);
        if (count)
            json_array_append_new(
                rows, json_pack("{so so so}", "from_ns", pks_json_count(g_array_index(edges, uint64_t, bin)),
                                "to_ns", pks_json_count(g_array_index(edges, uint64_t, bin + 1)), "count",
                                pks_json_count(count)));
    }
    return rows;
}

static json_t *address_json(const uint8_t *address, size_t address_bytes)
{
    return json_string(pks_format_endpoint(address, address_bytes, -1).text);
}

static json_t *classes_json(const pks_analysis *analysis)
{
    json_t *classes = json_object();
    for (pks_frame_class class = PKS_CLASS_FORWARD; class < PKS_CLASSES; class ++) {
        const pks_class_totals *totals = &analysis->classes[class];
        json_object_set_new(classes, class_keys[class],
                            json_pack("{so so so}", "frames", pks_json_count(totals->frames), "bytes",
                                      pks_json_count(totals->bytes), "gap_ns", gaps_json(&totals->gaps)));
    }
    const pks_flow_key *ends = pks_analysis_ends(analysis);
    json_t *forward = json_object_get(classes, class_keys[PKS_CLASS_FORWARD]);
    json_object_set_new(forward, "source",
                        ends ? address_json(ends->source, ends->address_bytes) : json_null());
    json_object_set_new(forward, "destination",
                        ends ? address_json(ends->destination, ends->address_bytes) : json_null());
    return classes;
}

static json_t *windows_json(const pks_analysis *analysis,
                            double (*rate)(const pks_analysis *, pks_window_size))
{
    json_t *rates = json_object();
    for (pks_window_size size = 0; size < PKS_WINDOWS; size++)
        json_object_set_new(rates, window_keys[size], pks_json_rate(rate(analysis, size)));
    return rates;
}

static json_t *bursts_json(const pks_bursts *bursts)
{
    const pks_burst *burst = &bursts->largest;
    json_t *largest =
        bursts->count == 0
            ? json_null()
            : json_pack("{so so so so so}", "start_s", pks_json_seconds(burst->start_ns), "frames",
                        pks_json_count(burst->frames), "wire_bytes", pks_json_count(burst->wire_bytes),
                        "length_ns", pks_json_count(burst->length_ns), "wire_bps",
                        pks_json_rate(burst->wire_bps));
    double count = (double)MAX(bursts->count, 1);
    return json_pack(
        "{so so so so so so so so so}", "max_gap_ns", pks_json_count(bursts->threshold_ns), "count",
        pks_json_count(bursts->count), "frames", pks_json_count(bursts->frames), "mean_frames",
        pks_json_rate((double)bursts->frames / count), "max_frames", pks_json_count(bursts->max_frames),
        "mean_length_ns", pks_json_rate((double)bursts->length_ns / count), "max_length_ns",
        pks_json_count(bursts->max_length_ns), "period_ns",
        bursts->count > 1 ? pks_json_rate(pks_bursts_period_ns(bursts)) : json_null(), "largest", largest);
}

static json_t *flows_json(const pks_analysis *analysis)
{
    json_t *largest = json_array();
    for (size_t i = 0; i < MIN(analysis->flow_count, PKS_LARGEST_FLOWS); i++) {
        const pks_flow_total *flow = &analysis->largest_flows[i];
        const pks_flow_key *key = &flow->key;
        json_array_append_new(
            largest,
            json_pack("{so so ss so? so? so so sb}", "source", address_json(key->source, key->address_bytes),
                      "destination", address_json(key->destination, key->address_bytes), "protocol",
                      pks_flow_protocol_name(key).text, "source_port",
                      key->has_ports ? json_integer(key->source_port) : NULL, "destination_port",
                      key->has_ports ? json_integer(key->destination_port) : NULL, "frames",
                      pks_json_count(flow->frames), "bytes", pks_json_count(flow->bytes), "exact",
                      flow->unseen_bytes == 0));
    }
    return json_pack("{so sb so}", "count", pks_json_count(analysis->flow_count), "exact",
                     !analysis->has_more_flows, "largest", largest);
}

static json_t *tcp_flow_json(const pks_tcp_flow *flow)
{
    static const char *const measure_keys[PKS_TCP_MEASURES] = {"data_gap_ns", "ack_gap_ns", "rtt_ns",
                                                               "in_flight_bytes"};
    const pks_flow_key *key = &flow->key;
    json_t *object = json_pack("{so so si si so sb}", "source", address_json(key->source, key->address_bytes),
                               "destination", address_json(key->destination, key->address_bytes),
                               "source_port", key->source_port, "destination_port", key->destination_port,
                               "start_s", pks_json_seconds(flow->start_ns), "exact", flow->is_exact);
    json_object_set_new(object, "segments", pks_json_count(flow->segments));
    json_object_set_new(object, "bytes", pks_json_count(flow->bytes));
    json_object_set_new(object, "acks", pks_json_count(flow->acks));
    json_object_set_new(object, "retransmitted_segments", pks_json_count(flow->retransmitted_segments));
    json_object_set_new(object, "retransmitted_bytes", pks_json_count(flow->retransmitted_bytes));
    json_object_set_new(object, "out_of_order_segments", pks_json_count(flow->out_of_order_segments));
    json_object_set_new(object, "handshake_ns",
                        flow->handshake_ns ? pks_json_count(flow->handshake_ns) : json_null());
    for (pks_tcp_measure measure = 0; measure < PKS_TCP_MEASURES; measure++) {
        g_autofree pks_gap_histogram *histogram = pks_samples_histogram(&flow->samples[measure]);
        json_object_set_new(object, measure_keys[measure], gaps_json(histogram));
    }
    return object;
}

static json_t *tcp_json(const pks_analysis *analysis)
{
    json_t *flows = json_array();
    for (guint i = 0; i < analysis->tcp_flows->len; i++)
        json_array_append_new(flows, tcp_flow_json(analysis->tcp_flows->pdata[i]));
    return json_pack("{sb so}", "exact", !analysis->has_more_tcp_flows, "flows", flows);
}

static json_t *bottleneck_json(const pks_analysis *analysis)
{
    const pks_hop_queue *queue = &analysis->queue;
    uint64_t hop_bps = analysis->options.bottleneck_bps;
    return json_pack("{so so so so sb}", "wire_bps", pks_json_count(hop_bps), "buffer_bytes",
                     pks_json_count((uint64_t)llround(queue->peak_bytes)), "max_delay_ns",
                     pks_json_rate(round(queue->peak_bytes / queue->bytes_per_ns)), "at_s",
                     pks_json_seconds(queue->peak_ns), "overloaded",
                     pks_analysis_mean_bps(analysis) > (double)hop_bps);
}

static json_t *capture_json(const pks_analysis *analysis, uint64_t link_bps)
{
    const pks_class_totals *all = &analysis->classes[PKS_CLASS_ALL];
    json_t *capture = json_object();
    json_object_set_new(capture, "files", pks_json_texts(analysis->paths));
    json_object_set_new(capture, "started", pks_json_utc(analysis->start_utc_ns));
    json_object_set_new(capture, "frames", pks_json_count(all->frames));
    json_object_set_new(capture, "bytes", pks_json_count(all->bytes));
    json_object_set_new(capture, "duration_s", pks_json_seconds(analysis->duration_ns));
    json_object_set_new(capture, "gap_ns", gaps_json(&all->gaps));
    json_object_set_new(capture, "mean_wire_bps", pks_json_rate(pks_analysis_mean_bps(analysis)));
    json_object_set_new(capture, "peak_wire_bps", windows_json(analysis, pks_analysis_peak_bps));
    json_object_set_new(capture, "busy_wire_bps", windows_json(analysis, pks_analysis_busy_bps));
    json_object_set_new(capture, "bursts", bursts_json(analysis->bursts));
    json_object_set_new(capture, "back_to_back",
                        json_pack("{so so sb}", "frames",
                                  pks_json_count(pks_analysis_back_to_back(analysis, link_bps)), "link_bps",
                                  pks_json_count(link_bps), "link_assumed",
                                  analysis->options.link_speed_bps == 0));
    if (analysis->options.bottleneck_bps)
        json_object_set_new(capture, "bottleneck", bottleneck_json(analysis));
    json_object_set_new(capture, "classes", classes_json(analysis));
    json_object_set_new(capture, "flows", flows_json(analysis));
    json_object_set_new(capture, "tcp", tcp_json(analysis));
    json_object_set_new(capture, "gap_histogram", histogram_json(&all->gaps));
    return capture;
}

static json_t *difference(const json_t *before, const json_t *after, const char *key)
{
    return json_integer(llround(pks_json_get_number(after, key) - pks_json_get_number(before, key)));
}

static json_t *change_json(const json_t *before, const json_t *after)
{
    json_t *gaps = json_object(), *value;
    const char *key;
    json_object_foreach(json_object_get(before, "gap_ns"), key, value) json_object_set_new(
        gaps, key, difference(json_object_get(before, "gap_ns"), json_object_get(after, "gap_ns"), key));
    return json_pack("{so so so}", "frames", difference(before, after, "frames"), "gap_ns", gaps,
                     "back_to_back",
                     difference(json_object_get(before, "back_to_back"),
                                json_object_get(after, "back_to_back"), "frames"));
}

json_t *pks_analysis_json(const pks_analysis *first, const pks_analysis *after, const GPtrArray *warnings)
{
    pks_analysis_pair pair = pks_analysis_pair_of(first, after);
    uint64_t link_bps = pks_analysis_pair_link_bps(&pair);
    json_t *report = json_pack("{si}", "version", PKS_REPORT_VERSION);
    json_object_update_new(report, capture_json(first, link_bps));
    if (after) {
        json_t *second = capture_json(after, link_bps);
        json_object_set_new(report, "after", second);
        json_object_set_new(report, "change", change_json(report, second));
    }
    json_object_set_new(report, "warnings", pks_json_texts(warnings));
    return report;
}
