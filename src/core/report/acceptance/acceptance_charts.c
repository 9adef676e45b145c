#include "report/acceptance/acceptance_charts.h"

#include <math.h>

#include "report/acceptance/acceptance_tables.h"

typedef struct {
    const char *name, *key;
} statistic;

static double number_at(const json_t *object, const char *path)
{
    return json_number_value(pks_json_at(object, path));
}

/* An interval that lacks the figure is a gap in the line. */
static void add_over_time(pks_chart *chart, statistic what, pks_tone tone, const json_t *intervals)
{
    if (!pks_column_is_used(&(pks_column){.path = what.key}, intervals))
        return;
    pks_series *series = pks_chart_add_series(chart, PKS_SERIES_STEP, what.name, tone);
    for (size_t i = 0; i < json_array_size(intervals); i++) {
        const json_t *interval = json_array_get(intervals, i);
        double end_ns = 1e9 * number_at(interval, "elapsed_s");
        double value = pks_json_at(interval, what.key) ? number_at(interval, what.key) : NAN;
        pks_series_add(series, end_ns - 1e9 * number_at(interval, "interval_s"), value);
        if (i + 1 == json_array_size(intervals))
            pks_series_add(series, end_ns, value);
    }
}

static pks_chart *chart_over_time(const char *title, pks_axis y, const json_t *intervals)
{
    const json_t *last = json_array_get(intervals, json_array_size(intervals) - 1);
    return pks_chart_new(title, (pks_axis){NULL, PKS_UNIT_NS, false, 0, 1e9 * number_at(last, "elapsed_s")},
                         y);
}

/* By all directions; 0 if any has no rate. */
static double asked_wire_bps(const json_t *report)
{
    const json_t *directions = json_object_get(report, "directions");
    double sum = directions ? 0 : number_at(report, "asked.wire_bps");
    for (size_t i = 0; i < json_array_size(directions); i++) {
        if (!pks_json_at(json_array_get(directions, i), "asked.wire_bps"))
            return 0;
        sum += number_at(json_array_get(directions, i), "asked.wire_bps");
    }
    return sum;
}

void pks_chart_rate_and_loss(pks_document *document, const json_t *report)
{
    const json_t *intervals = json_object_get(report, "intervals");
    if (json_array_size(intervals) == 0)
        return;
    g_autoptr(pks_chart) rate = chart_over_time("Wire rate", (pks_axis){.unit = PKS_UNIT_BPS}, intervals);
    add_over_time(rate, (statistic){"Sent", "tx.wire_bps"}, PKS_TONE_AUTO, intervals);
    add_over_time(rate, (statistic){"Received", "rx.wire_bps"}, PKS_TONE_AUTO, intervals);
    if (asked_wire_bps(report) > 0)
        pks_chart_add_limit(rate, "Asked", asked_wire_bps(report));
    pks_document_chart(document, rate,
                       pks_barred_of(report).frames ? "All streams together, with those that must not arrive."
                       : json_array_size(json_object_get(report, "directions")) > 1
                           ? "All directions together."
                           : NULL);

    bool has_loss = number_at(report, "rx.lost") > 0;
    g_autoptr(pks_chart) loss =
        chart_over_time("Frames lost in each interval",
                        (pks_axis){.unit = PKS_UNIT_COUNT, .max = has_loss ? 0 : 4}, intervals);
    bool is_allowed = g_str_equal(pks_json_get_text(report, "verdict"), "pass");
    add_over_time(loss, (statistic){NULL, "rx.lost"},
                  !has_loss    ? PKS_TONE_GOOD
                  : is_allowed ? PKS_TONE_AUTO
                               : PKS_TONE_BAD,
                  intervals);
    pks_document_chart(document, loss,
                       has_loss ? "A loss shows when the next frame of its stream arrives, or at the end."
                                : NULL);
}

void pks_chart_delays_over_time(pks_document *document, const json_t *report)
{
    static const statistic lines[] = {{"Mean latency", "latency_ns.mean"},
                                      {"Highest latency", "latency_ns.max"},
                                      {"Mean jitter", "jitter_ns.mean"}};
    const json_t *intervals = json_object_get(report, "intervals");
    bool has_latency = pks_column_is_used(&(pks_column){.path = "latency_ns"}, intervals);
    if (!has_latency && !pks_column_is_used(&(pks_column){.path = "jitter_ns"}, intervals))
        return;
    g_autoptr(pks_chart) chart = chart_over_time(has_latency ? "Latency and jitter" : "Jitter",
                                                 (pks_axis){.unit = PKS_UNIT_NS, .is_log = true}, intervals);
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        add_over_time(chart, lines[i], PKS_TONE_AUTO, intervals);
    pks_document_chart(document, chart, NULL);
}

