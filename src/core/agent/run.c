#include "agent/run.h"

#include "traffic/render/originals.h"

void pks_run_init(pks_run *run, pks_testbed *bed, pks_rx_setup receiving)
{
    *run = (pks_run){.bed = bed,
                     .legs = g_new0(pks_leg, bed->config->port_count),
                     .receiving = receiving,
                     .received = pks_rx_results_new(0),
                     .changes = pks_events_new(),
                     .events = pks_events_new()};
}

void pks_run_clear(pks_run *run)
{
    for (uint32_t i = 0; i < run->count; i++) {
        pks_leg *leg = &run->legs[i];
        pks_program_free(leg->program);
        g_free((double *)leg->load.stream_pps);
        g_free(leg->streams);
        g_free(leg->limits);
        g_array_unref(leg->steering);
        g_free(leg->availability);
        g_free(leg->tx);
        pks_rx_results_free(leg->rx);
    }
    g_free(run->legs);
    pks_rx_results_free(run->received);
    g_clear_pointer(&run->changes, g_array_unref);
    g_clear_pointer(&run->events, g_array_unref);
    g_clear_error(&run->failure);
    *run = (pks_run){0};
}

bool pks_run_add(pks_run *run, pks_end *from, const pks_load *load, bool needs_program, GError **error)
{
    uint32_t all = from->config->stream_count, count = 0;
    g_autofree const pks_stream_config **streams = g_new(const pks_stream_config *, all);
    for (uint32_t i = 0; i < all; i++)
        if (!load->stream_pps || load->stream_pps[i] != 0)
            streams[count++] = pks_end_stream(run->bed, from, i);
    if (count == 0)
        return true;
    pks_leg *leg = &run->legs[run->count++];
    *leg = (pks_leg){.from = from,
                     .load = *load,
                     .stream_count = count,
                     .streams = g_steal_pointer(&streams),
                     .limits = g_new0(pks_stream_limits, count),
                     .availability = g_new0(pks_availability, count),
                     .steering = g_array_new(false, false, sizeof(pks_steering)),
                     .tx = pks_tx_totals_new(count),
                     .rx = pks_rx_results_new(count)};
    leg->load.stream_pps = g_memdup2(load->stream_pps, all * sizeof *load->stream_pps);
    return !needs_program ||
           ((leg->program = pks_end_program(run->bed, from, load, error)) &&
            (!run->bed->config->sending.is_test || pks_originals_prepare(leg->program, error)));
}

const pks_leg *pks_run_leg_from(const pks_run *run, const pks_end *end)
{
    PKS_FOR_EACH_LEG (leg, run)
        if (leg->from == end)
            return leg;
    return NULL;
}

uint64_t pks_run_elapsed_ns(const pks_run *run)
{
    uint64_t elapsed_ns = 0;
    PKS_FOR_EACH_LEG (leg, run)
        elapsed_ns = MAX(elapsed_ns, leg->tx->elapsed_ns);
    return elapsed_ns;
}

pks_intended_load pks_leg_asked(const pks_leg *leg, const uint32_t *stream)
{
    pks_intended_load asked = stream ? *pks_program_stream_intended_load(leg->program, *stream)
                                     : *pks_program_intended_load(leg->program);
    bool is_steered = false;
    for (guint i = 0; i < leg->steering->len; i++) {
        const pks_steering *change = &g_array_index(leg->steering, pks_steering, i);
        bool is_own = !stream || change->stream == *stream;
        is_steered |= is_own;
        asked.is_flat_out |= is_own && change->action == PKS_SET_PACE && !change->wire_bps;
    }
    if (!is_steered)
        return asked;
    const pks_tx_counts *sent = stream ? &leg->tx->streams[*stream] : &leg->tx->total;
    double per_second = 1e9 / MAX((double)sent->elapsed_ns * pks_tx_totals_rate_share(leg->tx), 1);
    asked.pps = (double)sent->frames * per_second;
    asked.data_bps = 8 * (double)sent->bytes * per_second;
    asked.wire_bps = asked.data_bps + 8 * PKS_WIRE_OVERHEAD_BYTES * asked.pps;
    return asked;
}
