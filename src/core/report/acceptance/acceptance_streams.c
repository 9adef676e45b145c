/* For each stream: what was sent, what arrived, and each limit beside its result. */
#include "report/acceptance/acceptance_charts.h"
#include "report/acceptance/acceptance_sections.h"

enum {
    MAX_FLOW_ROWS = 32
};

#define STREAM_COLUMNS                                                                                       \
    {"Stream", "name", PKS_CELL_TEXT},                                                                       \
    {                                                                                                        \
        "Direction", "way", PKS_CELL_TEXT                                                                    \
    }

static const pks_column frame_columns[] = {
    STREAM_COLUMNS,
    {"Source", "frame.source", PKS_CELL_TEXT},
    {"Size", "frame.size", PKS_CELL_TEXT},
    {"VLAN", "frame.vlan", PKS_CELL_TEXT},
    {"Priority", "frame.priority", PKS_CELL_TEXT},
    {"DSCP", "frame.dscp", PKS_CELL_TEXT},
    {0},
};

static const pks_column rate_columns[] = {
    STREAM_COLUMNS,
    {"Rate asked", "asked.wire_bps", PKS_CELL_BPS},
    {"Sent", "tx.wire_bps", PKS_CELL_BPS},
    {"Received", "rx.wire_bps", PKS_CELL_BPS},
    {"Verdict", "verdict", PKS_CELL_VERDICT},
    {0},
};

static const pks_column loss_columns[] = {
    STREAM_COLUMNS,
    {"Sent", "tx.frames", PKS_CELL_COUNT},
    {"Received", "rx.frames", PKS_CELL_COUNT},
    {"Lost", "rx.lost", PKS_CELL_FAULTS},
    {"Corrupted", "rx.corrupted", PKS_CELL_FAULTS},
    {"Altered", "rx.altered", PKS_CELL_FAULTS},
    {"Limit", "limits.lost", PKS_CELL_COUNT},
    {0},
};

static const pks_column failover_columns[] = {
    STREAM_COLUMNS,
    {"Sent", "tx.frames", PKS_CELL_COUNT},
    {"Received", "rx.frames", PKS_CELL_COUNT},
    {"Lost in allowed outages", "rx.lost_in_allowed_outages", PKS_CELL_COUNT},
    {"Lost otherwise", "rx.lost_otherwise", PKS_CELL_FAULTS},
    {"Corrupted", "rx.corrupted", PKS_CELL_FAULTS},
    {"Altered", "rx.altered", PKS_CELL_FAULTS},
    {"Limit", "limits.lost", PKS_CELL_COUNT},
    {0},
};

static const pks_column outage_columns[] = {
    STREAM_COLUMNS,
    {"Outages", "outage_count", PKS_CELL_COUNT},
    {"Longest", "rx.longest_outage_ns", PKS_CELL_NS},
    {"Limit", "limits.outage_ns", PKS_CELL_NS},
    {0},
};

static const pks_column order_columns[] = {
    STREAM_COLUMNS,
    {"Duplicated", "rx.duplicated", PKS_CELL_FAULTS},
    {"Limit", "limits.duplicated", PKS_CELL_COUNT},
    {"Reordered", "rx.reordered", PKS_CELL_FAULTS},
    {"Limit", "limits.reordered", PKS_CELL_COUNT},
    {"Misdelivered", "rx.misdelivered", PKS_CELL_FAULTS},
    {0},
};

static const pks_column change_columns[] = {
    {"Stream", "name", PKS_CELL_TEXT},        {"Direction", "way", PKS_CELL_TEXT},
    {"Field", "field", PKS_CELL_TEXT},        {"Sent", "sent", PKS_CELL_TEXT},
    {"Received", "received", PKS_CELL_TEXT},  {"Frames", "frames", PKS_CELL_COUNT},
    {"Allowed", "allowed", PKS_CELL_ALLOWED}, {0},
};

static const pks_column flow_columns[] = {
    {"Flow", "flow", PKS_CELL_TEXT},
    {"Sent", "sent", PKS_CELL_COUNT},
    {"Lost", "lost", PKS_CELL_COUNT},
    {0},
};

