#include "measure/results.h"

#include <math.h>

void pks_rx_counts_add(pks_rx_counts *sum, const pks_rx_counts *part)
{
    sum->frames += part->frames;
    sum->bytes += part->bytes;
    sum->lost += part->lost;
    sum->reordered += part->reordered;
    sum->duplicated += part->duplicated;
    sum->corrupted += part->corrupted;
    sum->altered += part->altered;
    sum->misdelivered += part->misdelivered;
    sum->unchecked += part->unchecked;
    sum->partial += part->partial;
}

void pks_delays_add(pks_delays *sum, const pks_delays *part)
{
    if (!sum->samples || !part->samples) {
        *sum = part->samples ? *part : *sum;
        return;
    }
    double weight = (double)part->samples / ((double)sum->samples + (double)part->samples);
    *sum = (pks_delays){.samples = sum->samples + part->samples,
                        .min = MIN(sum->min, part->min),
                        .mean = llround((double)sum->mean * (1 - weight) + (double)part->mean * weight),
                        .p50 = MAX(sum->p50, part->p50),
                        .p99 = MAX(sum->p99, part->p99),
                        .p99_9 = MAX(sum->p99_9, part->p99_9),
                        .max = MAX(sum->max, part->max),
                        .sum = sum->sum + part->sum,
                        .recent_max = MAX(sum->recent_max, part->recent_max)};
}

void pks_rx_stream_add(pks_rx_stream *sum, const pks_rx_stream *part)
{
    pks_rx_counts_add(&sum->counts, &part->counts);
    pks_delays_add(&sum->latency, &part->latency);
    pks_delays_add(&sum->jitter, &part->jitter);
    pks_delays_add(&sum->pdv, &part->pdv);
    if (part->first_frame_ns && (sum->first_frame_ns == 0 || part->first_frame_ns < sum->first_frame_ns))
        sum->first_frame_ns = part->first_frame_ns;
    sum->last_frame_ns = MAX(sum->last_frame_ns, part->last_frame_ns);
    sum->longest_outage_ns = MAX(sum->longest_outage_ns, part->longest_outage_ns);
}

void pks_rx_port_counts_add(pks_rx_results *sum, const pks_rx_results *part)
{
    sum->foreign += part->foreign;
    sum->other_runs += part->other_runs;
    sum->icmp_errors += part->icmp_errors;
    sum->fragments += part->fragments;
    sum->bpdus += part->bpdus;
    sum->tester_drops += part->tester_drops;
    sum->port_errors += part->port_errors;
    sum->crc_errors += part->crc_errors;
    sum->fec_corrected += part->fec_corrected;
    sum->fec_uncorrected += part->fec_uncorrected;
    sum->pauses_received += part->pauses_received;
    sum->pauses_sent += part->pauses_sent;
    sum->ring_fills += part->ring_fills;
    sum->blind_spots |= part->blind_spots;
    sum->resolution_ns = MAX(sum->resolution_ns, part->resolution_ns);
    sum->late_stamps_ns = MAX(sum->late_stamps_ns, part->late_stamps_ns);
    sum->clock = sum->clock ? sum->clock : g_strdup(part->clock);
    pks_rx_note_icmp_error(sum, part->icmp_error, part->icmp_mtu);
}

void pks_rx_note_icmp_error(pks_rx_results *results, const char *words, uint64_t mtu)
{
    if (!words || (results->icmp_error && (results->icmp_mtu || !mtu)))
        return;
    g_free(results->icmp_error);
    results->icmp_error = g_strdup(words);
    results->icmp_mtu = mtu;
}

pks_sent *pks_sent_new(uint32_t stream_count, uint32_t workers)
{
    pks_sent *sent = g_new(pks_sent, 1);
    *sent = (pks_sent){
        .stream_count = stream_count,
        .workers = workers,
        .frames = g_new0(uint64_t, (size_t)stream_count * workers),
        .failed = g_new0(uint64_t, stream_count),
    };
    return sent;
}

void pks_sent_free(pks_sent *sent)
{
    if (!sent)
        return;
    g_free(sent->frames);
    g_free(sent->failed);
    g_free(sent);
}

pks_rx_results *pks_rx_results_new(uint32_t stream_count)
{
    pks_rx_results *results = g_new0(pks_rx_results, 1);
    results->stream_count = stream_count;
    results->streams = g_new0(pks_rx_stream, stream_count);
    return results;
}

const pks_rx_list pks_rx_lists[PKS_RX_LISTS] = {
    {offsetof(pks_rx_stream, flow_count), offsetof(pks_rx_stream, flows), sizeof(pks_flow_counts)},
    {offsetof(pks_rx_stream, group_count), offsetof(pks_rx_stream, groups), sizeof(pks_flow_counts)},
    {offsetof(pks_rx_stream, outage_count), offsetof(pks_rx_stream, outages), sizeof(pks_outage)},
    {offsetof(pks_rx_stream, endpoint_count), offsetof(pks_rx_stream, endpoints), sizeof(pks_endpoints)},
};

static pks_rx_stream without_lists(const pks_rx_stream *stream)
{
    pks_rx_stream figures = {0};
    memcpy(&figures, stream, offsetof(pks_rx_stream, flow_count));
    return figures;
}

pks_rx_stream pks_rx_stream_take(pks_rx_stream *from)
{
    pks_rx_stream whole = *from;
    *from = without_lists(from);
    return whole;
}

static pks_change *copy_changes(const pks_change *changes, uint32_t count)
{
    pks_change *copy = g_new(pks_change, count);
    for (uint32_t i = 0; i < count; i++)
        copy[i] = (pks_change){
            g_strdup(changes[i].field),       g_strdup(changes[i].sent), g_strdup(changes[i].received),
            g_strdup(changes[i].declaration), changes[i].frames,         changes[i].is_allowed};
    return copy;
}

pks_rx_stream pks_rx_stream_brief(const pks_rx_stream *from)
{
    pks_rx_stream copy = without_lists(from);
    copy.changes = copy_changes(from->changes, copy.change_count = from->change_count);
    return copy;
}

void pks_rx_stream_clear(pks_rx_stream *stream)
{
    for (pks_change *change = stream->changes; stream->change_count--; change++) {
        g_free(change->field);
        g_free(change->sent);
        g_free(change->received);
        g_free(change->declaration);
    }
    g_free(stream->changes);
    for (size_t i = 0; i < PKS_RX_LISTS; i++)
        g_free(G_STRUCT_MEMBER(void *, stream, pks_rx_lists[i].items_offset));
    *stream = without_lists(stream);
}

void pks_rx_results_free(pks_rx_results *results)
{
    if (!results)
        return;
    for (uint32_t stream = 0; stream < results->stream_count; stream++)
        pks_rx_stream_clear(&results->streams[stream]);
    g_free(results->icmp_error);
    g_free(results->streams);
    g_free(results->clock);
    g_free(results);
}
