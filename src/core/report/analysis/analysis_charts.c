#include <math.h>

#include "base/clock.h"
#include "report/analysis/analysis_parts.h"

#define ZOOM_MARGIN 0.25 /* of the burst's length, on each side */

enum {
    HISTOGRAM_BINS = 140,
    MAX_ZOOM_BINS = 150,
    CHARTED_TCP_FLOWS = 4,
};

static const pks_axis rate_axis = {.label = "Wire rate", .unit = PKS_UNIT_BPS};
static const pks_axis time_axis = {.label = "Time from the first frame", .unit = PKS_UNIT_NS};

static pks_chart *add_chart(GPtrArray *charts, const char *title, const char *side_name, pks_axis x,
                            pks_axis y)
{
    g_autofree char *full_title = g_strjoin(", ", title, side_name, NULL);
    pks_chart *chart = pks_chart_new(full_title, x, y);
    g_ptr_array_add(charts, chart);
    return chart;
}

static pks_chart *add_gap_chart(GPtrArray *charts, const char *title, const char *side_name,
                                const pks_gap_bins *bins)
{
    pks_axis x = {
        .label = "Gap, from one frame's start to the next", .unit = PKS_UNIT_NS, .is_log = bins->is_log};
    const uint64_t *edges = (const uint64_t *)(void *)bins->edges->data;
    guint last = bins->edges->len - 1;
    if (last > 0 && bins->is_log) {
        x.min = (double)(edges[0] ? edges[0] : edges[1]) / 1.6;
        x.max = (double)edges[last] * 1.3;
    } else if (last > 0) {
        double margin = (double)(edges[1] - edges[0]) * fmax(2, (20.0 - last) / 2);
        x.min = fmax((double)edges[0] - margin, 0);
        x.max = (double)edges[last] + margin;
    }
    /* A log scale, because the few odd gaps matter as much as the many usual ones. */
    return add_chart(charts, title, side_name, x,
                     (pks_axis){.label = "Frames", .unit = PKS_UNIT_COUNT, .is_log = true});
}

static void add_histogram(pks_chart *chart, const char *name, const pks_gap_bins *bins,
                          const pks_gap_histogram *gaps)
{
    pks_series *series = pks_chart_add_series(chart, PKS_SERIES_HISTOGRAM, name, PKS_TONE_AUTO);
    for (guint bin = 0; bin + 1 < bins->edges->len; bin++)
        pks_series_add_bin(series, (double)g_array_index(bins->edges, uint64_t, bin),
                           (double)g_array_index(bins->edges, uint64_t, bin + 1),
                           (double)pks_gap_bins_count(bins, bin, gaps));
}

static void add_class_chart(GPtrArray *charts, const char *title, const char *side_name,
                            const pks_analysis *analysis, pks_frame_class one, pks_frame_class other)
{
    const pks_gap_histogram *gaps[] = {&analysis->classes[one].gaps, &analysis->classes[other].gaps};
    if (!gaps[0]->count || !gaps[1]->count)
        return;
    pks_gap_bins bins = pks_gap_bins_choose(gaps[0], gaps[1], HISTOGRAM_BINS);
    pks_chart *chart = add_gap_chart(charts, title, side_name, &bins);
    add_histogram(chart, pks_frame_class_labels[one], &bins, gaps[0]);
    add_histogram(chart, pks_frame_class_labels[other], &bins, gaps[1]);
    g_array_unref(bins.edges);
}

/* With one flow, the chart of the classes shows the same. */
static void add_tcp_gap_chart(GPtrArray *charts, const char *side_name, const pks_analysis *analysis)
{
    const pks_tcp_flow *flow = pks_analysis_main_tcp_flow(analysis);
    if (analysis->tcp_flows->len < 2 || flow->segments < 2 || flow->acks < 2)
        return;
    g_autofree pks_gap_histogram *data = pks_samples_histogram(&flow->samples[PKS_TCP_DATA_GAP_NS]);
    g_autofree pks_gap_histogram *acks = pks_samples_histogram(&flow->samples[PKS_TCP_ACK_GAP_NS]);
    pks_gap_bins bins = pks_gap_bins_choose(data, acks, HISTOGRAM_BINS);
    pks_chart *chart = add_gap_chart(charts, "Gaps in the largest TCP flow", side_name, &bins);
    add_histogram(chart, pks_frame_class_labels[PKS_CLASS_TCP_DATA], &bins, data);
    add_histogram(chart, pks_frame_class_labels[PKS_CLASS_TCP_ACK], &bins, acks);
    g_array_unref(bins.edges);
}