static void add_lossy_flows(pks_document *document, const json_t *streams)
{
    enum {
        MAX_FLOW_TABLES = 8
    };
    for (size_t i = 0, tables = 0; i < json_array_size(streams) && tables < MAX_FLOW_TABLES; i++) {
        const json_t *stream = json_array_get(streams, i), *flows = json_object_get(stream, "lossy_flows");
        uint64_t flow_count = pks_json_get_count(stream, "flows");
        /* A report may have the list without its count. */
        uint64_t lossy = MAX(pks_json_get_count(stream, "lossy_flow_count"), json_array_size(flows));
        if (lossy == 0 || lossy == flow_count || json_is_true(json_object_get(stream, "loss_is_unbroken")))
            continue;
        g_autofree char *way = pks_direction_text(stream);
        g_autofree char *title =
            g_strdup_printf("Stream %s, %s: %s of %s flows lost frames", pks_json_get_text(stream, "name"),
                            way, pks_format_count(lossy).text, pks_format_count(flow_count).text);
        pks_document_subheading(document, title);
        pks_add_rows(document, flow_columns, flows, MAX_FLOW_ROWS);
        tables++;
    }
}

static void split_loss(json_t *row)
{
    json_t *rx = json_copy(json_object_get(row, "rx"));
    uint64_t lost = pks_json_get_count(rx, "lost");
    json_object_set_new(rx, "lost_otherwise",
                        pks_json_count(lost - MIN(pks_json_get_count(rx, "lost_in_allowed_outages"), lost)));
    json_object_set_new(row, "rx", rx);
}

json_t *pks_stream_rows(const json_t *report)
{
    const json_t *streams = json_object_get(report, "streams");
    bool has_two_ways = pks_column_is_used(&(pks_column){.path = "direction"}, streams);
    bool times_outages = pks_json_at(report, "rx.lost_in_allowed_outages");
    json_t *rows = json_array();
    for (size_t i = 0, leading = 0; i < json_array_size(streams); i++) {
        json_t *row = json_copy(json_array_get(streams, i));
        g_autofree char *way = pks_direction_text(row);
        if (has_two_ways)
            json_object_set_new(row, "way", json_string(way));
        if (times_outages)
            split_loss(row);
        bool leads = json_array_size(streams) > PKS_MAX_TABLE_ROWS &&
                     g_str_equal(pks_json_get_text(row, "verdict"), "fail");
        json_array_insert_new(rows, leads ? leading++ : i, row);
    }
    return rows;
}

/* The limit stands beside the percentile that it applies to. */
static void add_delays(pks_document *document, const json_t *streams, const char *title, const char *key,
                       const char *judged_percentile)
{
    static const struct {
        const char *heading, *key, *percentile;
    } statistics[] = {{"Min", "min", "0"},  {"Mean", "mean", "mean"},   {"Median", "p50", "50"},
                      {"99%", "p99", "99"}, {"99.9%", "p99_9", "99.9"}, {"Max", "max", "100"}};
    pks_column columns[G_N_ELEMENTS(statistics) + 4] = {STREAM_COLUMNS}, *next = columns + 2;
    char paths[G_N_ELEMENTS(statistics)][32], limit_path[32];
    g_snprintf(limit_path, sizeof limit_path, "limits.%s", key);
    for (size_t i = 0; i < G_N_ELEMENTS(statistics); i++) {
        g_snprintf(paths[i], sizeof paths[i], "%s.%s", key, statistics[i].key);
        *next++ = (pks_column){statistics[i].heading, paths[i], PKS_CELL_NS};
        if (g_str_equal(statistics[i].percentile, judged_percentile))
            *next++ = (pks_column){"Limit", limit_path, PKS_CELL_NS};
    }
    if (!pks_column_is_used(&(pks_column){.path = key}, streams))
        return;
    pks_document_subheading(document, title);
    pks_add_rows(document, columns, streams, PKS_MAX_TABLE_ROWS);
}

static void add_delay_section(pks_document *document, const json_t *report, const json_t *streams)
{
    const json_t *setup = json_object_get(report, "setup");
    const char *percentile = pks_json_get_text(setup, "percentile");
    if (!json_object_get(report, "jitter_ns") && !json_object_get(report, "latency_ns"))
        return;
    pks_document_heading(document, "Delay");
    add_delays(document, streams, "Latency", "latency_ns", percentile);
    add_delays(document, streams, "Jitter", "jitter_ns", percentile);
    add_delays(document, streams, "Delay variation (PDV)", "pdv_ns",
               json_string_value(json_object_get(setup, "pdv_percentile")) ?: "99.9");
    pks_document_note(
        document, "Latency includes the tester's own sending and receiving paths. Jitter is the change in "
                  "latency from one frame of a flow to the next (RFC 3393). A limit applies to the figure "
                  "before it.");
    pks_chart_delays(document, report);
}

