/* Puts what each port counted of each sender together by stream. */
#include "session/loop.h"

static void take_stream(pks_rx_stream *into, pks_rx_stream *from)
{
    uint64_t misdelivered = into->counts.misdelivered;
    pks_rx_stream_clear(into);
    *into = pks_rx_stream_take(from);
    into->counts.misdelivered = misdelivered;
}

/* True if some of the leg's streams are meant for the port. */
static bool add_port(pks_leg *leg, const pks_end *end, pks_rx_results *heard, pks_port_set *stray_ports)
{
    pks_delivery *delivery = &leg->deliveries[end->index];
    bool is_destination = false;
    for (uint32_t i = 0; i < leg->rx->stream_count; i++) {
        pks_port_set to = leg->streams[i]->to, own = pks_port_set_of(end->index);
        pks_rx_stream *stream = &leg->rx->streams[i];
        const pks_rx_counts *counts = heard ? &heard->streams[i].counts : &(pks_rx_counts){0};
        if (!(to & own)) {
            uint64_t strays = counts->frames + counts->corrupted;
            stream->counts.misdelivered += strays;
            delivery->counts.misdelivered += strays;
            stray_ports[i] |= strays ? own : 0;
            continue;
        }
        is_destination = true;
        delivery->sent += leg->tx->streams[i].frames;
        pks_rx_counts_add(&delivery->counts, counts);
        if (heard && (own == (to & -to) || pks_rx_faults(counts) > pks_rx_faults(&stream->counts))) {
            take_stream(stream, &heard->streams[i]);
            leg->limits[i].worst_port = to == own ? NULL : end->config->name;
        }
    }
    return is_destination;
}

/* Frames that arrived were sent, whatever the sender last told before it went away, and whatever the counters
 * of a card that lost its link show. */
static void raise_to_arrivals(pks_tx_totals *tx, const pks_rx_results *rx, bool has_gone)
{
    for (uint32_t i = 0; i < tx->stream_count; i++) {
        const pks_rx_counts *got = &rx->streams[i].counts;
        pks_tx_counts *sent = &tx->streams[i];
        uint64_t frames = got->frames + got->corrupted + (has_gone ? got->lost : 0);
        if (frames <= sent->frames)
            continue;
        uint64_t mean_bytes = got->frames ? got->bytes / got->frames : sent->bytes / MAX(sent->frames, 1);
        pks_tx_counts more = {.frames = frames - sent->frames,
                              .bytes = (frames - sent->frames) * mean_bytes,
                              .elapsed_ns = rx->streams[i].last_frame_ns - rx->streams[i].first_frame_ns};
        pks_tx_counts_add(sent, &more);
        pks_tx_counts_add(&tx->total, &more);
        sent->failed -= MIN(sent->failed, more.frames);
        tx->total.failed -= MIN(tx->total.failed, more.frames);
        tx->elapsed_ns = MAX(tx->elapsed_ns, more.elapsed_ns);
    }
}

/* The testbed keeps it. */
static const char *ports_text(pks_testbed *bed, pks_port_set ports)
{
    g_autoptr(GString) text = g_string_new(ports & (ports - 1) ? "ports " : "port ");
    for (pks_port_set left = ports; left; left &= left - 1) {
        const char *before = left == ports ? "" : left & (left - 1) ? ", " : " and ";
        g_string_append_printf(text, "%s%s", before, bed->config->ports[__builtin_ctzll(left)].name);
    }
    return g_string_chunk_insert_const(bed->strings, text->str);
}

static void gather_leg(pks_run *run, uint32_t index, bool is_final)
{
    pks_leg *leg = &run->legs[index];
    pks_end *from = leg->from;
    uint32_t stream_count = leg->rx->stream_count, destinations = 0;
    if (from->snapshot.tx) {
        g_free(leg->tx);
        leg->tx = pks_tx_totals_copy(from->snapshot.tx);
    }
    pks_rx_results_free(leg->rx);
    leg->rx = pks_rx_results_new(stream_count);
    memset(leg->deliveries, 0, sizeof leg->deliveries);
    leg->evidence.clock_was_set = from->snapshot.clock_was_set;

    /* A port that dropped frames may have dropped those of a stream that must reach none. */
    bool watches_all = false;
    for (uint32_t i = 0; i < stream_count; i++)
        watches_all |= leg->streams[i]->to == 0;
    const pks_rx_stream *only_total = NULL;
    g_autofree pks_port_set *stray_ports = g_new0(pks_port_set, stream_count);
    PKS_FOR_EACH_END (end, run->bed) {
        pks_rx_results *heard = end->snapshot.rx ? end->snapshot.rx->pdata[index] : NULL;
        if (!(add_port(leg, end, heard, stray_ports) || watches_all) || !heard)
            continue;
        pks_rx_port_counts_add(leg->rx, end->snapshot.rx->pdata[0]);
        leg->evidence.clock_was_set |= end->snapshot.clock_was_set;
        only_total = destinations++ || watches_all ? NULL : &heard->total;
    }

    for (uint32_t i = 0; i < stream_count; i++)
        pks_rx_stream_add(&leg->rx->total, &leg->rx->streams[i]);
    /* One port's percentiles are exact, where those of a sum are bounds. */
    if (only_total) {
        leg->rx->total.latency = only_total->latency;
        leg->rx->total.jitter = only_total->jitter;
    }
    if (!is_final)
        return;
    raise_to_arrivals(leg->tx, leg->rx, !from->snapshot.sent);
    for (uint32_t i = 0; i < stream_count; i++)
        leg->limits[i].stray_ports = stray_ports[i] ? ports_text(run->bed, stray_ports[i]) : NULL;
}

static int compare_times(const void *a, const void *b)
{
    uint64_t first_ns = ((const pks_event *)a)->time_ns, second_ns = ((const pks_event *)b)->time_ns;
    return (first_ns > second_ns) - (first_ns < second_ns);
}

static void add_events(GArray *all, const GArray *more)
{
    for (guint i = 0; more && i < more->len; i++) {
        const pks_event *event = &g_array_index(more, pks_event, i);
        g_array_append_val(all, ((pks_event){event->time_ns, g_strdup(event->what)}));
    }
}

static void gather_events(pks_run *run)
{
    add_events(g_array_set_size(run->events, 0), run->changes);
    PKS_FOR_EACH_END (end, run->bed)
        add_events(run->events, end->snapshot.events);
    g_array_sort(run->events, compare_times);
}

void pks_run_gather(pks_run *run, bool is_final)
{
    gather_events(run);
    pks_rx_results_free(run->received);
    run->received = pks_rx_results_new(0);
    for (uint32_t i = 0; i < run->count; i++) {
        gather_leg(run, i, is_final);
        pks_rx_stream_add(&run->received->total, &run->legs[i].rx->total);
    }
    PKS_FOR_EACH_END (end, run->bed)
        if (end->snapshot.rx)
            pks_rx_port_counts_add(run->received, end->snapshot.rx->pdata[0]);
}
