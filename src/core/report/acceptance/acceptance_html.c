/* The page: the verdict, the set-up, the results, and how to run it again. */
#include "report/acceptance/acceptance.h"

#include "report/acceptance/acceptance_charts.h"
#include "report/acceptance/acceptance_tables.h"
#include "report/ports.h"

enum {
    MAX_TABLE_ROWS = 500,
    MAX_FLOW_ROWS = 32,
};

static const pks_column port_columns[] = {
    {"Role", "role", PKS_CELL_TEXT},     {"Port", "name", PKS_CELL_TEXT},
    {"Host", "host", PKS_CELL_TEXT},     {"Linux", "kernel", PKS_CELL_TEXT},
    {"Driver", "driver", PKS_CELL_TEXT}, {"Backend", "backend", PKS_CELL_TEXT},
    {"MAC", "mac", PKS_CELL_TEXT},       {"Speed", "speed_bps", PKS_CELL_BPS},
    {"MTU", "mtu", PKS_CELL_BYTES},      {0},
};

static const pks_column count_columns[] = {
    {"Stream", "name", PKS_CELL_TEXT},
    {"Direction", "direction", PKS_CELL_WORD},
    {"Wire rate", "tx.wire_bps", PKS_CELL_BPS},
    {"Sent", "tx.frames", PKS_CELL_COUNT},
    {"Received", "rx.frames", PKS_CELL_COUNT},
    {"Received rate", "rx.wire_bps", PKS_CELL_BPS},
    {"Lost", "rx.lost", PKS_CELL_FAULTS},
    {"Corrupted", "rx.corrupted", PKS_CELL_FAULTS},
    {"Altered", "rx.altered", PKS_CELL_FAULTS},
    {"Limit", "limits.lost", PKS_CELL_COUNT},
    {"Duplicated", "rx.duplicated", PKS_CELL_FAULTS},
    {"Reordered", "rx.reordered", PKS_CELL_FAULTS},
    {"Misdelivered", "rx.misdelivered", PKS_CELL_FAULTS},
    {0},
};

static const pks_column delay_columns[] = {
    {"Stream", "name", PKS_CELL_TEXT},
    {"Direction", "direction", PKS_CELL_WORD},
    {"Latency: min", "latency_ns.min", PKS_CELL_NS},
    {"mean", "latency_ns.mean", PKS_CELL_NS},
    {"99%", "latency_ns.p99", PKS_CELL_NS},
    {"max", "latency_ns.max", PKS_CELL_NS},
    {"limit", "limits.latency_ns", PKS_CELL_NS},
    {"Jitter: mean", "jitter_ns.mean", PKS_CELL_NS},
    {"99%", "jitter_ns.p99", PKS_CELL_NS},
    {"max", "jitter_ns.max", PKS_CELL_NS},
    {"limit", "limits.jitter_ns", PKS_CELL_NS},
    {"PDV: 99.9%", "pdv_ns.p99_9", PKS_CELL_NS},
    {"limit", "limits.pdv_ns", PKS_CELL_NS},
    {0},
};

static const pks_column change_columns[] = {
    {"Stream", "name", PKS_CELL_TEXT},       {"Direction", "direction", PKS_CELL_WORD},
    {"Field", "field", PKS_CELL_TEXT},       {"Sent", "sent", PKS_CELL_TEXT},
    {"Received", "received", PKS_CELL_TEXT}, {"Frames", "frames", PKS_CELL_COUNT},
    {"Allowed", "ruling", PKS_CELL_TEXT},    {0},
};

static const pks_column flow_columns[] = {
    {"Flow", "flow", PKS_CELL_TEXT},
    {"Sent", "sent", PKS_CELL_COUNT},
    {"Lost", "lost", PKS_CELL_FAULTS},
    {0},
};