static void add_testers_counts(pks_document *document, const json_t *report)
{
    const json_t *rx = json_object_get(report, "rx");
    if (!json_object_get(rx, "foreign"))
        return;
    pks_document_note(document,
                      "The first limit is for lost, corrupted and altered frames together%s. Longest outage: "
                      "%s. Dropped by the tester itself: %s when sending, %s when receiving. "
                      "Frames that were not part of the test: %s.",
                      json_object_get(rx, "lost_in_allowed_outages") ? ", outside allowed outages" : "",
                      pks_json_get_count(rx, "longest_outage_ns")
                          ? pks_format_duration(pks_json_get_number(rx, "longest_outage_ns")).text
                          : "none",
                      pks_format_count(pks_json_get_count(json_object_get(report, "tx"), "failed")).text,
                      pks_format_count(pks_json_get_count(rx, "tester_drops")).text,
                      pks_format_count(pks_json_get_count(rx, "foreign")).text);
}

static void add_case(pks_document *document, const json_t *report, const json_t *stream)
{
    static const pks_column delay_columns[] = {
        {"", "latency_ns.p99", PKS_CELL_NS}, {"", "jitter_ns.p99", PKS_CELL_NS}, {0}};
    const char *name = pks_json_get_text(stream, "name");
    const char *way =
        json_string_value(json_object_get(stream, "way")) ?: pks_json_get_text(stream, "direction");
    g_autofree char *full_name = g_strdup_printf("%s, %s", name, way);
    g_autofree char *subject = g_strdup_printf("stream %s: ", name);
    g_autoptr(GString) details = g_string_new(NULL);
    pks_append_row(details, rate_columns, stream);
    pks_append_row(details, pks_json_at(stream, "rx.lost_otherwise") ? failover_columns : loss_columns,
                   stream);
    if (json_object_get(stream, "outage_count"))
        pks_append_row(details, outage_columns, stream);
    pks_append_row(details, order_columns, stream);
    pks_append_row(details, delay_columns, stream);
    pks_add_case(document, report, stream, "stream", full_name, subject, details->str);
}

void pks_add_streams(pks_document *document, const json_t *report)
{
    json_auto_t *streams = pks_folded_stream_rows(report), *changes = pks_rows_within(streams, "changes");
    bool is_of_services = json_object_get(report, "services");
    if (json_array_size(streams) == 0)
        return;
    pks_document_heading(document, is_of_services ? "Performance test" : "Streams");
    if (pks_column_is_used(&(pks_column){.path = "frame"}, streams)) {
        pks_add_rows(document, frame_columns, streams, PKS_MAX_TABLE_ROWS);
        pks_document_note(document, "Sizes are in bytes, without the FCS.");
    }
    pks_add_rows(document, rate_columns, streams, PKS_MAX_TABLE_ROWS);
    pks_document_note(document, "These are wire rates, which count each frame's FCS, preamble and gap.");
    if (pks_report_has_many_copies(report))
        pks_document_note(
            document,
            "A stream's copies share a row: their counts, rates and limits on frames are added up, and their "
            "delays and errored seconds are the worst copy's. Each copy is judged on its own, and the JSON, "
            "CSV "
            "and JUnit reports list them all.");
    pks_document_subheading(document, "Frames");
    bool times_outages = pks_json_at(report, "rx.lost_in_allowed_outages");
    pks_add_rows(document, times_outages ? failover_columns : loss_columns, streams, PKS_MAX_TABLE_ROWS);
    if (times_outages)
        pks_add_rows(document, outage_columns, streams, PKS_MAX_TABLE_ROWS);
    if (pks_json_at(report, "rx.duplicated"))
        pks_add_rows(document, order_columns, streams, PKS_MAX_TABLE_ROWS);
    add_testers_counts(document, report);
    add_lossy_flows(document, streams);
    if (json_array_size(changes))
        pks_document_subheading(document, "Header changes");
    else if (json_object_get(json_array_get(streams, 0), "changes"))
        pks_document_note(document, "No frame arrived with a changed header.");
    pks_add_rows(document, change_columns, changes, PKS_MAX_TABLE_ROWS);

    add_delay_section(document, report, streams);
    json_auto_t *all = is_of_services ? NULL : pks_stream_rows(report);
    for (size_t i = 0; i < json_array_size(all); i++)
        add_case(document, report, json_array_get(all, i));
}
