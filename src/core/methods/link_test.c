#include "methods/link_test.h"

#include "base/clock.h"
#include "methods/mtu.h"

#define DEFAULT_DURATION_NS (10 * PKS_NS_PER_S)
#define LEARNING_NS (50 * PKS_NS_PER_MS)

/* Where the speed is unknown, bursts bound the load well enough. */
static bool leaves_rate_open(const pks_session *session, const pks_program *program)
{
    bool is_all_bursts = true;
    for (uint32_t i = 0; i < pks_program_stream_count(program); i++)
        is_all_bursts &= pks_program_stream_spec(program, i)->burst_frames > 0;
    if (is_all_bursts && !session->line_bps)
        return false;
    for (uint32_t i = 0; i < pks_program_stream_count(program); i++)
        if (!pks_program_stream_frame(program, i) ||
            pks_program_stream_spec(program, i)->pace != PKS_PACE_UNSET)
            return false;
    return !session->config->sending.has_rate;
}

/* Its own speed, or less where the ports that it sends to could not take that from each of their senders. */
static uint64_t full_rate_bps(const pks_session *session, const pks_end *from)
{
    double most_shares = 1;
    for (uint32_t port = 0; port < session->config->port_count; port++) {
        double shares = 0;
        bool is_reached = false;
        PKS_FOR_EACH_END (each, &session->bed)
            for (uint32_t i = 0; i < each->config->stream_count; i++) {
                bool goes_there = pks_end_stream(&session->bed, each, i)->to & pks_port_set_of(port);
                shares += (double)goes_there / each->config->stream_count;
                is_reached |= each == from && goes_there;
            }
        most_shares = is_reached && shares > most_shares * (1 + 1e-9) ? shares : most_shares;
    }
    return (uint64_t)((double)session->line_bps / most_shares);
}

/* Gives a port the rate and the end that its streams leave open. */
static pks_program *complete_load(pks_session *session, pks_end *from, GError **error)
{
    pks_load load = {0};
    g_autoptr(pks_program) program = pks_end_program(&session->bed, from, &load, error);
    if (program && leaves_rate_open(session, program)) {
        load.fill_bps = session->fill_bps[from->index] = full_rate_bps(session, from);
        g_clear_pointer(&program, pks_program_free);
        if (session->line_bps)
            program = pks_end_program(&session->bed, from, &load, error);
        else
            pks_fail_input(error, "neither port tells its speed, so it is not known what fills the link; "
                                  "give rate= or --link-speed");
    }
    const pks_intended_load *intended = program ? pks_program_intended_load(program) : NULL;
    if (!intended || intended->frames != PKS_FOREVER || intended->duration_ns != PKS_FOREVER)
        return g_steal_pointer(&program);
    load.duration_ns = session->duration_ns[from->index] = DEFAULT_DURATION_NS;
    return pks_end_program(&session->bed, from, &load, error);
}

pks_trial *pks_link_test_run(pks_session *session, GError **error)
{
    pks_trial_request request = {.phase = "Test",
                                 .learning_ns = MIN(LEARNING_NS, session->config->settle_ns)};
    uint64_t expected_ns = 0;
    PKS_FOR_EACH_END (from, &session->bed) {
        if (!from->config->stream_count || pks_end_is_way_back(&session->bed, from))
            continue;
        g_autoptr(pks_program) program = complete_load(session, from, error);
        if (!program)
            return NULL;
        expected_ns = MAX(expected_ns, pks_program_intended_load(program)->duration_ns);
        if (pks_program_intended_load(program)->is_flat_out)
            pks_warn(session->warnings,
                     "a stream has no rate, so the verdict holds only for the rate that was reached");
    }
    pks_trial *trial = pks_session_start(session, &request.load, 0, expected_ns, error)
                           ? pks_trial_run(session, &request, error)
                           : NULL;
    if (trial)
        pks_mtu_advise(session, trial);
    return trial;
}
