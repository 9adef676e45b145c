#include "report/acceptance/acceptance_charts.h"

#include "report/acceptance/acceptance_tables.h"

typedef struct {
    const char *name, *key;
} statistic;

static double number_at(const json_t *object, const char *path)
{
    return json_number_value(pks_json_at(object, path));
}

static void add_over_time(pks_series *series, const json_t *intervals, const char *path)
{
    for (size_t i = 0; i < json_array_size(intervals); i++) {
        const json_t *interval = json_array_get(intervals, i);
        double end_ns = 1e9 * number_at(interval, "elapsed_s");
        pks_series_add(series, end_ns - 1e9 * number_at(interval, "interval_s"), number_at(interval, path));
        if (i + 1 == json_array_size(intervals))
            pks_series_add(series, end_ns, number_at(interval, path));
    }
}

void pks_chart_rate_and_loss(pks_html *page, const json_t *report)
{
    const json_t *intervals = json_object_get(report, "intervals");
    size_t count = json_array_size(intervals),
           directions = json_array_size(json_object_get(report, "directions"));
    if (count == 0)
        return;
    pks_axis time = {"Time", PKS_UNIT_NS, false, 0,
                     1e9 * number_at(json_array_get(intervals, count - 1), "elapsed_s")};
    g_autoptr(pks_chart) rate = pks_chart_new("Wire rate", time, (pks_axis){.unit = PKS_UNIT_BPS});
    add_over_time(pks_chart_add_series(rate, PKS_SERIES_STEP, "Sent", PKS_TONE_AUTO), intervals,
                  "tx.wire_bps");
    add_over_time(pks_chart_add_series(rate, PKS_SERIES_STEP, "Received", PKS_TONE_GOOD), intervals,
                  "rx.wire_bps");
    double asked_bps = number_at(report, "asked.wire_bps") * (double)MAX(directions, 1);
    if (asked_bps > 0)
        pks_chart_add_limit(rate, "Asked", asked_bps);
    pks_html_chart(page, rate, directions ? "Both directions together." : NULL);

    bool has_loss = number_at(report, "rx.lost") > 0;
    g_autoptr(pks_chart) loss = pks_chart_new("Frames lost in each interval", time,
                                              (pks_axis){.unit = PKS_UNIT_COUNT, .max = has_loss ? 0 : 4});
    add_over_time(pks_chart_add_series(loss, PKS_SERIES_STEP, NULL, has_loss ? PKS_TONE_BAD : PKS_TONE_GOOD),
                  intervals, "rx.lost");
    pks_html_chart(page, loss,
                   has_loss ? "A loss shows when the next frame of its stream arrives, or at the end."
                            : NULL);
}

void pks_chart_delays(pks_html *page, const json_t *report)
{
    static const statistic points[] = {
        {"Min", "min"}, {"Median", "p50"}, {"99%", "p99"}, {"99.9%", "p99_9"}, {"Max", "max"}};
    static const statistic kinds[] = {{"Latency", "latency_ns"}, {"Jitter", "jitter_ns"}};
    if (!json_object_get(report, "jitter_ns"))
        return;
    g_autoptr(pks_chart) chart =
        pks_chart_new(json_object_get(report, "latency_ns") ? "Latency and jitter" : "Jitter", (pks_axis){0},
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
    pks_html_chart(page, chart, NULL);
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

void pks_chart_throughput(pks_html *page, const json_t *rows)
{
    g_autoptr(pks_chart) chart =
        chart_by_size("Throughput", (pks_axis){.unit = PKS_UNIT_PPS, .is_log = true}, rows);
    add_by_size(chart, rows, (statistic){"Measured", "pps"}, PKS_TONE_AUTO);
    add_by_size(chart, rows, (statistic){"Theoretical", "theoretical_pps"}, PKS_TONE_REFERENCE);
    pks_html_chart(page, chart, NULL);
}

void pks_chart_latency_by_size(pks_html *page, const json_t *rows)
{
    static const statistic lines[] = {
        {"Min", "latency_ns.min"}, {"Mean", "latency_ns.mean"}, {"99%", "latency_ns.p99"}};
    if (!json_object_get(json_array_get(rows, 0), "latency_ns"))
        return;
    g_autoptr(pks_chart) chart = chart_by_size("Latency", (pks_axis){.unit = PKS_UNIT_NS}, rows);
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        add_by_size(chart, rows, lines[i], PKS_TONE_AUTO);
    pks_html_chart(page, chart, NULL);
}

/* A size's rows come together, from its top rate down. RFC 2544, 26.3, sets both axes to 0 to 100. */
void pks_chart_frame_loss(pks_html *page, const json_t *rows)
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
    pks_html_chart(page, chart, NULL);
}
