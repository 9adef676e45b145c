#include "report/acceptance/acceptance.h"

#include "base/clock.h"
#include "report/acceptance/acceptance_tables.h"
#include "report/ports.h"
#include "report/rx.h"
#include "report/tx.h"
#include "report/tx_text.h"

enum {
    MAX_SUMMARY_STREAMS = 32
};

static void append_end(GString *text, const char *before, const pks_end *end)
{
    g_string_append_printf(text, "%s%s (%s%s%s)", before, end->config->given, end->info.backend,
                           *end->info.mode ? ", " : "", end->info.mode);
}

char *pks_acceptance_text_heading(const pks_session *session, uint64_t expected_ns)
{
    GString *text = g_string_new(session->config->sending.is_test ? "Testing" : "Sending");
    PKS_FOR_EACH_END (end, &session->bed) {
        g_autofree char *named = g_strdup_printf("%s %s=", end->index ? "," : " on", end->config->name);
        append_end(text, session->config->has_named_ports ? named : end->index ? " to " : " from ", end);
    }
    if (pks_config_is_loop(session->config) || session->config->is_bidirectional)
        g_string_append(text, " and back");
    bool is_estimate = session->config->command & (PKS_FOR_RFC2544 | PKS_FOR_Y1564);
    if (expected_ns)
        g_string_append_printf(text, is_estimate ? "; it should take about %s" : " for %s",
                               pks_format_duration((double)expected_ns).text);
    return g_string_free(text, false);
}

static pks_text wire_rate(int64_t frames, int64_t bytes, uint64_t interval_ns)
{
    double bits = 8 * (double)MAX(bytes + frames * PKS_WIRE_OVERHEAD_BYTES, 0);
    return pks_format_bps(bits * (double)PKS_NS_PER_S / (double)MAX(interval_ns, 1));
}

char *pks_sample_text(const pks_sample *sample)
{
    const pks_traffic_counts *counts = &sample->all.change;
    return g_strdup_printf(
        "%9s  tx %s  rx %s  lost %s", pks_format_duration((double)sample->time_ns).text,
        wire_rate(counts->sent_frames, counts->sent_bytes, sample->interval_ns).text,
        wire_rate(counts->received_frames, counts->received_bytes, sample->interval_ns).text,
        pks_format_count((uint64_t)MAX(sample->all.so_far.lost, 0)).text);
}

/* Takes `text` over. */
static char *in_ascii(char *text)
{
    GString *plain = g_string_new(text);
    g_string_replace(plain, " → ", " to ", 0);
    g_free(text);
    return g_string_free(plain, false);
}

static void append_column(GString **lines, const pks_column *column, const json_t *rows)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(cells, g_strdup(column->heading));
    size_t width = strlen(column->heading);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_ptr_array_add(cells, in_ascii(pks_column_text(column, json_array_get(rows, i))));
        width = MAX(width, strlen(cells->pdata[i + 1]));
    }
    for (guint i = 0; i < cells->len; i++)
        g_string_append_printf(lines[i], "  %*s", pks_column_is_figures(column) ? (int)width : -(int)width,
                               (const char *)cells->pdata[i]);
}

void pks_append_table(GString *text, const char *title, const pks_column *columns, const json_t *rows)
{
    size_t line_count = json_array_size(rows) + 1;
    if (line_count == 1)
        return;
    g_autofree GString **lines = g_new(GString *, line_count);
    for (size_t i = 0; i < line_count; i++)
        lines[i] = g_string_new(NULL);
    for (const pks_column *column = columns; column->heading; column++)
        if (pks_column_is_used(column, rows))
            append_column(lines, column, rows);
    g_string_append_printf(text, "\n%s\n", title);
    for (size_t i = 0; i < line_count; i++) {
        g_autofree char *line = g_string_free(lines[i], false);
        g_string_append_printf(text, "%s\n", g_strchomp(line));
    }
}

/* Of many streams, those with faults. */
static void append_named_streams(GString *text, const json_t *streams)
{
    static const pks_column columns[] = {
        {"Stream", "name", PKS_CELL_TEXT},
        {"From", "from", PKS_CELL_TEXT},
        {"To", "to", PKS_CELL_TEXT},
        {"Sent", "tx.frames", PKS_CELL_COUNT},
        {"Received", "rx.frames", PKS_CELL_COUNT},
        {"At", "rx.wire_bps", PKS_CELL_BPS},
        {"Lost", "rx.lost", PKS_CELL_FAULTS},
        {"In allowed outages", "rx.lost_in_allowed_outages", PKS_CELL_COUNT},
        {"Misdelivered", "rx.misdelivered", PKS_CELL_FAULTS},
        {"Latency 99%", "latency_ns.p99", PKS_CELL_NS},
        {0},
    };
    json_auto_t *shown = json_array();
    for (size_t i = 0; i < json_array_size(streams) && json_array_size(shown) < MAX_SUMMARY_STREAMS; i++) {
        const json_t *rx = json_object_get(json_array_get(streams, i), "rx");
        if (json_array_size(streams) <= MAX_SUMMARY_STREAMS || pks_json_get_count(rx, "lost") ||
            pks_json_get_count(rx, "misdelivered"))
            json_array_append(shown, json_array_get(streams, i));
    }
    pks_append_table(text, "Streams", columns, shown);
    if (json_array_size(shown) < json_array_size(streams))
        g_string_append_printf(text, "  --csv and --json list all %zu streams\n", json_array_size(streams));
}

