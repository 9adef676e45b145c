#include <math.h>

#include "report/analysis/analysis_parts.h"

G_GNUC_PRINTF(3, 4)
static void add(GStrvBuilder *findings, const char *side_name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *sentence =
        side_name ? g_strdup_printf("%s: %s.", side_name, text) : g_strconcat(text, ".", NULL);
    sentence[0] = g_ascii_toupper(sentence[0]);
    g_strv_builder_add(findings, sentence);
}

/* The shortest window that holds enough frames for a rate, as each counts whole. */
static pks_window_size telling_window(const pks_analysis *analysis)
{
    pks_window_size size = PKS_WINDOW_10US;
    while (size < PKS_WINDOW_1S &&
           analysis->windows[size].peak_bytes < 10 * (uint64_t)analysis->max_frame_bytes)
        size++;
    return size;
}

static void add_rate(GStrvBuilder *findings, const char *side_name, const pks_analysis *analysis)
{
    pks_window_size size = telling_window(analysis);
    double mean_bps = pks_analysis_mean_bps(analysis);
    if (analysis->windows[size].length_ns > analysis->duration_ns)
        add(findings, side_name, "the mean wire rate is %s", pks_format_bps(mean_bps).text);
    else
        add(findings, side_name, "the mean wire rate is %s, and the busiest %s ran at %s",
            pks_format_bps(mean_bps).text,
            pks_format_duration((double)analysis->windows[size].length_ns).text,
            pks_format_bps(pks_analysis_peak_bps(analysis, size)).text);
}

static void add_bursts(GStrvBuilder *findings, const char *side_name, const pks_analysis *analysis)
{
    const pks_bursts *bursts = analysis->bursts;
    if (bursts->count == 0) {
        add(findings, side_name, "there are no bursts: no two frames are within %s of each other",
            pks_format_duration((double)bursts->threshold_ns).text);
        return;
    }
    g_autoptr(GString) period = g_string_new(NULL);
    if (bursts->count > 1)
        g_string_printf(period, ", one every %s on average",
                        pks_format_duration(pks_bursts_period_ns(bursts)).text);
    add(findings, side_name, "%s of the frames come in %s burst%s%s; the largest in bytes is %s frames in %s",
        pks_format_share((double)bursts->frames, (double)analysis->classes[PKS_CLASS_ALL].frames).text,
        pks_format_count(bursts->count).text, bursts->count == 1 ? "" : "s", period->str,
        pks_format_count(bursts->largest.frames).text,
        pks_format_duration((double)bursts->largest.length_ns).text);
}

static void add_buffer(GStrvBuilder *findings, const char *side_name, const pks_analysis *analysis)
{
    double hop_bps = (double)analysis->options.bottleneck_bps;
    add(findings, side_name, "a hop of %s needs a buffer of %s bytes to lose nothing, and adds up to %s%s",
        pks_format_bps(hop_bps).text, pks_format_count((uint64_t)llround(analysis->queue.peak_bytes)).text,
        pks_format_duration(analysis->queue.peak_bytes / analysis->queue.bytes_per_ns).text,
        pks_analysis_mean_bps(analysis) > hop_bps
            ? "; the mean rate is above the hop's, so no buffer is enough if this goes on"
            : "");
}

static char *name_flow(const pks_tcp_flow *flow)
{
    return g_strdup_printf("%s to %s", pks_format_source(&flow->key).text,
                           pks_format_destination(&flow->key).text);
}

static void add_tcp(GStrvBuilder *findings, const char *side_name, const pks_tcp_flow *flow)
{
    g_autofree char *name = name_flow(flow);
    if (!flow->segments || !flow->sequence.acked) {
        add(findings, side_name,
            "the largest TCP flow, %s, shows only its %s, so it has no round trip or bytes in flight; on "
            "either "
            "of its hosts, capture with --direction both",
            name, flow->segments ? "data" : "ACKs");
        return;
    }
    g_autoptr(GString) timing = g_string_new(NULL);
    if (flow->samples[PKS_TCP_RTT_NS].count)
        g_string_printf(timing, "; the median time to an ACK is %s",
                        pks_format_duration((double)pks_tcp_flow_median(flow, PKS_TCP_RTT_NS)).text);
    if (flow->samples[PKS_TCP_IN_FLIGHT_BYTES].count)
        g_string_append_printf(timing, "; up to %s bytes are in flight",
                               pks_format_count(flow->samples[PKS_TCP_IN_FLIGHT_BYTES].max).text);
    add(findings, side_name, "the largest TCP flow, %s, resent %s of %s segment%s (%s)%s", name,
        pks_format_count(flow->retransmitted_segments).text, pks_format_count(flow->segments).text,
        flow->segments == 1 ? "" : "s",
        pks_format_share((double)flow->retransmitted_segments, (double)flow->segments).text, timing->str);
}

