/* The figures of an analysis as tables, which the text and the page both show. */
#include <math.h>

#include "report/analysis/analysis_parts.h"

static void free_table(void *data)
{
    pks_analysis_table *table = data;
    g_ptr_array_unref(table->columns);
    g_ptr_array_unref(table->cells);
    g_free(table->note);
    g_free(table);
}

static void add_cell(pks_analysis_table *table, const char *text)
{
    g_ptr_array_add(table->cells, g_strdup(text));
}

static void add_time(pks_analysis_table *table, bool is_known, double time_ns)
{
    add_cell(table, is_known ? pks_format_duration(time_ns).text : "-");
}

static void add_count(pks_analysis_table *table, uint64_t count)
{
    add_cell(table, pks_format_count(count).text);
}

/* With two captures, a first column says whose each row is. */
static pks_analysis_table *start_table(GPtrArray *tables, const pks_analysis_pair *pair, const char *title,
                                       const char *const *columns)
{
    pks_analysis_table *table = g_new(pks_analysis_table, 1);
    *table = (pks_analysis_table){title, g_ptr_array_new_null_terminated(0, NULL, true),
                                  g_ptr_array_new_with_free_func(g_free), NULL};
    if (pair->count > 1)
        g_ptr_array_add(table->columns, "");
    for (; *columns; columns++)
        g_ptr_array_add(table->columns, (char *)*columns);
    g_ptr_array_add(tables, table);
    return table;
}

static const pks_analysis *start_row(pks_analysis_table *table, const pks_analysis_pair *pair, size_t side)
{
    if (pair->count > 1)
        add_cell(table, pks_analysis_side_name(pair, side));
    return pair->sides[side];
}

static pks_text format_bytes(double bytes)
{
    return pks_format_count((uint64_t)llround(bytes));
}

/* The minimum, median, mean, 99th percentile and maximum. */
static void add_spread(pks_analysis_table *table, const pks_gap_histogram *values, pks_text (*format)(double))
{
    const double figures[] = {(double)values->min, (double)pks_gap_percentile(values, 500),
                              pks_gap_mean(values), (double)pks_gap_percentile(values, 990),
                              (double)values->max};
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        add_cell(table, values->count ? format(figures[i]).text : "-");
}

static void add_gap_row(pks_analysis_table *table, const pks_analysis *analysis, pks_frame_class class)
{
    add_cell(table, pks_frame_class_labels[class]);
    add_count(table, analysis->classes[class].frames);
    add_spread(table, &analysis->classes[class].gaps, pks_format_duration);
}

static char *describe_directions(const pks_analysis_pair *pair)
{
    g_autoptr(GString) note = g_string_new(NULL);
    for (size_t side = 0; side < pair->count; side++) {
        const pks_flow_key *ends = pks_analysis_ends(pair->sides[side]);
        if (ends && pks_analysis_class_tells(pair->sides[side], PKS_CLASS_FORWARD))
            g_string_append_printf(note, "%s%s is from the side of %s to that of %s.", note->len ? "\n" : "",
                                   pair->count == 1 ? "Forward"
                                   : side == 0      ? "Before, forward"
                                                    : "After, forward",
                                   pks_format_endpoint(ends->source, ends->address_bytes, -1).text,
                                   pks_format_endpoint(ends->destination, ends->address_bytes, -1).text);
    }
    return note->len ? g_strdup(note->str) : NULL;
}

static void add_gaps(GPtrArray *tables, const pks_analysis_pair *pair)
{
    pks_analysis_table *table =
        start_table(tables, pair, "Gaps, from one frame's start to the next",
                    (const char *[]){"Class", ">Frames", ">Min", ">Median", ">Mean", ">99%", ">Max", NULL});
    for (pks_frame_class class = 0; class < PKS_CLASSES; class ++)
        for (size_t side = 0; side < pair->count; side++)
            if (class == PKS_CLASS_ALL || pks_analysis_class_tells(pair->sides[side], class))
                add_gap_row(table, start_row(table, pair, side), class);
    table->note = describe_directions(pair);
}

