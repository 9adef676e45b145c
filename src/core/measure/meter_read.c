#include "measure/meter_state.h"

uint64_t pks_meter_arrived(pks_meter *meter)
{
    uint64_t arrived = 0;
    for (uint32_t i = 0; i < meter->queue_count; i++) {
        g_mutex_lock(&meter->queues[i]->lock);
        arrived += meter->queues[i]->arrived;
        g_mutex_unlock(&meter->queues[i]->lock);
    }
    return arrived;
}

/* Each lock is held for one stream at a time, so that reading many streams never holds a queue up. */
static pks_stream_counters *merge_queues(pks_meter *meter, uint32_t stream)
{
    pks_stream_counters *merged = pks_stream_counters_new(PKS_HISTOGRAM_FINE);
    if (meter->setup.measures_pdv)
        pks_stream_counters_measure_pdv(merged, 0);
    for (uint32_t i = 0; i < meter->queue_count; i++) {
        pks_meter_queue *queue = meter->queues[i];
        g_mutex_lock(&queue->lock);
        if (queue->counters[stream]) {
            pks_stream_counters_merge(merged, queue->counters[stream]);
            pks_histogram_mark(&queue->counters[stream]->latency);
            pks_histogram_mark(&queue->counters[stream]->jitter);
        }
        g_mutex_unlock(&queue->lock);
    }
    return merged;
}

static void report_changes(const pks_meter *meter, uint32_t stream, pks_rx_stream *result)
{
    pks_change_log log = {0};
    for (uint32_t i = 0; i < meter->queue_count && stream < meter->planned_streams; i++)
        pks_change_log_merge(&log, &meter->queues[i]->checker->streams[stream].log);
    /* A replay may hold frames that have no TTL. */
    if (stream < meter->planned_streams && pks_program_stream_frame(meter->setup.program, stream)) {
        uint64_t unaltered = result->counts.frames - result->counts.altered;
        result->counts.altered += pks_change_log_refuse_stray_hops(&log, unaltered);
    }
    pks_change_log_report(&log, result);
    pks_change_log_clear(&log);
}

static void report_endpoints(const pks_meter *meter, uint32_t stream, pks_rx_stream *result)
{
    if (!meter->setup.notes_endpoints)
        return;
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(pks_endpoints));
    for (uint32_t i = 0; i < meter->queue_count; i++) {
        const pks_stream_counters *counters = meter->queues[i]->counters[stream];
        if (counters && counters->endpoints)
            g_array_append_vals(all, counters->endpoints->data, counters->endpoints->len);
    }
    result->endpoint_count = all->len;
    result->endpoints = g_array_steal(all, NULL);
}

/* A frame with a damaged signature is one of those that seem lost. If no more do, it is a copy. */
static void place_unnamed(pks_rx_stream *result, uint64_t unnamed, bool is_loss_exact)
{
    uint64_t found = MIN(unnamed, result->counts.lost);
    result->counts.lost -= found;
    result->counts.corrupted += is_loss_exact ? found : unnamed;
    result->counts.duplicated += is_loss_exact ? unnamed - found : 0;
    if (result->counts.lost == 0) {
        pks_rx_stream_clear(result);
        result->longest_outage_ns = result->last_loss_end = 0;
    }
}

static void read_port_counts(pks_meter_queue *queue, pks_rx_results *results)
{
    g_mutex_lock(&queue->lock);
    results->foreign += queue->foreign;
    results->other_runs += queue->other_runs;
    results->icmp_errors += queue->icmp_errors;
    results->bpdus += queue->bpdus;
    results->fragments += queue->fragments;
    pks_rx_note_icmp_error(results, queue->icmp_error, queue->icmp_mtu);
    g_mutex_unlock(&queue->lock);
}

/* A stream may have shown itself by damaged signatures alone, which the tracker does not see. */
static uint32_t count_streams(pks_meter *meter, const pks_sent *sent)
{
    uint32_t count = MAX(meter->planned_streams, sent ? sent->stream_count : 0);
    for (uint32_t i = 0; i < meter->queue_count && !meter->planned_streams; i++) {
        uint32_t seen = PKS_MAX_STREAMS;
        g_mutex_lock(&meter->queues[i]->lock);
        while (seen > count && !meter->queues[i]->counters[seen - 1])
            seen--;
        g_mutex_unlock(&meter->queues[i]->lock);
        count = seen;
    }
    return count;
}

static pks_rx_results *read_results(pks_meter *meter, bool is_final, const pks_sent *sent)
{
    pks_rx_results *results = pks_rx_results_new(count_streams(meter, sent));
    g_autoptr(pks_stream_counters) total = pks_stream_counters_new(PKS_HISTOGRAM_FINE);
    pks_rx_stream sums = {0};
    for (uint32_t stream = 0; stream < results->stream_count; stream++) {
        g_autoptr(pks_stream_counters) merged = merge_queues(meter, stream);
        pks_stream_counters_merge(total, merged);
        pks_rx_stream *result = &results->streams[stream];
        *result = pks_stream_counters_summarise(merged);

        if (is_final)
            pks_tracker_settle(meter->tracker, stream, sent, result);
        else
            result->counts.lost = pks_tracker_gaps(meter->tracker, stream);
        place_unnamed(result, merged->unnamed, sent != NULL);
        if (is_final) {
            report_changes(meter, stream, result);
            report_endpoints(meter, stream, result);
        }

        pks_rx_counts_add(&sums.counts, &result->counts);
        sums.longest_outage_ns = MAX(sums.longest_outage_ns, result->longest_outage_ns);
        pks_delays_add(&sums.pdv, &result->pdv);
    }
    results->total = pks_stream_counters_summarise(total);
    results->total.counts = sums.counts;
    results->total.longest_outage_ns = sums.longest_outage_ns;
    results->total.pdv = sums.pdv;
    for (uint32_t i = 0; i < meter->queue_count; i++)
        read_port_counts(meter->queues[i], results);
    return results;
}

pks_rx_results *pks_meter_results(pks_meter *meter)
{
    return read_results(meter, false, NULL);
}

pks_rx_results *pks_meter_finish(pks_meter *meter, const pks_sent *sent)
{
    return read_results(meter, true, sent);
}
