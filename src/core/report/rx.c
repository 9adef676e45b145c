#include "report/rx.h"

#include "base/clock.h"
#include "measure/flows.h"
#include "report/json.h"

enum {
    MAX_LISTED_FLOWS = 4096
};

static void set_count(json_t *object, const char *key, uint64_t count)
{
    /* Signed: an interval takes back the loss of an earlier one when a late frame fills its gap. */
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

char *pks_rx_stream_name(const pks_program *program, uint32_t stream)
{
    return program && stream < pks_program_stream_count(program)
               ? g_strdup(pks_program_stream_spec(program, stream)->name)
               : g_strdup_printf("s%u", stream + 1);
}

pks_rx_rates pks_rx_rates_over(const pks_rx_counts *counts, double time_ns)
{
    double per_second = time_ns > 0 ? PKS_NS_PER_S / time_ns : 0;
    double pps = (double)counts->frames * per_second, data_bps = (double)counts->bytes * 8 * per_second;
    return (pks_rx_rates){pps, data_bps, data_bps + pps * PKS_WIRE_OVERHEAD_BYTES * 8};
}

double pks_rx_span_ns(const pks_rx_stream *stream)
{
    double frames = (double)(stream->counts.frames + stream->counts.corrupted);
    if (frames < 2 || stream->last_frame_ns <= stream->first_frame_ns)
        return 0;
    return (double)(stream->last_frame_ns - stream->first_frame_ns) * frames / (frames - 1);
}

static json_t *counts_json(const pks_rx_counts *counts, double time_ns)
{
    json_t *rx = json_object();
    set_count(rx, "frames", counts->frames);
    set_count(rx, "bytes", counts->bytes);
    set_count(rx, "lost", counts->lost);
    set_count(rx, "reordered", counts->reordered);
    set_count(rx, "duplicated", counts->duplicated);
    set_count(rx, "corrupted", counts->corrupted);
    set_count(rx, "altered", counts->altered);
    set_count(rx, "misdelivered", counts->misdelivered);
    set_count(rx, "unchecked", counts->unchecked);
    pks_rx_rates rates = pks_rx_rates_over(counts, time_ns);
    json_object_set_new(rx, "pps", pks_json_rate(rates.pps));
    json_object_set_new(rx, "data_bps", pks_json_rate(rates.data_bps));
    json_object_set_new(rx, "wire_bps", pks_json_rate(rates.wire_bps));
    return rx;
}

void pks_json_set_delays(json_t *object, const char *key, const pks_delays *delays)
{
    if (delays->samples == 0)
        return;
    json_object_set_new(object, key,
                        json_pack("{sI sI sI sI sI sI}", "min", (json_int_t)delays->min, "mean",
                                  (json_int_t)delays->mean, "p50", (json_int_t)delays->p50, "p99",
                                  (json_int_t)delays->p99, "p99_9", (json_int_t)delays->p99_9, "max",
                                  (json_int_t)delays->max));
}

static void set_results(json_t *object, const pks_rx_stream *stream)
{
    json_t *rx = counts_json(&stream->counts, pks_rx_span_ns(stream));
    set_count(rx, "longest_outage_ns", stream->longest_outage_ns);
    json_object_set_new(rx, "first_frame", pks_json_utc(stream->first_frame_ns));
    json_object_set_new(rx, "last_frame", pks_json_utc(stream->last_frame_ns));
    json_object_set_new(object, "rx", rx);
    pks_json_set_delays(object, "latency_ns", &stream->latency);
    pks_json_set_delays(object, "jitter_ns", &stream->jitter);
    pks_json_set_delays(object, "pdv_ns", &stream->pdv);
}

json_t *pks_changes_json(const pks_rx_stream *stream)
{
    json_t *changes = json_array();
    for (uint32_t i = 0; i < stream->change_count; i++) {
        const pks_change *change = &stream->changes[i];
        json_array_append_new(
            changes, json_pack("{so so so so sb}", "field", pks_json_text(change->field), "sent",
                               pks_json_text(change->sent), "received", pks_json_text(change->received),
                               "frames", pks_json_count(change->frames), "allowed", change->is_allowed));
    }
    return changes;
}

static void set_port_counts(json_t *rx, const pks_rx_results *before, const pks_rx_results *now)
{
    set_count(rx, "foreign", now->foreign - before->foreign);
    set_count(rx, "tester_drops", now->tester_drops - before->tester_drops);
    set_count(rx, "port_errors", now->port_errors - before->port_errors);
    set_count(rx, "icmp_errors", now->icmp_errors - before->icmp_errors);
    set_count(rx, "crc_errors", now->crc_errors - before->crc_errors);
    set_count(rx, "fec_corrected", now->fec_corrected - before->fec_corrected);
    set_count(rx, "fec_uncorrected", now->fec_uncorrected - before->fec_uncorrected);
    set_count(rx, "pauses_received", now->pauses_received - before->pauses_received);
    set_count(rx, "pauses_sent", now->pauses_sent - before->pauses_sent);
}

static void set_flows(json_t *object, const pks_rx_stream *result, const pks_program *program,
                      uint32_t stream)
{
    g_autoptr(GPtrArray) common = program ? pks_loss_in_common(result, program, stream) : NULL;
    if (common && common->len)
        json_object_set_new(object, "loss_in_common", pks_json_texts(common));
    if (!program || result->flow_count == 0)
        return;
    json_t *flows = json_array();
    g_autoptr(GArray) lossy = pks_lossy_flows(result, program, stream);
    for (guint i = 0; i < MIN(lossy->len, MAX_LISTED_FLOWS); i++) {
        uint32_t flow = g_array_index(lossy, uint32_t, i);
        g_autofree char *name = pks_flow_name(program, stream, flow);
        json_array_append_new(flows, json_pack("{so so so}", "flow", pks_json_text(name), "sent",
                                               pks_json_count(result->flows[flow].sent), "lost",
                                               pks_json_count(result->flows[flow].lost)));
    }
    set_count(object, "flows", result->flow_count);
    set_count(object, "lossy_flow_count", pks_flow_loss_of(result).lossy);
    json_object_set_new(object, "lossy_flows", flows);
    if (pks_loss_is_unbroken(result))
        json_object_set_new(object, "loss_is_unbroken", json_true());
}

/* The document's element for a stream; streams are asked for in order. */
static json_t *stream_element(json_t *document, const pks_program *program, uint32_t stream)
{
    json_t *streams = json_object_get(document, "streams");
    if (stream == json_array_size(streams)) {
        g_autofree char *name = pks_rx_stream_name(program, stream);
        json_array_append_new(streams, json_pack("{so}", "name", pks_json_text(name)));
    }
    return json_array_get(streams, stream);
}

static void make_stream_list(json_t *document)
{
    if (!json_is_array(json_object_get(document, "streams")))
        json_object_set_new(document, "streams", json_array());
}

void pks_rx_report_add_json(json_t *report, const pks_rx_results *results, const pks_program *program)
{
    set_results(report, &results->total);
    set_port_counts(json_object_get(report, "rx"), &(pks_rx_results){0}, results);
    json_object_set_new(report, "rx_clock", pks_json_text(results->clock));
    set_count(report, "rx_resolution_ns", results->resolution_ns);
    make_stream_list(report);
    for (uint32_t stream = 0; stream < results->stream_count; stream++) {
        json_t *element = stream_element(report, program, stream);
        set_results(element, &results->streams[stream]);
        set_flows(element, &results->streams[stream], program, stream);
        if (program)
            json_object_set_new(element, "changes", pks_changes_json(&results->streams[stream]));
    }
}

static void set_change(json_t *object, const pks_rx_counts *before, const pks_rx_counts *now,
                       uint64_t interval_ns)
{
    pks_rx_counts change = {
        .frames = now->frames - before->frames,
        .bytes = now->bytes - before->bytes,
        .lost = now->lost - before->lost,
        .reordered = now->reordered - before->reordered,
        .duplicated = now->duplicated - before->duplicated,
        .corrupted = now->corrupted - before->corrupted,
        .altered = now->altered - before->altered,
        .unchecked = now->unchecked - before->unchecked,
    };
    json_object_set_new(object, "rx", counts_json(&change, (double)interval_ns));
}

void pks_rx_report_add_interval(json_t *interval, const pks_rx_results *before, const pks_rx_results *now,
                                const pks_program *program, uint64_t interval_ns)
{
    static const pks_rx_results nothing;
    before = before ? before : &nothing;
    set_change(interval, &before->total.counts, &now->total.counts, interval_ns);
    set_port_counts(json_object_get(interval, "rx"), before, now);
    make_stream_list(interval);
    for (uint32_t stream = 0; stream < now->stream_count; stream++) {
        const pks_rx_stream *earlier =
            stream < before->stream_count ? &before->streams[stream] : &nothing.total;
        set_change(stream_element(interval, program, stream), &earlier->counts, &now->streams[stream].counts,
                   interval_ns);
    }
}