static void add_tcp_history_chart(GPtrArray *charts, const char *side_name, const pks_analysis *analysis,
                                  pks_tcp_measure measure)
{
    bool is_rtt = measure == PKS_TCP_RTT_NS;
    pks_chart *chart = NULL;
    for (guint i = 0; i < MIN(analysis->tcp_flows->len, CHARTED_TCP_FLOWS); i++) {
        const pks_tcp_flow *flow = analysis->tcp_flows->pdata[i];
        if (flow->samples[measure].count < 2)
            continue;
        if (!chart)
            chart = add_chart(charts, is_rtt ? "TCP round trip" : "TCP bytes in flight", side_name, time_axis,
                              (pks_axis){.label = "Highest", .unit = is_rtt ? PKS_UNIT_NS : PKS_UNIT_BYTES});
        g_autofree char *name = g_strdup_printf("from %s", pks_format_source(&flow->key).text);
        pks_series *series = pks_chart_add_series(chart, PKS_SERIES_LINE, name, PKS_TONE_AUTO);
        for (guint n = 0; n < flow->history->len; n++) {
            const pks_tcp_moment *moment = &g_array_index(flow->history, pks_tcp_moment, n);
            uint64_t value = is_rtt ? moment->rtt_ns : moment->in_flight_bytes;
            if (value)
                pks_series_add(series, (double)moment->start_ns, (double)value);
        }
    }
}

static void add_gap_charts(GPtrArray *charts, const pks_analysis_pair *pair)
{
    pks_gap_bins bins = pks_gap_bins_choose(pks_analysis_gaps(pair->sides[0]),
                                            pks_analysis_gaps(pair->sides[pair->count - 1]), HISTOGRAM_BINS);
    pks_chart *chart = add_gap_chart(charts, "Gaps between frames", NULL, &bins);
    for (size_t side = 0; side < pair->count; side++)
        add_histogram(chart, pks_analysis_side_name(pair, side), &bins, pks_analysis_gaps(pair->sides[side]));
    g_array_unref(bins.edges);
}

static void add_hop_limit(pks_chart *chart, const pks_analysis *analysis)
{
    if (analysis->options.bottleneck_bps)
        pks_chart_add_limit(chart, "bottleneck", (double)analysis->options.bottleneck_bps);
}

static uint64_t slot_count(const pks_analysis *analysis)
{
    return (analysis->duration_ns >> analysis->history.slot_shift) + 1;
}

static void add_rate_chart(GPtrArray *charts, const char *side_name, const pks_analysis *analysis)
{
    const pks_window *window = &analysis->windows[PKS_RATE_HISTORY_WINDOW];
    double slot_ns = ldexp(1, (int)analysis->history.slot_shift);
    /* The last frame has its share of time too. */
    double end_ns = (double)analysis->duration_ns + pks_gap_mean(pks_analysis_gaps(analysis));

    pks_chart *chart = add_chart(charts, "Rate over time", side_name, time_axis, rate_axis);
    g_autofree char *mean_name = g_strdup_printf("mean over %s", pks_format_duration(slot_ns).text);
    g_autofree char *peak_name =
        g_strdup_printf("peak over %s", pks_format_duration((double)window->length_ns).text);
    pks_series *mean = pks_chart_add_series(chart, PKS_SERIES_HISTOGRAM, mean_name, PKS_TONE_AUTO);
    pks_series *peak = slot_ns > 2 * (double)window->length_ns
                           ? pks_chart_add_series(chart, PKS_SERIES_STEP, peak_name, PKS_TONE_AUTO)
                           : NULL;
    for (uint64_t i = 0; i < slot_count(analysis); i++) {
        const pks_rate_history_slot *slot = &analysis->history.slots[i];
        double from_ns = (double)i * slot_ns, to_ns = fmin(from_ns + slot_ns, end_ns);
        pks_series_add_bin(mean, from_ns, to_ns, (double)slot->bytes * 8 * PKS_NS_PER_S / (to_ns - from_ns));
        if (peak) {
            pks_series_add(peak, from_ns, pks_window_bps(window, (double)slot->peak_window_bytes));
            pks_series_add(peak, to_ns, pks_window_bps(window, (double)slot->peak_window_bytes));
        }
    }
    add_hop_limit(chart, analysis);
}

/* The wire bytes before this time, with each mark's spread evenly up to the next. */
static double bytes_before(const GArray *marks, double time_ns)
{
    const pks_mark *mark = &g_array_index(marks, pks_mark, 0), *last = mark + marks->len - 1;
    if (time_ns <= (double)mark->time_ns)
        return (double)mark->bytes_before;
    while (mark < last && (double)mark[1].time_ns < time_ns)
        mark++;
    if (mark == last)
        return (double)last->bytes_before;
    double share = (time_ns - (double)mark->time_ns) / (double)(mark[1].time_ns - mark->time_ns);
    return (double)mark->bytes_before + share * (double)(mark[1].bytes_before - mark->bytes_before);
}

