/* What people read of rfc6349's JSON, at the terminal and in the document. */
#include "report/acceptance/acceptance.h"
#include "report/sockets/tcp.h"

static const pks_column path_columns[] = {
    {"Path MTU", "path_mtu", PKS_CELL_BYTES},
    {"Idle round trip", "rtt_ns", PKS_CELL_NS},
    {"Link speed", "link_speed_bps", PKS_CELL_BPS},
    {"BDP in bytes", "bdp_bytes", PKS_CELL_COUNT},
    {0},
};

static const pks_column rate_columns[] = {
    {"Transfer", "name", PKS_CELL_TEXT},
    {"Window", "window_bytes", PKS_CELL_COUNT},
    {"Achievable", "achievable_bps", PKS_CELL_BPS},
    {"Actual", "bps", PKS_CELL_BPS},
    {"Limited by", "limited_by", PKS_CELL_WORD},
    {0},
};

static const pks_column metric_columns[] = {
    {"Transfer", "name", PKS_CELL_TEXT},
    {"Ideal", "ideal_bps", PKS_CELL_BPS},
    {"Time ratio", "transfer_time_ratio", PKS_CELL_DECIMAL},
    {"Efficiency", "efficiency_percent", PKS_CELL_PERCENT},
    {"Round trip", "rtt_ns", PKS_CELL_NS},
    {"Buffer delay", "buffer_delay_percent", PKS_CELL_PERCENT},
    {"Verdict", "verdict", PKS_CELL_VERDICT},
    {0},
};

static const struct {
    const char *key, *heading, *note;
    const pks_column *columns;
} tables[] = {
    {"tcp", "Throughput",
     "Rates count TCP's payload. The window is each connection's send buffer or receive window, whichever is "
     "less, in "
     "bytes. Achievable is what the link and that window allow.",
     rate_columns},
    {"tcp", "Metrics",
     "The transfer time ratio is the link's ideal rate over the actual. Efficiency is the share of bytes "
     "that were not "
     "sent again. Buffer delay is the rise of the mean round trip over the idle one.",
     metric_columns},
    {"window_steps", "Smaller windows", "Short transfers, which are not judged.", rate_columns},
};

char *pks_rfc6349_text(const json_t *report)
{
    GString *text = g_string_new(NULL);
    json_auto_t *path = json_pack("[O]", report);
    if (pks_json_get_count(report, "rtt_ns"))
        pks_append_table(text, "Path", path_columns, path);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        pks_append_table(text, tables[i].heading, tables[i].columns, json_object_get(report, tables[i].key));
    return g_string_free(text, false);
}

static double whole_window_bytes(const json_t *row)
{
    return pks_json_get_number(row, "connections") * pks_json_get_number(row, "window_bytes");
}

static int by_window(const void *one, const void *other)
{
    double difference =
        whole_window_bytes(*(json_t *const *)one) - whole_window_bytes(*(json_t *const *)other);
    return (difference > 0) - (difference < 0);
}

static void add_chart(pks_document *document, const json_t *report, const char *direction)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (const char *const *key = (const char *const[]){"window_steps", "tcp", NULL}; *key; key++) {
        for (size_t i = 0; i < json_array_size(json_object_get(report, *key)); i++) {
            json_t *row = json_array_get(json_object_get(report, *key), i);
            if (g_str_equal(pks_json_get_text(row, "direction"), direction) &&
                !json_is_true(json_object_get(row, "both_ways")))
                g_ptr_array_add(rows, row);
        }
    }
    if (rows->len == 0)
        return;
    g_ptr_array_sort(rows, by_window);
    g_autofree char *title = g_strdup_printf("Throughput by window, %s", direction);
    g_autoptr(pks_chart) chart =
        pks_chart_new(title, (pks_axis){.label = "Connections × window"}, (pks_axis){.unit = PKS_UNIT_BPS});
    pks_series *achievable = pks_chart_add_series(chart, PKS_SERIES_BAR, "Achievable", PKS_TONE_AUTO);
    pks_series *actual = pks_chart_add_series(chart, PKS_SERIES_BAR, "Actual", PKS_TONE_AUTO);
    for (guint i = 0; i < rows->len; i++) {
        g_autofree char *size = g_format_size(pks_json_get_count(rows->pdata[i], "window_bytes"));
        g_autofree char *label =
            g_strdup_printf("%.0f × %s", pks_json_get_number(rows->pdata[i], "connections"), size);
        double x = pks_chart_add_category(chart, label);
        if (pks_json_get_number(rows->pdata[i], "achievable_bps") > 0)
            pks_series_add(achievable, x, pks_json_get_number(rows->pdata[i], "achievable_bps"));
        pks_series_add(actual, x, pks_json_get_number(rows->pdata[i], "bps"));
    }
    if (pks_json_get_number(rows->pdata[0], "ideal_bps") > 0)
        pks_chart_add_limit(chart, "Ideal", pks_json_get_number(rows->pdata[0], "ideal_bps"));
    pks_document_chart(document, chart, NULL);
}

static void add_case(pks_document *document, const json_t *report, const json_t *row)
{
    g_autoptr(GString) details = g_string_new(NULL);
    g_autofree char *subject = g_strconcat(pks_json_get_text(row, "name"), ": ", NULL);
    pks_append_row(details, rate_columns, row);
    pks_append_row(details, metric_columns, row);
    if (*pks_json_get_text(row, "verdict"))
        pks_add_case(document, report, row, "tcp", pks_json_get_text(row, "name"), subject, details->str);
}

static void add_commands(pks_document *document, const char *heading, const json_t *lines)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(lines); i++)
        g_string_append_printf(text, "%s\n", json_string_value(json_array_get(lines, i)) ?: "");
    if (text->len == 0)
        return;
    pks_document_subheading(document, heading);
    pks_document_preformatted(document, text->str);
}

static void add_sections(pks_document *document, const json_t *report)
{
    static const pks_column facts[] = {
        {"Program there", "setup.far_end", PKS_CELL_TEXT},
        {"Each transfer", "setup.transfer_ns", PKS_CELL_NS},
        {"Warm-up before it", "setup.warm_up_ns", PKS_CELL_NS},
        {"Congestion control here", "setup.near_congestion", PKS_CELL_TEXT},
        {"Congestion control there", "setup.far_congestion", PKS_CELL_TEXT},
        {"Most transfer time ratio", "setup.max_transfer_time_ratio", PKS_CELL_DECIMAL},
    };
    pks_add_socket_setup(document, report,
                         "RFC 6349, with the hosts' own TCP. Forward is from the tester to the far end.");
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        pks_add_fact_at(document, report, &facts[i]);
    for (const pks_column *fact = path_columns; fact->heading; fact++)
        pks_add_fact_at(document, report, fact);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        if (json_array_size(json_object_get(report, tables[i].key)) == 0)
            continue;
        pks_document_heading(document, tables[i].heading);
        pks_add_rows(document, tables[i].columns, json_object_get(report, tables[i].key), PKS_MAX_TABLE_ROWS);
        pks_document_note(document, "%s", tables[i].note);
    }
    add_chart(document, report, "forward");
    add_chart(document, report, "reverse");
    add_commands(document, "Settings for this host", pks_json_at(report, "advice.near"));
    add_commands(document, "Settings for the far host", pks_json_at(report, "advice.far"));
    for (size_t i = 0; i < json_array_size(json_object_get(report, "tcp")); i++)
        add_case(document, report, json_array_get(json_object_get(report, "tcp"), i));
}

const pks_socket_report pks_rfc6349_report = {"rfc6349", "TCP throughput test (RFC 6349)", add_sections};
