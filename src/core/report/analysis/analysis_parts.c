#include "report/analysis/analysis_parts.h"

#include <math.h>

const char *const pks_frame_class_labels[PKS_CLASSES] = {"all",         "forward",  "reverse",
                                                         "other hosts", "TCP data", "pure ACKs"};

const char *pks_analysis_side_name(const pks_analysis_pair *pair, size_t side)
{
    return pair->count == 1 ? NULL : side == 0 ? "before" : "after";
}

uint64_t pks_analysis_pair_link_bps(const pks_analysis_pair *pair)
{
    uint64_t first = pks_analysis_link_bps(pair->sides[0]),
             last = pks_analysis_link_bps(pair->sides[pair->count - 1]);
    return MAX(first, last);
}

bool pks_analysis_class_tells(const pks_analysis *analysis, pks_frame_class class)
{
    uint64_t frames = analysis->classes[class].frames;
    return frames > 0 && frames < analysis->classes[PKS_CLASS_ALL].frames;
}

const pks_flow_key *pks_analysis_ends(const pks_analysis *analysis)
{
    const pks_link_ends *ends = &analysis->ends;
    return ends->ip.address_bytes ? &ends->ip : ends->mac.address_bytes ? &ends->mac : NULL;
}

const pks_tcp_flow *pks_analysis_main_tcp_flow(const pks_analysis *analysis)
{
    return analysis->tcp_flows->len ? analysis->tcp_flows->pdata[0] : NULL;
}

uint64_t pks_tcp_flow_median(const pks_tcp_flow *flow, pks_tcp_measure measure)
{
    g_autofree pks_gap_histogram *histogram = pks_samples_histogram(&flow->samples[measure]);
    return pks_gap_percentile(histogram, 500);
}

pks_endpoint_text pks_format_source(const pks_flow_key *key)
{
    return pks_format_endpoint(key->source, key->address_bytes, key->has_ports ? key->source_port : -1);
}

pks_endpoint_text pks_format_destination(const pks_flow_key *key)
{
    return pks_format_endpoint(key->destination, key->address_bytes,
                               key->has_ports ? key->destination_port : -1);
}

double pks_analysis_peak_bps(const pks_analysis *analysis, pks_window_size size)
{
    return pks_window_bps(&analysis->windows[size], (double)analysis->windows[size].peak_bytes);
}

double pks_analysis_busy_bps(const pks_analysis *analysis, pks_window_size size)
{
    const pks_window *window = &analysis->windows[size];
    return pks_window_bps(window, (double)analysis->wire_bytes / (double)window->busy_count);
}

double pks_bursts_period_ns(const pks_bursts *bursts)
{
    return bursts->count < 2
               ? 0
               : (double)(bursts->last_start_ns - bursts->first_start_ns) / (double)(bursts->count - 1);
}

pks_text pks_format_share(double part, double whole)
{
    double percent = whole > 0 ? 100 * part / whole : 0;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    pks_text out;
    /* Neither some nor nearly all may be rounded to none or all. */
    const char *sign = percent > 0 && percent < 0.05 ? "<" : percent < 100 && percent >= 99.95 ? ">" : "";
    g_snprintf(out.text, sizeof out.text, "%s%s%%", sign,
               g_ascii_formatd(digits, sizeof digits, "%.1f", *sign ? CLAMP(percent, 0.1, 99.9) : percent));
    return out;
}

static void add_edge(GArray *edges, uint64_t edge_ns)
{
    if (edges->len == 0 || edge_ns > g_array_index(edges, uint64_t, edges->len - 1))
        g_array_append_val(edges, edge_ns);
}

static void add_linear_edges(GArray *edges, uint64_t min, uint64_t max, unsigned wanted)
{
    /* No finer than the histogram's buckets. */
    double least = fmax(fmax((double)(max - min) / wanted, (double)(max >> PKS_GAP_PRECISION_BITS)), 1);
    double decade = pow(10, floor(log10(least)));
    uint64_t width = (uint64_t)(decade * (least <= decade       ? 1
                                          : least <= 2 * decade ? 2
                                          : least <= 5 * decade ? 5
                                                                : 10));
    for (uint64_t edge = min - min % width; edge <= max + width; edge += width)
        add_edge(edges, edge);
}

/* Renard's preferred numbers: round, and nearly even on a log scale. */
static double log_edge(int index, int per_decade)
{
    static const double three[] = {1, 2, 5};
    static const double twenty[] = {1,    1.12, 1.25, 1.4, 1.6, 1.8, 2,   2.24, 2.5, 2.8,
                                    3.15, 3.55, 4,    4.5, 5,   5.6, 6.3, 7.1,  8,   9};
    int decade = index / per_decade, step = index % per_decade;
    return round(pow(10, decade) * (per_decade == 3 ? three[step] : twenty[step * 20 / per_decade]));
}

static void add_log_edges(GArray *edges, uint64_t least, uint64_t max, unsigned wanted)
{
    double room = wanted / log10((double)max / (double)least);
    int per_decade = room >= 20 ? 20 : room >= 10 ? 10 : room >= 5 ? 5 : room >= 2.5 ? 3 : 1;
    int index = 0;
    while (log_edge(index + 1, per_decade) <= (double)least)
        index++;
    do
        add_edge(edges, (uint64_t)log_edge(index, per_decade));
    while (log_edge(index++, per_decade) <= (double)max);
}

pks_gap_bins pks_gap_bins_choose(const pks_gap_histogram *one, const pks_gap_histogram *other,
                                 unsigned wanted)
{
    uint64_t min = UINT64_MAX, least_above_zero = UINT64_MAX, max = 0;
    for (size_t side = 0; side < 2; side++) {
        const pks_gap_histogram *gaps = side == 0 ? one : other;
        if (gaps->count == 0)
            continue;
        min = MIN(min, gaps->min);
        max = MAX(max, gaps->max);
        for (size_t i = 1; i < PKS_GAP_BUCKETS; i++)
            if (gaps->buckets[i].count)
                least_above_zero =
                    MIN(least_above_zero, (uint64_t)(gaps->buckets[i].sum / (double)gaps->buckets[i].count));
    }
    pks_gap_bins bins = {g_array_new(false, false, sizeof(uint64_t)), max / 10 >= least_above_zero};
    if (min > max) {
        add_edge(bins.edges, 0);
    } else if (bins.is_log) {
        if (min == 0)
            add_edge(bins.edges, 0);
        add_log_edges(bins.edges, least_above_zero, max, wanted);
    } else {
        add_linear_edges(bins.edges, min, max, wanted);
    }
    return bins;
}

uint64_t pks_gap_bins_count(const pks_gap_bins *bins, guint bin, const pks_gap_histogram *gaps)
{
    const uint64_t *edges = &g_array_index(bins->edges, uint64_t, bin);
    return pks_gap_between(gaps, edges[0], edges[1]).count;
}