static void add_rates(GPtrArray *tables, const pks_analysis_pair *pair)
{
    pks_analysis_table *table =
        start_table(tables, pair, "Wire rate",
                    (const char *[]){"Window", ">Peak", ">Peak at", ">Mean when busy", ">Mean", NULL});
    for (pks_window_size size = 0; size < PKS_WINDOWS; size++) {
        for (size_t side = 0; side < pair->count; side++) {
            const pks_window *window = &pair->sides[side]->windows[size];
            if (size > 0 && window->length_ns > pair->sides[side]->duration_ns)
                continue;
            const pks_analysis *analysis = start_row(table, pair, side);
            add_time(table, true, (double)window->length_ns);
            add_cell(table, pks_format_bps(pks_analysis_peak_bps(analysis, size)).text);
            add_time(table, true, (double)window->peak_end_ns);
            add_cell(table, pks_format_bps(pks_analysis_busy_bps(analysis, size)).text);
            add_cell(table,
                     analysis->duration_ns ? pks_format_bps(pks_analysis_mean_bps(analysis)).text : "-");
        }
    }
    table->note = g_strdup("A frame counts whole, so a window of few frames can exceed the link's speed.");
}

static void add_bursts(GPtrArray *tables, const pks_analysis_pair *pair)
{
    if (!pair->sides[0]->bursts->count && !pair->sides[pair->count - 1]->bursts->count)
        return;
    pks_analysis_table *table = start_table(tables, pair, "Bursts",
                                            (const char *[]){">Gaps up to", ">Count", ">Mean frames", ">Most",
                                                             ">Mean length", ">Longest", ">Period", NULL});
    for (size_t side = 0; side < pair->count; side++) {
        const pks_bursts *bursts = start_row(table, pair, side)->bursts;
        double count = (double)MAX(bursts->count, 1);
        add_time(table, true, (double)bursts->threshold_ns);
        add_count(table, bursts->count);
        add_count(table, (uint64_t)llround((double)bursts->frames / count));
        add_count(table, bursts->max_frames);
        add_time(table, bursts->count > 0, (double)bursts->length_ns / count);
        add_time(table, bursts->count > 0, (double)bursts->max_length_ns);
        add_time(table, bursts->count > 1, pks_bursts_period_ns(bursts));
    }
}

static void add_flow_row(pks_analysis_table *table, const pks_analysis *analysis, const pks_flow_total *flow)
{
    const pks_flow_key *key = &flow->key;
    add_cell(table, pks_format_source(key).text);
    add_cell(table, pks_format_destination(key).text);
    add_cell(table, pks_flow_protocol_name(key).text);
    const char *or_more = flow->unseen_bytes ? "+" : "";
    g_ptr_array_add(table->cells, g_strconcat(pks_format_count(flow->frames).text, or_more, NULL));
    g_ptr_array_add(table->cells, g_strconcat(pks_format_count(flow->bytes).text, or_more, NULL));
    add_cell(table,
             pks_format_share((double)flow->bytes, (double)analysis->classes[PKS_CLASS_ALL].bytes).text);
}

static void add_flows(GPtrArray *tables, const pks_analysis_pair *pair)
{
    pks_analysis_table *table =
        start_table(tables, pair, "Largest flows",
                    (const char *[]){"Source", "Destination", "Type", ">Frames", ">Bytes", ">Share", NULL});
    g_autoptr(GString) note = g_string_new(NULL);
    for (size_t side = 0; side < pair->count; side++) {
        const pks_analysis *analysis = pair->sides[side];
        size_t shown = MIN(analysis->flow_count, PKS_LARGEST_FLOWS / pair->count);
        for (size_t i = 0; i < shown; i++)
            add_flow_row(table, start_row(table, pair, side), &analysis->largest_flows[i]);
        if (shown < analysis->flow_count)
            g_string_append_printf(note, "%sThere are %s%s flows%s%s.", note->len ? " " : "",
                                   analysis->has_more_flows ? "at least " : "",
                                   pks_format_count(analysis->flow_count).text, pair->count > 1 ? " " : "",
                                   pair->count > 1 ? pks_analysis_side_name(pair, side) : "");
    }
    table->note = note->len ? g_strdup(note->str) : NULL;
}

