#include "session/way_back.h"

#include "base/clock.h"
#include "measure/flows.h"
#include "session/loop.h"

#define PATH_DELAY_NS (300 * PKS_NS_PER_MS)

enum {
    LEAST_PPS = 1000,
    MOST_PPS = 20000,
};

/* The first arrival of each flow, in their order. */
static void add_flows(GArray *all, const pks_rx_stream *rx, uint32_t stream, uint32_t flow_count)
{
    g_autofree const pks_endpoints **by_flow = g_new0(const pks_endpoints *, flow_count);
    for (uint32_t i = rx->endpoint_count; i-- > 0;)
        by_flow[rx->endpoints[i].frame_number % flow_count] = &rx->endpoints[i];
    for (uint32_t flow = 0; flow < flow_count; flow++) {
        if (!by_flow[flow])
            continue;
        g_array_append_vals(all, by_flow[flow], 1);
        g_array_index(all, pks_endpoints, all->len - 1).stream = stream;
    }
}

bool pks_learn_way_back(pks_session *session, const pks_load *load, GError **error)
{
    pks_end *start = session->bed.ends;
    g_auto(pks_run) trial;
    if (!pks_session_plan_run(session, load, &trial, error))
        return false;
    const pks_leg *out = trial.legs;
    g_autofree double *pps = g_new0(double, start->config->stream_count);
    g_autofree uint32_t *flows = g_new(uint32_t, out->stream_count);
    double all_flows = 0;
    for (uint32_t i = 0; i < out->stream_count; i++)
        all_flows += flows[i] = MAX(pks_flow_count(out->program, i), 1);
    /* Each flow twice, in case its first frame waits for the router's ARP. */
    double round_s =
        MAX(all_flows / CLAMP(pks_program_intended_load(out->program)->pps, LEAST_PPS, MOST_PPS), 0.05);
    for (uint32_t i = 0; i < out->stream_count; i++)
        pps[out->streams[i] - pks_end_stream(&session->bed, start, 0)] = flows[i] / round_s;

    if (round_s > 0.5)
        pks_progress_tell(&session->progress, "Opening %s flows for the way back, which takes %s.",
                          pks_format_count((uint64_t)all_flows).text,
                          pks_format_duration(2e9 * round_s).text);
    g_auto(pks_run) run;
    pks_session_new_run(session, &run);
    run.receiving.notes_endpoints = true;
    pks_load rounds = {.frame_bytes = load->frame_bytes,
                       .stream_pps = pps,
                       .duration_ns = (uint64_t)(2 * round_s * (double)PKS_NS_PER_S) + PATH_DELAY_NS};
    if (!pks_run_add(&run, start, &rounds, true, error) ||
        !pks_session_run(session, &run, &(pks_loop){0}, error))
        return false;
    if (run.failure) {
        g_propagate_error(error, g_steal_pointer(&run.failure));
        return false;
    }
    session->probe_frames += run.legs->tx->total.frames;
    GArray *learnt = g_array_set_size(session->bed.arrivals, 0);
    for (uint32_t i = 0; i < out->stream_count; i++)
        add_flows(learnt, &run.legs->rx->streams[i],
                  (uint32_t)(out->streams[i] - pks_end_stream(&session->bed, start, 0)), flows[i]);
    session->bed.has_new_arrivals = learnt->len;
    if (learnt->len)
        pks_warn(session->warnings,
                 "the path lets only replies back, so the way back answers each flow at the "
                 "address and port that it arrived from");
    return true;
}