static pks_html_tone tone_of_verdict(const char *verdict)
{
    return g_str_equal(verdict, "pass")   ? PKS_HTML_GOOD
           : g_str_equal(verdict, "fail") ? PKS_HTML_BAD
                                          : PKS_HTML_CAUTION;
}

static void add_cell(pks_html *page, const pks_column *column, const json_t *row)
{
    const json_t *value = pks_json_at(row, column->path);
    g_autofree char *text = pks_cell_text(value, column->kind);
    pks_html_tone tone = PKS_HTML_PLAIN;
    if (column->kind == PKS_CELL_VERDICT)
        tone = tone_of_verdict(text);
    else if (column->kind == PKS_CELL_FAULTS && json_number_value(value) > 0)
        tone = PKS_HTML_BAD;
    else if (column->kind == PKS_CELL_WORD && g_str_equal(text, "tester"))
        tone = PKS_HTML_CAUTION;
    pks_html_toned_cell(page, tone, "%s", text);
}

static void add_table(pks_html *page, const pks_column *columns, const json_t *rows, size_t max_rows)
{
    g_autoptr(GPtrArray) used = g_ptr_array_new();
    g_autoptr(GPtrArray) headings = g_ptr_array_new_null_terminated(0, g_free, true);
    for (const pks_column *column = columns; column->heading; column++) {
        if (!pks_column_is_used(column, rows))
            continue;
        g_ptr_array_add(used, (gpointer)column);
        g_ptr_array_add(headings,
                        g_strconcat(pks_column_is_figures(column) ? ">" : "", column->heading, NULL));
    }
    if (used->len == 0)
        return;
    pks_html_table(page, (const char *const *)headings->pdata);
    for (size_t i = 0; i < MIN(json_array_size(rows), max_rows); i++)
        for (guint k = 0; k < used->len; k++)
            add_cell(page, used->pdata[k], json_array_get(rows, i));
    if (json_array_size(rows) > max_rows)
        pks_html_note(page, "The JSON and CSV reports have %zu more rows.", json_array_size(rows) - max_rows);
}

static char *as_sentence(const char *text)
{
    char *sentence = g_strconcat(text ? text : "", ".", NULL);
    sentence[0] = g_ascii_toupper(sentence[0]);
    return sentence;
}

static void add_figure(pks_html *page, const char *label, const json_t *value, pks_cell_kind kind)
{
    g_autofree char *text = pks_cell_text(value, kind);
    if (value)
        pks_html_figure(page, label, text);
}

static void add_verdict(pks_html *page, const json_t *report)
{
    const json_t *reasons = json_object_get(report, "reasons"),
                 *warnings = json_object_get(report, "warnings");
    g_autoptr(GPtrArray) lines = g_ptr_array_new_null_terminated(1, g_free, true);
    g_autofree char *summary = pks_pass_summary(report);
    pks_html_tone tone = tone_of_verdict(pks_json_get_text(report, "verdict"));
    if (tone == PKS_HTML_GOOD)
        g_ptr_array_add(lines, as_sentence(summary));
    for (size_t i = 0; i < json_array_size(reasons); i++)
        g_ptr_array_add(lines, as_sentence(json_string_value(json_array_get(reasons, i))));
    pks_html_banner(page, tone, pks_verdict_headline(report), (const char *const *)lines->pdata);

    if (json_array_size(json_object_get(report, "streams"))) {
        add_figure(page,
                   json_object_get(report, "directions") ? "sent, both ways together" : "wire rate sent",
                   pks_json_at(report, "tx.wire_bps"), PKS_CELL_BPS);
        add_figure(page, "frames sent", pks_json_at(report, "tx.frames"), PKS_CELL_COUNT);
        add_figure(page, "frames lost", pks_json_at(report, "rx.lost"), PKS_CELL_COUNT);
        add_figure(page, "latency, 99%", pks_json_at(report, "latency_ns.p99"), PKS_CELL_NS);
        add_figure(page, "jitter, 99%", pks_json_at(report, "jitter_ns.p99"), PKS_CELL_NS);
    }
    if (json_array_size(warnings))
        pks_html_subheading(page, "Notes");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        g_autofree char *sentence = as_sentence(json_string_value(json_array_get(warnings, i)));
        pks_html_item(page, "%s", sentence);
    }
}

