#include "report/acceptance.h"

#include "base/clock.h"
#include "plan/options.h"
#include "report/acceptance_tables.h"
#include "report/rx.h"
#include "report/tx.h"
#include "report/tx_text.h"

enum {
    MAX_SUMMARY_STREAMS = 32
};

static void append_end(GString *text, const pks_end *end)
{
    const pks_end_facts *facts = pks_end_get_facts(end);
    g_string_append_printf(text, "%s (%s%s%s)", facts->name, facts->info.backend,
                           *facts->info.mode ? ", " : "", facts->info.mode);
}

char *pks_acceptance_text_heading(const pks_rig *rig, uint64_t expected_ns)
{
    GString *text = g_string_new("Testing from ");
    append_end(text, rig->tx);
    if (rig->rx != rig->tx) {
        g_string_append(text, " to ");
        append_end(text, rig->rx);
    }
    if (rig->rx == rig->tx || rig->direction_count == 2)
        g_string_append(text, " and back");
    bool is_estimate = g_ascii_strcasecmp(pks_plan_text(rig->plan, "command"), "test") != 0;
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
    const pks_traffic_tally *tally = &sample->total;
    return g_strdup_printf("%9s  tx %s  rx %s  lost %s", pks_format_duration((double)sample->time_ns).text,
                           wire_rate(tally->sent_frames, tally->sent_bytes, sample->interval_ns).text,
                           wire_rate(tally->received_frames, tally->received_bytes, sample->interval_ns).text,
                           pks_format_count((uint64_t)MAX(sample->trial_total.lost, 0)).text);
}

char *pks_trial_text(const pks_trial *trial)
{
    GString *text = g_string_new(NULL);
    for (const pks_leg *leg = trial->legs; leg < trial->legs + trial->leg_count; leg++) {
        const pks_end_facts *from = pks_end_get_facts(leg->direction->from);
        json_auto_t *sent =
            pks_tx_report_new(leg->program, &from->info, &(pks_sender_options){.threads = from->threads});
        pks_tx_report_add_totals(sent, leg->program, leg->tx);
        g_autofree char *sending = pks_tx_text_summary(sent, MAX_SUMMARY_STREAMS);
        g_autofree char *receiving = pks_rx_report_text(leg->rx, leg->program);
        if (trial->leg_count > 1)
            g_string_append_printf(text, "\nFrom %s to %s:\n", from->name,
                                   pks_end_get_facts(leg->direction->to)->name);
        g_string_append_printf(text, "%s%s", sending, receiving);
    }
    return g_string_free(text, false);
}

static void append_column(GString **lines, const pks_column *column, const json_t *rows)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(cells, g_strdup(column->heading));
    size_t width = strlen(column->heading);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_ptr_array_add(cells,
                        pks_cell_text(pks_json_at(json_array_get(rows, i), column->path), column->kind));
        width = MAX(width, strlen(cells->pdata[i + 1]));
    }
    for (guint i = 0; i < cells->len; i++)
        g_string_append_printf(lines[i], "  %*s", pks_column_is_figures(column) ? (int)width : -(int)width,
                               (const char *)cells->pdata[i]);
}

static void append_table(GString *text, const char *title, const pks_column *columns, const json_t *rows)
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

char *pks_acceptance_text_tables(const json_t *report)
{
    GString *text = g_string_new(NULL);
    append_table(text, "Throughput", pks_throughput_columns, json_object_get(report, "throughput"));
    append_table(text, "Latency at the throughput rate", pks_latency_columns,
                 json_object_get(report, "latency"));
    append_table(text, "Frame loss", pks_frame_loss_columns, json_object_get(report, "frame_loss"));
    append_table(text, "Back-to-back: frames in the longest burst without loss", pks_back_to_back_columns,
                 json_object_get(report, "back_to_back"));
    const json_t *services = json_object_get(report, "services");
    for (size_t i = 0; i < json_array_size(services); i++) {
        const json_t *service = json_array_get(services, i);
        g_autofree char *title =
            g_strdup_printf("Service %s: CIR %s, EIR %s", pks_json_get_text(service, "name"),
                            pks_format_bps(pks_json_get_number(service, "cir_bps")).text,
                            pks_format_bps(pks_json_get_number(service, "eir_bps")).text);
        append_table(text, title, pks_step_columns, json_object_get(service, "steps"));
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