static guint shown_tcp_flows(const pks_analysis_pair *pair, size_t side)
{
    return MIN(pair->sides[side]->tcp_flows->len, (guint)(PKS_LARGEST_FLOWS / pair->count));
}

static void add_tcp_row(pks_analysis_table *table, const pks_tcp_flow *flow)
{
    add_cell(table, pks_format_source(&flow->key).text);
    add_cell(table, pks_format_destination(&flow->key).text);
    g_ptr_array_add(table->cells,
                    g_strconcat(pks_format_count(flow->segments).text, flow->is_exact ? "" : "+", NULL));
    add_cell(table, flow->segments ? pks_format_count(flow->retransmitted_segments).text : "-");
    add_cell(table, flow->segments ? pks_format_count(flow->out_of_order_segments).text : "-");
    add_time(table, flow->handshake_ns, (double)flow->handshake_ns);
}

static void add_tcp_flows(GPtrArray *tables, const pks_analysis_pair *pair)
{
    pks_analysis_table *table = start_table(tables, pair, "TCP flows",
                                            (const char *[]){">Flow", "Sender", "Receiver", ">Segments",
                                                             ">Resent", ">Out of order", ">Handshake", NULL});
    bool has_more = false;
    for (size_t side = 0; side < pair->count; side++) {
        const pks_analysis *analysis = pair->sides[side];
        for (guint i = 0; i < shown_tcp_flows(pair, side); i++) {
            start_row(table, pair, side);
            add_count(table, i + 1);
            add_tcp_row(table, analysis->tcp_flows->pdata[i]);
        }
        has_more |= shown_tcp_flows(pair, side) < analysis->tcp_flows->len;
    }
    table->note = has_more ? g_strdup("These are the largest; --json lists more.") : NULL;
}

static void add_tcp_measure(pks_analysis_table *table, const pks_tcp_flow *flow, pks_tcp_measure measure)
{
    static const char *const labels[PKS_TCP_MEASURES] = {"gaps of data", "gaps of ACKs", "round trip",
                                                         "bytes in flight"};
    g_autofree pks_gap_histogram *values = pks_samples_histogram(&flow->samples[measure]);
    add_cell(table, labels[measure]);
    add_count(table, values->count);
    add_spread(table, values, measure == PKS_TCP_IN_FLIGHT_BYTES ? format_bytes : pks_format_duration);
}

static void add_tcp_measures(GPtrArray *tables, const pks_analysis_pair *pair)
{
    pks_analysis_table *table = start_table(
        tables, pair, "Timing of each TCP flow",
        (const char *[]){">Flow", "Measure", ">Samples", ">Min", ">Median", ">Mean", ">99%", ">Max", NULL});
    for (size_t side = 0; side < pair->count; side++) {
        for (guint i = 0; i < shown_tcp_flows(pair, side); i++) {
            for (pks_tcp_measure measure = 0; measure < PKS_TCP_MEASURES; measure++) {
                const pks_analysis *analysis = start_row(table, pair, side);
                add_count(table, i + 1);
                add_tcp_measure(table, analysis->tcp_flows->pdata[i], measure);
            }
        }
    }
    table->note =
        g_strdup("Round trip and bytes in flight are for the path from the capture to the receiver.\n"
                 "The handshake is a round trip of the whole path.\n"
                 "Only a capture at the sender shows all that was resent.");
}

GPtrArray *pks_analysis_tables(const pks_analysis_pair *pair)
{
    GPtrArray *tables = g_ptr_array_new_with_free_func(free_table);
    add_gaps(tables, pair);
    add_rates(tables, pair);
    add_bursts(tables, pair);
    add_flows(tables, pair);
    if (shown_tcp_flows(pair, 0) || shown_tcp_flows(pair, pair->count - 1)) {
        add_tcp_flows(tables, pair);
        add_tcp_measures(tables, pair);
    }
    return tables;
}
