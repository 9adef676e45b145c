#include "measure/tally.h"

#include "measure/signature.h"

pks_tally *pks_tally_new(uint32_t precision_bits)
{
    pks_tally *tally = g_new0(pks_tally, 1);
    pks_histogram_init(&tally->latency, precision_bits);
    pks_histogram_init(&tally->jitter, precision_bits);
    return tally;
}

void pks_tally_free(pks_tally *tally)
{
    if (!tally)
        return;
    pks_histogram_clear(&tally->latency);
    pks_histogram_clear(&tally->jitter);
    if (tally->spread) {
        pks_histogram_clear(&tally->spread->above);
        pks_histogram_clear(&tally->spread->below);
    }
    g_clear_pointer(&tally->endpoints, g_array_unref);
    g_free(tally->spread);
    g_free(tally);
}

void pks_tally_measure_pdv(pks_tally *tally, uint32_t centre_ticks)
{
    tally->spread = g_new(pks_delay_spread, 1);
    tally->spread->centre_ticks = centre_ticks;
    pks_histogram_init(&tally->spread->above, tally->latency.precision_bits);
    pks_histogram_init(&tally->spread->below, tally->latency.precision_bits);
}

void pks_tally_merge(pks_tally *into, const pks_tally *from)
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

pks_rx_stream pks_tally_summarise(const pks_tally *tally)
{
    return (pks_rx_stream){
        .counts = tally->counts,
        .latency = pks_histogram_summarise(&tally->latency, PKS_SIGNATURE_TICK_NS),
        .jitter = pks_histogram_summarise(&tally->jitter, PKS_SIGNATURE_TICK_NS),
        .first_frame_ns = tally->first_frame_ns,
        .last_frame_ns = tally->last_frame_ns,
        .pdv = summarise_pdv(tally->spread),
    };
}