static pks_text seconds_text(const json_t *object, const char *key)
{
    return pks_format_duration(1e9 * pks_json_get_number(object, key));
}

static void add_method(pks_html *page, const json_t *report)
{
    const json_t *method = json_object_get(report, "method");
    if (json_object_get(report, "services"))
        pks_html_fact(page, "Method",
                      "Follows ITU-T Y.1564; no conformance is claimed. Rates in the steps are "
                      "information rates, which count a frame with its FCS.");
    if (!method)
        return;
    g_autoptr(GString) protocols = g_string_new(NULL);
    const json_t *sources = json_object_get(method, "protocols");
    for (size_t i = 0; i < json_array_size(sources); i++) {
        g_autofree char *source = pks_cell_text(json_array_get(sources, i), PKS_CELL_TEXT);
        g_string_append_printf(protocols, "%s%s", i ? ", " : "", source);
    }
    pks_html_fact(page, "Method",
                  "RFC 2544, for isolated links (RFC 6815). Frame sizes include the FCS, and rates "
                  "are those of one direction.");
    pks_html_fact(page, "Protocol", "%s", protocols->str);
    pks_html_fact(page, "Trials", "%s (%s while searching), with waits of %s; searches to within %g%%",
                  seconds_text(method, "trial_s").text, seconds_text(method, "search_trial_s").text,
                  seconds_text(method, "settle_s").text, pks_json_get_number(method, "resolution_percent"));
}

static void add_setup(pks_html *page, const json_t *report)
{
    const json_t *setup = json_object_get(report, "setup");
    pks_html_heading(page, "Set-up");
    add_table(page, port_columns, json_object_get(setup, "ports"), MAX_TABLE_ROWS);
    add_method(page, report);
    pks_html_fact(page, "Duration", "%s, %s", seconds_text(report, "duration_s").text,
                  json_is_true(json_object_get(setup, "bidirectional")) ? "both ways at once" : "one way");
    pks_html_fact(page, "Loss allowed", "%s for each stream that has no limit of its own",
                  pks_json_get_text(setup, "max_loss"));
    pks_html_fact(page, "Rate tolerance", "%s", pks_json_get_text(setup, "rate_tolerance"));
    pks_html_fact(page, "Arrival times", "%s%s", pks_json_get_text(report, "rx_clock"),
                  json_is_true(json_object_get(setup, "shared_clock"))
                      ? ""
                      : "; the two machines' clocks are not known to agree, so there is no one-way latency");
    pks_html_fact(page, "Tester",
                  "pktsmith %s, seed %" G_GUINT64_FORMAT ", sending threads: %" G_GUINT64_FORMAT,
                  pks_json_get_text(setup, "pktsmith"), pks_json_get_count(report, "seed"),
                  pks_json_get_count(report, "threads"));
}

static void add_matrix(pks_html *page, const json_t *report)
{
    g_autoptr(GPtrArray) rows = pks_matrix_cells(report);
    if (rows->len == 0)
        return;
    pks_html_heading(page, "Frames received, by port");
    pks_html_table(page, rows->pdata[0]);
    for (guint i = 1; i < rows->len; i++)
        for (char **cell = rows->pdata[i]; *cell; cell++)
            pks_html_cell(page, "%s", *cell);
}