static const pks_tcp_flow *find_tcp_flow(const pks_analysis *analysis, const pks_flow_key *key)
{
    for (guint i = 0; i < analysis->tcp_flows->len; i++) {
        const pks_tcp_flow *flow = analysis->tcp_flows->pdata[i];
        if (memcmp(&flow->key, key, sizeof *key) == 0)
            return flow;
    }
    return NULL;
}

static void add_tcp_change(GStrvBuilder *findings, const pks_analysis_pair *pair)
{
    const pks_tcp_flow *before = pks_analysis_main_tcp_flow(pair->sides[0]);
    const pks_tcp_flow *after = before ? find_tcp_flow(pair->sides[1], &before->key) : NULL;
    if (!after)
        return;
    g_autofree char *name = name_flow(before);
    for (pks_tcp_measure gap = PKS_TCP_DATA_GAP_NS; gap <= PKS_TCP_ACK_GAP_NS; gap++)
        if (before->samples[gap].count && after->samples[gap].count)
            add(findings, NULL, "the median gap in the %s of %s is %s before the path and %s after it",
                gap == PKS_TCP_DATA_GAP_NS ? "data" : "ACKs", name,
                pks_format_duration((double)pks_tcp_flow_median(before, gap)).text,
                pks_format_duration((double)pks_tcp_flow_median(after, gap)).text);
}

static void add_change(GStrvBuilder *findings, const pks_analysis_pair *pair)
{
    const pks_gap_histogram *before = pks_analysis_gaps(pair->sides[0]),
                            *after = pks_analysis_gaps(pair->sides[1]);
    if (after->count != before->count) {
        bool fewer = after->count < before->count;
        uint64_t difference = fewer ? before->count - after->count : after->count - before->count;
        add(findings, NULL, "the capture after the path has %s %s frame%s than the one before",
            pks_format_count(difference).text, fewer ? "fewer" : "more", difference == 1 ? "" : "s");
    }
    if (!before->count || !after->count)
        return;
    add(findings, NULL,
        "the median gap went from %s to %s, the shortest from %s to %s, and the 99th percentile from %s to "
        "%s",
        pks_format_duration((double)pks_gap_percentile(before, 500)).text,
        pks_format_duration((double)pks_gap_percentile(after, 500)).text,
        pks_format_duration((double)before->min).text, pks_format_duration((double)after->min).text,
        pks_format_duration((double)pks_gap_percentile(before, 990)).text,
        pks_format_duration((double)pks_gap_percentile(after, 990)).text);

    uint64_t link_bps = pks_analysis_pair_link_bps(pair);
    uint64_t packed_before = pks_analysis_back_to_back(pair->sides[0], link_bps);
    uint64_t packed_after = pks_analysis_back_to_back(pair->sides[1], link_bps);
    add(findings, NULL, "frames back to back at %s%s: %s (%s) before the path, %s (%s) after it",
        pair->sides[0]->options.link_speed_bps ? "" : "an assumed ", pks_format_bps((double)link_bps).text,
        pks_format_count(packed_before).text,
        pks_format_share((double)packed_before, (double)before->count).text,
        pks_format_count(packed_after).text,
        pks_format_share((double)packed_after, (double)after->count).text);
}

char **pks_analysis_findings(const pks_analysis *first, const pks_analysis *after)
{
    pks_analysis_pair pair = pks_analysis_pair_of(first, after);
    g_autoptr(GStrvBuilder) findings = g_strv_builder_new();
    if (after) {
        add_change(findings, &pair);
        add_tcp_change(findings, &pair);
    }
    for (size_t side = 0; side < pair.count; side++) {
        const pks_analysis *analysis = pair.sides[side];
        const char *side_name = pks_analysis_side_name(&pair, side);
        if (analysis->duration_ns == 0) {
            add(findings, side_name, "no time passes in the capture, so it has no rate");
            continue;
        }
        add_rate(findings, side_name, analysis);
        add_bursts(findings, side_name, analysis);
        if (analysis->options.bottleneck_bps)
            add_buffer(findings, side_name, analysis);
        const pks_tcp_flow *flow = pks_analysis_main_tcp_flow(analysis);
        if (flow)
            add_tcp(findings, side_name, flow);
    }
    return g_strv_builder_end(findings);
}
