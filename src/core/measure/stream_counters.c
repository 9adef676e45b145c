#include "measure/stream_counters.h"

#include "measure/signature.h"

enum {
    PREFETCHED_FLOWS = 8
};

pks_stream_counters *pks_stream_counters_new(uint32_t precision_bits)
{
    pks_stream_counters *counters = g_new0(pks_stream_counters, 1);
    pks_histogram_init(&counters->latency, precision_bits);
    pks_histogram_init(&counters->jitter, precision_bits);
    return counters;
}

void pks_stream_counters_free(pks_stream_counters *counters)
{
    if (!counters)
        return;
    pks_histogram_clear(&counters->latency);
    pks_histogram_clear(&counters->jitter);
    if (counters->spread) {
        pks_histogram_clear(&counters->spread->above);
        pks_histogram_clear(&counters->spread->below);
    }
    g_clear_pointer(&counters->endpoints, g_array_unref);
    g_free(counters->spread);
    g_free(counters);
}

void pks_stream_counters_measure_pdv(pks_stream_counters *counters, uint32_t centre_ticks)
{
    counters->spread = g_new(pks_delay_spread, 1);
    counters->spread->centre_ticks = centre_ticks;
    pks_histogram_init(&counters->spread->above, counters->latency.precision_bits);
    pks_histogram_init(&counters->spread->below, counters->latency.precision_bits);
}

/* Where the values that are equal to the one at `start` end. */
static inline size_t end_of_repeats(const int32_t *values, size_t start, size_t count)
{
    size_t end = start + 1;
    if (end == count || values[end] != values[start])
        return end;
    while (end + 8 <= count && memcmp(values + end - 1, values + end, 8 * sizeof *values) == 0)
        end += 8;
    while (end < count && values[end] == values[start])
        end++;
    return end;
}

/* A new flow, or one whose last frame came very late. */
static G_GNUC_NO_INLINE void follow_odd_flow(pks_stream_counters *counters, const pks_train *train,
                                             size_t frame, pks_flow_state *flow)
{
    pks_test_frame test_frame = {.sequence = train->sequences[frame],
                                 .delay_ticks = train->delays_ticks[frame],
                                 .flow = pks_flow_key(train->flows[frame])};
    pks_stream_counters_follow_flow(counters, &test_frame, flow);
}

/* Gives how many `changes` of delay there were. */
static size_t follow_flows(pks_stream_counters *counters, const pks_train *train, pks_flow_table *flows,
                           int32_t *changes)
{
    pks_flow_state *flow = flows->next;
    int32_t *change = changes;
    uint32_t period = counters->period_frames;
    for (size_t i = 0, count = train->count; i < count; i++, flow++) {
        uint64_t key = pks_flow_key(train->flows[i]);
        if (G_UNLIKELY(flow->flow != key) && (--flow)->flow != key &&
            (flow = pks_flow_table_search(flows, key))->flow != key) {
            pks_flow_table_prefetch(flows, pks_flow_key(train->flows[MIN(i + PREFETCHED_FLOWS, count - 1)]));
            follow_odd_flow(counters, train, i, flow);
            period = counters->period_frames;
            continue;
        }
        uint32_t sequence = train->sequences[i], delay_ticks = (uint32_t)train->delays_ticks[i];
        if (G_UNLIKELY(sequence - flow->sequence != period)) {
            pks_stream_counters_note_distance(counters, sequence - flow->sequence);
            period = counters->period_frames;
        }
        *change++ = (int32_t)(delay_ticks - flow->delay_ticks);
        flow->sequence = sequence;
        flow->delay_ticks = delay_ticks;
    }
    flows->next = flow;
    return (size_t)(change - changes);
}

void pks_stream_counters_add_train(pks_stream_counters *counters, const pks_train *train,
                                   pks_flow_table *flows, bool shares_clock)
{
    counters->counts.frames += train->count;
    counters->counts.bytes += train->bytes;
    counters->last_frame_ns = MAX(counters->last_frame_ns, train->latest_ns);
    for (size_t start = 0, end; start < train->count; start = end) {
        end = end_of_repeats(train->delays_ticks, start, train->count);
        pks_stream_counters_add_delays(counters, train->delays_ticks[start], end - start, shares_clock);
    }
    int32_t changes[PKS_BATCH_FRAMES];
    for (size_t start = 0, end, count = follow_flows(counters, train, flows, changes); start < count;
         start = end) {
        end = end_of_repeats(changes, start, count);
        pks_histogram_repeat(&counters->jitter, ABS((int64_t)changes[start]), end - start);
    }
}

void pks_stream_counters_merge(pks_stream_counters *into, const pks_stream_counters *from)
{
    pks_rx_counts_add(&into->counts, &from->counts);
    into->unnamed += from->unnamed;
    if (from->first_frame_ns && (into->first_frame_ns == 0 || from->first_frame_ns < into->first_frame_ns))
        into->first_frame_ns = from->first_frame_ns;
    into->last_frame_ns = MAX(into->last_frame_ns, from->last_frame_ns);
    pks_histogram_merge(&into->latency, &from->latency);
    pks_histogram_merge(&into->jitter, &from->jitter);
    if (into->spread && from->spread) {
        pks_histogram_merge(&into->spread->above, &from->spread->above);
        pks_histogram_merge(&into->spread->below, &from->spread->below);
    }
}

static int64_t offset_at_rank(const pks_delay_spread *spread, uint64_t rank)
{
    if (rank > spread->below.samples)
        return pks_histogram_at_rank(&spread->above, rank - spread->below.samples);
    return -pks_histogram_at_rank(&spread->below, spread->below.samples + 1 - rank);
}

static pks_delays summarise_pdv(const pks_delay_spread *spread)
{
    uint64_t samples = spread ? spread->above.samples + spread->below.samples : 0;
    if (samples == 0)
        return (pks_delays){0};
    int64_t least = spread->below.samples ? -spread->below.max : spread->above.min;
    int64_t most = spread->above.samples ? spread->above.max : -spread->below.min;
    return (pks_delays){
        .samples = samples,
        .mean =
            ((int64_t)((spread->above.sum - spread->below.sum) / samples) - least) * PKS_SIGNATURE_TICK_NS,
        .p50 = (offset_at_rank(spread, pks_percentile_rank(samples, 500)) - least) * PKS_SIGNATURE_TICK_NS,
        .p99 = (offset_at_rank(spread, pks_percentile_rank(samples, 990)) - least) * PKS_SIGNATURE_TICK_NS,
        .p99_9 = (offset_at_rank(spread, pks_percentile_rank(samples, 999)) - least) * PKS_SIGNATURE_TICK_NS,
        .max = (most - least) * PKS_SIGNATURE_TICK_NS,
    };
}

pks_rx_stream pks_stream_counters_summarise(const pks_stream_counters *counters)
{
    return (pks_rx_stream){
        .counts = counters->counts,
        .latency = pks_histogram_summarise(&counters->latency, PKS_SIGNATURE_TICK_NS),
        .jitter = pks_histogram_summarise(&counters->jitter, PKS_SIGNATURE_TICK_NS),
        .first_frame_ns = counters->first_frame_ns,
        .last_frame_ns = counters->last_frame_ns,
        .pdv = summarise_pdv(counters->spread),
    };
}