static void add_changes(pks_html *page, const json_t *streams)
{
    json_auto_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(streams); i++) {
        json_t *stream = json_array_get(streams, i), *changes = json_object_get(stream, "changes");
        for (size_t k = 0; k < json_array_size(changes); k++) {
            json_t *change = json_array_get(changes, k);
            json_t *row = json_pack("{s:O*, s:O*, s:s}", "name", json_object_get(stream, "name"), "direction",
                                    json_object_get(stream, "direction"), "ruling",
                                    json_is_true(json_object_get(change, "allowed")) ? "yes" : "no");
            json_object_update_missing(row, change);
            json_array_append_new(rows, row);
        }
    }
    if (json_array_size(rows) == 0)
        return;
    pks_html_subheading(page, "Header changes");
    add_table(page, change_columns, rows, MAX_TABLE_ROWS);
}

static void add_lossy_flows(pks_html *page, const json_t *streams)
{
    enum {
        MAX_FLOW_TABLES = 8
    };
    for (size_t i = 0, tables = 0; i < json_array_size(streams) && tables < MAX_FLOW_TABLES; i++) {
        const json_t *stream = json_array_get(streams, i), *flows = json_object_get(stream, "lossy_flows");
        uint64_t flow_count = pks_json_get_count(stream, "flows");
        /* A report may have the list without its count. */
        uint64_t lossy = MAX(pks_json_get_count(stream, "lossy_flow_count"), json_array_size(flows));
        if (lossy == 0 || lossy == flow_count)
            continue;
        g_autofree char *title =
            g_strdup_printf("Stream %s, %s: %s of %s flows lost frames", pks_json_get_text(stream, "name"),
                            pks_json_get_text(stream, "direction"), pks_format_count(lossy).text,
                            pks_format_count(flow_count).text);
        pks_html_subheading(page, title);
        add_table(page, flow_columns, flows, MAX_FLOW_ROWS);
        tables++;
    }
}

static void add_streams(pks_html *page, const json_t *report)
{
    const json_t *streams = json_object_get(report, "streams"), *rx = json_object_get(report, "rx");
    if (json_array_size(streams) == 0)
        return;
    add_matrix(page, report);
    pks_html_heading(page, json_object_get(report, "services") ? "Performance test" : "Streams");
    add_table(page, count_columns, streams, MAX_TABLE_ROWS);
    pks_html_note(page,
                  "Longest outage: %s. Dropped by the tester itself: %s when sending, %s when receiving. "
                  "Frames that were not part of the test: %s.",
                  pks_json_get_count(rx, "longest_outage_ns")
                      ? pks_format_duration(pks_json_get_number(rx, "longest_outage_ns")).text
                      : "none",
                  pks_format_count(pks_json_get_count(json_object_get(report, "tx"), "failed")).text,
                  pks_format_count(pks_json_get_count(rx, "tester_drops")).text,
                  pks_format_count(pks_json_get_count(rx, "foreign")).text);
    add_lossy_flows(page, streams);
    add_changes(page, streams);
    pks_chart_rate_and_loss(page, report);
    if (!json_object_get(report, "jitter_ns"))
        return;
    pks_html_heading(page, "Delay");
    add_table(page, delay_columns, streams, MAX_TABLE_ROWS);
    pks_html_note(page,
                  "Latency includes the tester's own sending and receiving paths. Jitter is the change in "
                  "latency from one frame of a flow to the next (RFC 3393). Limits apply at percentile %s.",
                  pks_json_get_text(json_object_get(report, "setup"), "percentile"));
    pks_chart_delays(page, report);
}