static void add_zoom_chart(GPtrArray *charts, const char *side_name, const pks_analysis *analysis)
{
    const pks_burst *burst = &analysis->bursts->largest;
    const GArray *marks = analysis->bursts->zoom;
    double length_ns = (double)MAX(burst->length_ns, analysis->finest_tick_ns);
    int bins = (int)CLAMP(burst->frames - 1, 1, MAX_ZOOM_BINS);
    bins = (int)fmin(bins, ceil(length_ns / (double)analysis->finest_tick_ns / 4));
    double bin_ns = length_ns / bins;
    int margin = (int)ceil(bins * ZOOM_MARGIN);
    /* Beyond the marks, nothing is known. */
    double known_until_ns = (double)g_array_index(marks, pks_mark, marks->len - 1).time_ns;

    g_autofree char *title = g_strdup_printf("The largest burst: %s frames, %s into the capture",
                                             pks_format_count(burst->frames).text,
                                             pks_format_duration((double)burst->start_ns).text);
    pks_axis x = {"Time from the burst's first frame", PKS_UNIT_NS, .min = -margin * bin_ns,
                  .max = (bins + margin) * bin_ns};
    pks_chart *chart = add_chart(charts, title, side_name, x, rate_axis);
    pks_series *series = pks_chart_add_series(chart, PKS_SERIES_HISTOGRAM, NULL, PKS_TONE_AUTO);
    for (int bin = -margin; bin < bins + margin; bin++) {
        double from_ns = (double)burst->start_ns + bin * bin_ns;
        double bytes = bytes_before(marks, from_ns + bin_ns) - bytes_before(marks, from_ns);
        if (from_ns <= known_until_ns)
            pks_series_add_bin(series, bin * bin_ns, (bin + 1) * bin_ns, bytes * 8 * PKS_NS_PER_S / bin_ns);
    }
    add_hop_limit(chart, analysis);
}

static void add_queue_chart(GPtrArray *charts, const pks_analysis_pair *pair)
{
    g_autofree char *title = g_strdup_printf(
        "Queue before a hop of %s", pks_format_bps((double)pair->sides[0]->options.bottleneck_bps).text);
    pks_chart *chart = add_chart(charts, title, NULL, time_axis,
                                 (pks_axis){.label = "Highest fill", .unit = PKS_UNIT_BYTES});
    for (size_t side = 0; side < pair->count; side++) {
        const pks_analysis *analysis = pair->sides[side];
        const pks_rate_history *history = &analysis->history;
        pks_series *series = pks_chart_add_series(chart, PKS_SERIES_HISTOGRAM,
                                                  pks_analysis_side_name(pair, side), PKS_TONE_AUTO);
        double drained_bytes = ldexp(analysis->queue.bytes_per_ns, (int)history->slot_shift), bytes = 0;
        for (uint64_t i = 0; i < slot_count(analysis); i++) {
            bytes =
                history->slots[i].bytes ? history->slots[i].peak_queue_bytes : fmax(bytes - drained_bytes, 0);
            pks_series_add_bin(series, (double)(i << history->slot_shift),
                               (double)((i + 1) << history->slot_shift), bytes);
        }
    }
}

GPtrArray *pks_analysis_charts(const pks_analysis *first, const pks_analysis *after)
{
    pks_analysis_pair pair = pks_analysis_pair_of(first, after);
    GPtrArray *charts = g_ptr_array_new_with_free_func((GDestroyNotify)pks_chart_free);
    add_gap_charts(charts, &pair);
    for (size_t side = 0; side < pair.count; side++) {
        const pks_analysis *analysis = pair.sides[side];
        const char *side_name = pks_analysis_side_name(&pair, side);
        if (analysis->duration_ns == 0)
            continue;
        add_rate_chart(charts, side_name, analysis);
        if (analysis->bursts->count)
            add_zoom_chart(charts, side_name, analysis);
        add_class_chart(charts, "Gaps by direction", side_name, analysis, PKS_CLASS_FORWARD,
                        PKS_CLASS_REVERSE);
        add_class_chart(charts, "Gaps in TCP", side_name, analysis, PKS_CLASS_TCP_DATA, PKS_CLASS_TCP_ACK);
        add_tcp_gap_chart(charts, side_name, analysis);
        add_tcp_history_chart(charts, side_name, analysis, PKS_TCP_RTT_NS);
        add_tcp_history_chart(charts, side_name, analysis, PKS_TCP_IN_FLIGHT_BYTES);
    }
    if (first->options.bottleneck_bps)
        add_queue_chart(charts, &pair);
    return charts;
}
