#include "report/rx.h"

#include "measure/flows.h"
#include "report/tx_text.h"

enum {
    MAX_TABLE_STREAMS = 32,
    MIN_NAME_COLUMNS = 12,
    MAX_NAMED_FLOWS = 8,
    MAX_FLOW_LINES = 8,
    MAX_CHANGE_LINES = 16,
};

static pks_text delay_text(int64_t delay_ns)
{
    pks_text text;
    g_snprintf(text.text, sizeof text.text, "%s%s", delay_ns < 0 ? "-" : "",
               pks_format_duration((double)ABS(delay_ns)).text);
    return text;
}

static void append_delays(GString *text, const char *label, const pks_delays *delays)
{
    g_string_append_printf(text, "  %-11s min %s, median %s, 99%% %s, 99.9%% %s, max %s\n", label,
                           delay_text(delays->min).text, delay_text(delays->p50).text,
                           delay_text(delays->p99).text, delay_text(delays->p99_9).text,
                           delay_text(delays->max).text);
}

static void append_count(GString *text, const char *label, uint64_t count, const char *remark)
{
    if (count)
        g_string_append_printf(text, "  %-11s %s%s\n", label, pks_format_count(count).text, remark);
}

static void append_loss(GString *text, const pks_rx_stream *total)
{
    const pks_rx_counts *counts = &total->counts;
    g_string_append_printf(text, "  lost        %s", pks_format_count(counts->lost).text);
    if (counts->lost)
        g_string_append_printf(text, " (%.3g%%)",
                               100.0 * (double)counts->lost /
                                   (double)(counts->frames + counts->corrupted + counts->lost));
    if (total->longest_outage_ns)
        g_string_append_printf(text, ", longest outage %s",
                               pks_format_duration((double)total->longest_outage_ns).text);
    g_string_append_c(text, '\n');
}

static void append_totals(GString *text, const pks_rx_results *results)
{
    const pks_rx_stream *total = &results->total;
    double span_ns = pks_rx_span_ns(total);
    g_string_append_printf(text, "Received %s test frame%s (%s bytes)",
                           pks_format_count(total->counts.frames).text, total->counts.frames == 1 ? "" : "s",
                           pks_format_count(total->counts.bytes).text);
    if (span_ns > 0) {
        pks_rx_rates rates = pks_rx_rates_over(&total->counts, span_ns);
        g_string_append_printf(text, " in %s\n  wire rate   %s\n  data rate   %s\n  frame rate  %s",
                               pks_format_duration(span_ns).text, pks_format_bps(rates.wire_bps).text,
                               pks_format_bps(rates.data_bps).text, pks_format_pps(rates.pps).text);
    }
    g_string_append_c(text, '\n');
    append_loss(text, total);
    append_count(text, "corrupted", total->counts.corrupted, "");
    append_count(text, "altered", total->counts.altered, ", a header was changed");
    append_count(text, "misdelivered", total->counts.misdelivered, "");
    append_count(text, "duplicated", total->counts.duplicated, "");
    append_count(text, "reordered", total->counts.reordered, "");
    append_count(text, "foreign", results->foreign, ", not of this run");
    append_count(text, "own drops", results->tester_drops, ", by this host and not by the link");
    append_count(text, "port errors", results->port_errors, ", refused by the device");
    append_count(text, "CRC errors", results->crc_errors, "");
    append_count(text, "FEC", results->fec_corrected, " corrected");
    append_count(text, "FEC", results->fec_uncorrected, " not corrected");
    append_count(text, "pauses", results->pauses_sent, " sent by the receiving port");
    append_count(text, "pauses", results->pauses_received, " received by the receiving port");
    if (results->icmp_error)
        g_string_append_printf(text, "  %-11s %s, the first: %s\n", "ICMP errors",
                               pks_format_count(results->icmp_errors).text, results->icmp_error);
    if (total->latency.samples)
        append_delays(text, "latency", &total->latency);
    if (total->jitter.samples)
        append_delays(text, "jitter", &total->jitter);
    if (total->pdv.samples)
        append_delays(text, "PDV", &total->pdv);
    if (total->latency.samples || total->jitter.samples)
        g_string_append_printf(text, "  %-11s %s, good to about %s; jitter is IPDV within each flow\n",
                               "clock", results->clock ? results->clock : "unknown",
                               pks_format_duration((double)results->resolution_ns).text);
}