static void add_benchmarks(pks_html *page, const json_t *report)
{
    static const struct {
        const char *key, *heading, *note;
        const pks_column *columns;
        void (*chart)(pks_html *page, const json_t *rows);
    } sections[] = {
        {"throughput", "Throughput",
         "The highest rate that lost nothing. Where the tester is the limit, the link carries at least this "
         "much.",
         pks_throughput_columns, pks_chart_throughput},
        {"latency", "Latency",
         "Every frame is timed at the throughput rate, from its hand-over to the sending port to its "
         "arrival, whole, at the receiver. That is the store-and-forward latency of RFC 1242 plus the "
         "tester's own paths and the frame's time on the wire, in and out.",
         pks_latency_columns, pks_chart_latency_by_size},
        {"frame_loss", "Frame loss", "The rate steps down until two trials in a row lose nothing.",
         pks_frame_loss_columns, pks_chart_frame_loss},
        {"back_to_back", "Back-to-back frames",
         "Frames in the longest burst that lost nothing, by a binary search without loss verification. The "
         "buffer time allows for what is forwarded during the burst (RFC 9004).",
         pks_back_to_back_columns, NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        const json_t *rows = json_object_get(report, sections[i].key);
        if (json_array_size(rows) == 0)
            continue;
        pks_html_heading(page, sections[i].heading);
        add_table(page, sections[i].columns, rows, MAX_TABLE_ROWS);
        pks_html_note(page, "%s", sections[i].note);
        if (sections[i].chart)
            sections[i].chart(page, rows);
    }
}

static void add_services(pks_html *page, const json_t *services)
{
    if (json_array_size(services))
        pks_html_heading(page, "Services");
    for (size_t i = 0; i < json_array_size(services); i++) {
        const json_t *service = json_array_get(services, i);
        g_autofree char *title = g_strdup_printf(
            "%s: CIR %s, EIR %s, frames of %.0f bytes: %s", pks_json_get_text(service, "name"),
            pks_format_bps(pks_json_get_number(service, "cir_bps")).text,
            pks_format_bps(pks_json_get_number(service, "eir_bps")).text,
            pks_json_get_number(service, "frame_size"), pks_json_get_text(service, "verdict"));
        pks_html_subheading(page, title);
        add_table(page, pks_step_columns, json_object_get(service, "steps"), MAX_TABLE_ROWS);
    }
}

static void add_findings(pks_html *page, const json_t *ports)
{
    bool has_heading = false;
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i), *findings = json_object_get(port, "findings");
        for (size_t k = 0; k < json_array_size(findings); k++) {
            const json_t *finding = json_array_get(findings, k);
            if (!has_heading)
                pks_html_heading(page, "What may hold the tester back");
            has_heading = true;
            g_autofree char *key = g_strdup_printf("%s: %s", pks_json_get_text(port, "name"),
                                                   pks_json_get_text(finding, "name"));
            pks_html_fact(page, key, "%s. %s", pks_json_get_text(finding, "found"),
                          pks_json_get_text(finding, "why"));
        }
    }
    if (has_heading)
        pks_html_note(page, "pktsmith doctor gives the commands that mend these.");
}

char *pks_acceptance_html(const json_t *report)
{
    const json_t *setup = json_object_get(report, "setup"), *ports = json_object_get(setup, "ports");
    const char *title = json_object_get(report, "services")     ? "Service activation test"
                        : json_object_get(report, "throughput") ? "RFC 2544 benchmark"
                                                                : "Link acceptance test";
    g_autofree char *when = g_strdelimit(
        g_strndup(pks_json_get_text(report, "started"), strlen("2026-01-01T00:00:00")), "T", ' ');
    g_autofree char *subtitle = g_strdup_printf(
        "%s %s %s, %s UTC", pks_json_get_text(json_array_get(ports, 0), "name"),
        json_array_size(ports) > 1 ? "to" : "and",
        json_array_size(ports) > 1 ? pks_json_get_text(json_array_get(ports, 1), "name") : "back", when);
    g_autoptr(pks_html) page = pks_html_new(title, subtitle);
    add_verdict(page, report);
    add_setup(page, report);
    add_services(page, json_object_get(report, "services"));
    add_streams(page, report);
    add_benchmarks(page, report);
    add_findings(page, ports);
    pks_html_heading(page, "To repeat this test");
    pks_html_preformatted(page, pks_json_get_text(setup, "command_line"));
    pks_html_paragraph(page, "Or save this plan and give it to pktsmith run:");
    pks_html_preformatted(page, pks_json_get_text(setup, "plan"));
    return g_strdup(pks_html_finish(page));
}
