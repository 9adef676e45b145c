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

static void add_gap_row(pks_analysis_table *table, const pks_analysis *analysis, pks_frame_class class)
{
    const pks_gap_histogram *gaps = &analysis->classes[class].gaps;
    const double times_ns[] = {(double)gaps->min, (double)pks_gap_percentile(gaps, 500), pks_gap_mean(gaps),
                               (double)pks_gap_percentile(gaps, 990), (double)gaps->max};
    add_cell(table, pks_frame_class_labels[class]);
    add_count(table, analysis->classes[class].frames);
    for (size_t i = 0; i < G_N_ELEMENTS(times_ns); i++)
        add_time(table, gaps->count > 0, times_ns[i]);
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
    add_cell(
        table,
        pks_format_endpoint(key->source, key->address_bytes, key->has_ports ? key->source_port : -1).text);
    add_cell(table, pks_format_endpoint(key->destination, key->address_bytes,
                                        key->has_ports ? key->destination_port : -1)
                        .text);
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

GPtrArray *pks_analysis_tables(const pks_analysis_pair *pair)
{
    GPtrArray *tables = g_ptr_array_new_with_free_func(free_table);
    add_gaps(tables, pair);
    add_rates(tables, pair);
    add_bursts(tables, pair);
    add_flows(tables, pair);
    return tables;
}