static void append_row(GString *text, const pks_rx_stream *stream, const char *cell, bool has_latency)
{
    const pks_rx_counts *counts = &stream->counts;
    const pks_delays *delays = has_latency ? &stream->latency : &stream->jitter;
    g_string_append_printf(
        text, "  %s %15s %13s %10s %9s %10s %10s %12s\n", cell, pks_format_count(counts->frames).text,
        pks_format_count(counts->lost).text, pks_format_count(counts->corrupted).text,
        pks_format_count(counts->altered).text, pks_format_count(counts->duplicated).text,
        pks_format_count(counts->reordered).text, delays->samples ? delay_text(delays->p99).text : "-");
}

/* Where a stream with faults would be left out, only those with faults are shown. */
static void append_streams(GString *text, const pks_rx_results *results, const pks_program *program)
{
    bool has_latency = results->total.latency.samples > 0;
    bool only_faults = false;
    for (uint32_t stream = MAX_TABLE_STREAMS; stream < results->stream_count; stream++)
        only_faults |= pks_rx_faults(&results->streams[stream].counts) > 0;
    size_t columns = MIN_NAME_COLUMNS;
    for (uint32_t stream = 0; program && stream < pks_program_stream_count(program); stream++)
        columns =
            CLAMP(strlen(pks_program_stream_spec(program, stream)->name), columns, PKS_MAX_NAME_COLUMNS);
    g_string_append_printf(text, "\n  %-*s %15s %13s %10s %9s %10s %10s %12s\n", (int)columns, "stream",
                           "frames", "lost", "corrupted", "altered", "duplicated", "reordered",
                           has_latency ? "latency 99%" : "jitter 99%");
    uint32_t shown = 0;
    for (uint32_t stream = 0; stream < results->stream_count && shown < MAX_TABLE_STREAMS; stream++) {
        if (only_faults && !pks_rx_faults(&results->streams[stream].counts))
            continue;
        g_autofree char *name = pks_rx_stream_name(program, stream);
        g_autofree char *cell = pks_text_column(name, columns);
        append_row(text, &results->streams[stream], cell, has_latency);
        shown++;
    }
    if (shown < results->stream_count)
        g_string_append_printf(text, "  and %s more; --csv and --json list them all\n",
                               pks_format_count(results->stream_count - shown).text);
}

static char *describe_flows(const pks_rx_stream *result, const pks_program *program, uint32_t stream)
{
    pks_flow_loss loss = pks_flow_loss_of(result);
    pks_text lossy = pks_format_count(loss.lossy), used = pks_format_count(loss.used);
    if (loss.lossy == 0)
        return NULL;
    if (!loss.is_concentrated && pks_loss_is_unbroken(result))
        return g_strdup_printf("the frames were lost in %s unbroken run%s, whatever their flow",
                               pks_format_count(result->outage_count).text,
                               result->outage_count == 1 ? "" : "s");
    if (loss.lossy == loss.used)
        return g_strdup_printf("all %s flows lost frames", used.text);
    if (!loss.is_concentrated)
        return g_strdup_printf("%s of %s flows lost frames, which could be chance", lossy.text, used.text);

    GString *text = g_string_new(NULL);
    g_string_printf(text, "only %s of %s flows lost frames", lossy.text, used.text);
    g_autoptr(GArray) worst = pks_lossy_flows(result, program, stream);
    for (guint i = 0; i < MIN(worst->len, MAX_NAMED_FLOWS); i++) {
        g_autofree char *name = pks_flow_name(program, stream, g_array_index(worst, uint32_t, i));
        g_string_append_printf(text, "%s %s", i ? "," : ":", name);
    }
    if (loss.lossy > MAX_NAMED_FLOWS)
        g_string_append_printf(text, " and %s more", pks_format_count(loss.lossy - MAX_NAMED_FLOWS).text);
    return g_string_free(text, false);
}