static void append_log(GString *text, const char *title, const pks_column *columns, const json_t *rows)
{
    json_auto_t *shown = json_array();
    for (size_t i = 0; i < MIN(json_array_size(rows), MAX_SUMMARY_STREAMS); i++)
        json_array_append(shown, json_array_get(rows, i));
    pks_append_table(text, title, columns, shown);
    if (json_array_size(shown) < json_array_size(rows))
        g_string_append(text, "  --csv and --json list more\n");
}

static char *with_logs(GString *text, const json_t *report)
{
    if (pks_report_times_outages(report))
        append_log(text, "Outages", pks_outage_columns, json_object_get(report, "outages"));
    append_log(text, "Events", pks_event_columns, json_object_get(report, "events"));
    return g_string_free(text, false);
}

char *pks_trial_text(const pks_trial *trial, const json_t *report)
{
    const pks_run *run = &trial->run;
    if (run->bed->config->has_named_ports) {
        g_autofree char *matrix = pks_matrix_text(report);
        g_autofree char *totals = pks_rx_report_text(run->received, NULL);
        GString *text = g_string_new(totals);
        append_named_streams(g_string_append(text, matrix), json_object_get(report, "streams"));
        return with_logs(text, report);
    }
    GString *text = g_string_new(NULL);
    PKS_FOR_EACH_LEG (leg, run) {
        const pks_end *from = leg->from;
        json_auto_t *sent = pks_tx_report(leg);
        g_autofree char *sending = pks_tx_text_summary(sent, MAX_SUMMARY_STREAMS);
        g_autofree char *receiving = pks_rx_report_text(leg->rx, leg->program);
        if (run->count > 1)
            g_string_append_printf(text, "\nFrom %s to %s:\n", from->config->given,
                                   run->bed->config->ports[1 - from->index].given);
        g_string_append_printf(text, "%s%s", sending, receiving);
    }
    return with_logs(text, report);
}

char *pks_acceptance_text_tables(const json_t *report)
{
    GString *text = g_string_new(NULL);
    pks_append_table(text, "Throughput", pks_throughput_columns, json_object_get(report, "throughput"));
    pks_append_table(text, "Latency at the throughput rate", pks_latency_columns,
                     json_object_get(report, "latency"));
    pks_append_table(text, "Frame loss", pks_frame_loss_columns, json_object_get(report, "frame_loss"));
    pks_append_table(text, "Back-to-back: frames in the longest burst without loss", pks_back_to_back_columns,
                     json_object_get(report, "back_to_back"));
    pks_append_table(text, "Recovery from an overload", pks_recovery_columns,
                     json_object_get(report, "recovery"));
    pks_append_table(text, "Reset", pks_reset_columns, json_object_get(report, "reset"));
    const json_t *services = json_object_get(report, "services");
    for (size_t i = 0; i < json_array_size(services); i++) {
        const json_t *service = json_array_get(services, i);
        g_autofree char *terms = pks_service_terms_text(service);
        g_autofree char *title = g_strdup_printf("Service %s: %s", pks_json_get_text(service, "name"), terms);
        pks_append_table(text, title, pks_step_columns, json_object_get(service, "steps"));
        pks_append_table(text, "Its loss and delay", pks_step_quality_of(report).columns,
                         json_object_get(service, "steps"));
        pks_append_table(text, "Its control protocols", pks_control_columns,
                         json_object_get(service, "control_protocols"));
    }
    const json_t *paths = json_object_get(report, "paths");
    pks_append_table(text, "Largest frames, without the FCS", pks_path_columns, paths);
    bool is_in_verdict = json_array_size(paths) == 1 && !json_array_size(json_object_get(report, "reasons"));
    for (size_t i = 0; i < json_array_size(paths) && !is_in_verdict; i++) {
        const json_t *path = json_array_get(paths, i);
        g_autofree char *way = in_ascii(pks_direction_text(path));
        if (*pks_json_get_text(path, "finding"))
            g_string_append_printf(text, "  %s, %s: %s\n", pks_json_get_text(path, "name"), way,
                                   pks_json_get_text(path, "finding"));
    }
    return g_string_free(text, false);
}

char *pks_acceptance_text_verdict(const json_t *report)
{
    GString *text = g_string_new(pks_verdict_headline(report));
    const json_t *reasons = json_object_get(report, "reasons");
    g_autofree char *summary = pks_pass_summary(report);
    if (json_array_size(reasons) == 0)
        g_string_append_printf(text, ": %s", summary);
    for (size_t i = 0; i < json_array_size(reasons); i++)
        g_string_append_printf(text, "\n  - %s", json_string_value(json_array_get(reasons, i)));
    return g_string_free(text, false);
}
