#include "measure/tally.h"

pks_tally *pks_tally_new(uint32_t workers, uint32_t precision_bits)
{
    pks_tally *tally = g_malloc0(sizeof *tally + workers * sizeof tally->lanes[0]);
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
    g_free(tally);
}

void pks_tally_merge(pks_tally *into, const pks_tally *from)
{
    pks_rx_counts_add(&into->counts, &from->counts);
    if (from->first_frame_ns && (into->first_frame_ns == 0 || from->first_frame_ns < into->first_frame_ns))
        into->first_frame_ns = from->first_frame_ns;
    into->last_frame_ns = MAX(into->last_frame_ns, from->last_frame_ns);
    pks_histogram_merge(&into->latency, &from->latency);
    pks_histogram_merge(&into->jitter, &from->jitter);
}

pks_rx_stream pks_tally_summarise(const pks_tally *tally)
{
    return (pks_rx_stream){
        .counts = tally->counts,
        .latency = pks_histogram_summarise(&tally->latency, PKS_SIGNATURE_TICK_NS),
        .jitter = pks_histogram_summarise(&tally->jitter, PKS_SIGNATURE_TICK_NS),
        .first_frame_ns = tally->first_frame_ns,
        .last_frame_ns = tally->last_frame_ns,
    };
}