char *pks_rx_report_flows(const pks_rx_results *results, const pks_program *program, uint32_t stream)
{
    const pks_rx_stream *result = &results->streams[stream];
    g_autoptr(GPtrArray) common = program ? pks_loss_in_common(result, program, stream) : NULL;
    if (!common || common->len == 0)
        return common ? describe_flows(result, program, stream) : NULL;
    g_ptr_array_add(common, NULL);
    g_autofree char *list = g_strjoinv(" and ", (char **)common->pdata);
    pks_flow_loss loss = pks_flow_loss_of(result);
    return loss.is_concentrated
               ? g_strdup_printf("only frames with %s were lost, in %s of %s flows", list,
                                 pks_format_count(loss.lossy).text, pks_format_count(loss.used).text)
               : g_strdup_printf("only frames with %s were lost", list);
}

static void append_flows(GString *text, const pks_rx_results *results, const pks_program *program)
{
    for (uint32_t stream = 0, shown = 0; stream < results->stream_count && shown < MAX_FLOW_LINES; stream++) {
        g_autofree char *flows = pks_rx_report_flows(results, program, stream);
        if (!flows)
            continue;
        g_autofree char *name = pks_rx_stream_name(program, stream);
        g_autofree char *cell = pks_text_column(name, PKS_MAX_NAME_COLUMNS);
        g_string_append_printf(text, "%s  %s: %s\n", shown++ ? "" : "\n", g_strchomp(cell), flows);
    }
}

static void append_changes(GString *text, const pks_rx_results *results, const pks_program *program)
{
    uint32_t count = 0;
    for (uint32_t stream = 0; stream < results->stream_count; stream++) {
        g_autofree char *name = pks_rx_stream_name(program, stream);
        g_autofree char *cell = pks_text_column(name, PKS_MAX_NAME_COLUMNS);
        for (uint32_t i = 0; i < results->streams[stream].change_count; i++) {
            const pks_change *change = &results->streams[stream].changes[i];
            if (count++ < MAX_CHANGE_LINES)
                g_string_append_printf(
                    text, "%s  %s: %s %s -> %s in %s frames, %s\n", count == 1 ? "\nHeader changes\n" : "",
                    g_strchomp(cell), change->field, change->sent, change->received,
                    pks_format_count(change->frames).text, change->is_allowed ? "allowed" : "not allowed");
        }
    }
    if (count > MAX_CHANGE_LINES)
        g_string_append_printf(text, "  and %s more; --json lists them all\n",
                               pks_format_count(count - MAX_CHANGE_LINES).text);
}

char *pks_rx_report_text(const pks_rx_results *results, const pks_program *program)
{
    GString *text = g_string_new(NULL);
    append_totals(text, results);
    if (results->stream_count > 1)
        append_streams(text, results, program);
    append_flows(text, results, program);
    append_changes(text, results, program);
    return g_string_free(text, false);
}

void pks_rx_report_warn_of_flows(const pks_rx_results *results, const pks_program *program,
                                 GPtrArray *warnings)
{
    for (uint32_t stream = 0; stream < results->stream_count; stream++) {
        const pks_stream_spec *spec = pks_program_stream_spec(program, stream);
        const pks_rx_counts *counts = &results->streams[stream].counts;
        const char *key = pks_flow_field_left_out(program, stream);
        if (key && counts->lost && counts->frames) {
            pks_warn(
                warnings,
                "stream %s: loss is not given by %s, which makes more than %s flows; to look for a bad path, "
                "rotate fewer values",
                spec->name, key, pks_format_count(pks_flow_limit(program)).text);
            return;
        }
    }
}

void pks_rx_report_warn(const pks_rx_results *results, GPtrArray *warnings)
{
    if (results->total.counts.unchecked)
        pks_warn(
            warnings,
            "%s frames have no checksum to go by, so damage to their payload would not be seen; send UDP or "
            "TCP with automatic checksums, or use pktsmith test",
            pks_format_count(results->total.counts.unchecked).text);
    if (results->other_runs)
        pks_warn(warnings,
                 "%s test frames of another run came in and are counted as foreign; is another sender "
                 "running?",
                 pks_format_count(results->other_runs).text);
    if (results->total.latency.min < 0)
        pks_warn(
            warnings,
            "a frame arrived %s before it was sent, so the clocks disagree and latency is wrong; synchronise "
            "them, or leave out --synced-clocks",
            delay_text(-results->total.latency.min).text);
}
