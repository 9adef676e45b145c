#include "accept/sums.h"

#include <math.h>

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
                        .max = MAX(sum->max, part->max)};
}

void pks_rx_totals_add(pks_rx_results *sum, const pks_rx_results *part)
{
    pks_rx_counts_add(&sum->total.counts, &part->total.counts);
    pks_delays_add(&sum->total.latency, &part->total.latency);
    pks_delays_add(&sum->total.jitter, &part->total.jitter);
    sum->total.longest_outage_ns = MAX(sum->total.longest_outage_ns, part->total.longest_outage_ns);
    sum->foreign += part->foreign;
    sum->other_runs += part->other_runs;
    sum->tester_drops += part->tester_drops;
    sum->port_errors += part->port_errors;
}