void pks_chart_delays(pks_document *document, const json_t *report)
{
    static const statistic points[] = {
        {"Min", "min"}, {"Median", "p50"}, {"99%", "p99"}, {"99.9%", "p99_9"}, {"Max", "max"}};
    static const statistic kinds[] = {{"Latency", "latency_ns"}, {"Jitter", "jitter_ns"}};
    if (!pks_json_at(report, "jitter_ns.p50"))
        return;
    g_autoptr(pks_chart) chart = pks_chart_new("Percentiles, of all streams", (pks_axis){0},
                                               (pks_axis){.unit = PKS_UNIT_NS, .is_log = true});
    for (size_t i = 0; i < G_N_ELEMENTS(points); i++)
        pks_chart_add_category(chart, points[i].name);
    for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++) {
        const json_t *delays = json_object_get(report, kinds[k].key);
        pks_series *series =
            delays ? pks_chart_add_series(chart, PKS_SERIES_LINE, kinds[k].name, PKS_TONE_AUTO) : NULL;
        for (size_t i = 0; series && i < G_N_ELEMENTS(points); i++)
            pks_series_add(series, (double)i, number_at(delays, points[i].key));
    }
    pks_document_chart(document, chart, NULL);
}

static pks_chart *chart_by_size(const char *title, pks_axis y, const json_t *rows)
{
    pks_chart *chart = pks_chart_new(title, (pks_axis){.label = "Frame size in bytes"}, y);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_autofree char *name =
            pks_cell_text(json_object_get(json_array_get(rows, i), "frame_size"), PKS_CELL_BYTES);
        pks_chart_add_category(chart, name);
    }
    return chart;
}

static void add_by_size(pks_chart *chart, const json_t *rows, statistic what, pks_tone tone)
{
    pks_series *series = pks_chart_add_series(chart, PKS_SERIES_LINE, what.name, tone);
    for (size_t i = 0; i < json_array_size(rows); i++)
        pks_series_add(series, (double)i, number_at(json_array_get(rows, i), what.key));
}

void pks_chart_throughput(pks_document *document, const json_t *rows)
{
    g_autoptr(pks_chart) chart =
        chart_by_size("Throughput", (pks_axis){.unit = PKS_UNIT_PPS, .is_log = true}, rows);
    add_by_size(chart, rows, (statistic){"Measured", "pps"}, PKS_TONE_AUTO);
    add_by_size(chart, rows, (statistic){"Theoretical", "theoretical_pps"}, PKS_TONE_REFERENCE);
    pks_document_chart(document, chart, NULL);
}

void pks_chart_latency_by_size(pks_document *document, const json_t *rows)
{
    static const statistic lines[] = {
        {"Min", "latency_ns.min"}, {"Mean", "latency_ns.mean"}, {"99%", "latency_ns.p99"}};
    if (!json_object_get(json_array_get(rows, 0), "latency_ns"))
        return;
    g_autoptr(pks_chart) chart = chart_by_size("Latency", (pks_axis){.unit = PKS_UNIT_NS}, rows);
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        add_by_size(chart, rows, lines[i], PKS_TONE_AUTO);
    pks_document_chart(document, chart, NULL);
}

/* A size's rows come together, from its top rate down. RFC 2544, 26.3, sets both axes to 0 to 100. */
void pks_chart_frame_loss(pks_document *document, const json_t *rows)
{
    g_autoptr(pks_chart) chart =
        pks_chart_new("Frame loss", (pks_axis){"Offered share of line rate", PKS_UNIT_PERCENT, false, 0, 100},
                      (pks_axis){NULL, PKS_UNIT_PERCENT, false, 0, 100});
    for (size_t first = 0, end; first < json_array_size(rows); first = end) {
        double size = number_at(json_array_get(rows, first), "frame_size");
        for (end = first + 1;
             end < json_array_size(rows) && number_at(json_array_get(rows, end), "frame_size") == size;)
            end++;
        g_autofree char *name = g_strdup_printf("%.0f bytes", size);
        pks_series *series = pks_chart_add_series(chart, PKS_SERIES_LINE, name, PKS_TONE_AUTO);
        double x = 0;
        for (size_t i = end; i-- > first;) {
            x = MAX(x, number_at(json_array_get(rows, i), "percent_of_line"));
            pks_series_add(series, x, number_at(json_array_get(rows, i), "loss_percent"));
        }
    }
    pks_document_chart(document, chart, NULL);
}
