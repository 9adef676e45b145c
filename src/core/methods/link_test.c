#include "methods/link_test.h"

#include "base/clock.h"
#include "plan/options.h"

#define DEFAULT_DURATION "10s"
#define LEARNING_NS (50 * PKS_NS_PER_MS)

/* Where the speed is unknown, bursts bound the load well enough. */
static bool leaves_rate_open(const pks_session *session, const pks_plan *plan, const pks_program *program)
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
    return !pks_plan_text(plan, "rate");
}

/* Its own speed, or less where the ports that it sends to could not take that from each of their senders. */
static uint64_t full_rate_bps(const pks_session *session, const pks_direction *direction)
{
    double most_shares = 1;
    for (uint32_t port = 0; port < session->end_count; port++) {
        double shares = 0;
        bool is_reached = false;
        for (const pks_direction *each = session->directions;
             each < session->directions + session->written_directions; each++)
            for (guint i = 0; i < each->plan->streams->len; i++) {
                shares += (double)(each->to[i] >> port & 1) / each->plan->streams->len;
                is_reached |= each == direction && each->to[i] >> port & 1;
            }
        most_shares = is_reached && shares > most_shares * (1 + 1e-9) ? shares : most_shares;
    }
    return (uint64_t)((double)session->line_bps / most_shares);
}

static bool fill_link(const pks_session *session, const pks_direction *direction, GError **error)
{
    if (!session->line_bps)
        return pks_fail_input(error, "neither port tells its speed, so it is not known what fills the link; "
                                     "give rate= or --link-speed");
    g_autofree char *rate = g_strdup_printf("%" G_GUINT64_FORMAT "bps", full_rate_bps(session, direction));
    pks_entries_set(direction->plan->options, "rate", rate);
    return true;
}

static pks_program *complete_plan(const pks_session *session, const pks_direction *direction,
                                  const pks_load *load, GError **error)
{
    g_autoptr(pks_program) program = pks_session_compile(session, direction, load, NULL, error);
    if (program && leaves_rate_open(session, direction->plan, program)) {
        g_clear_pointer(&program, pks_program_free);
        program = fill_link(session, direction, error)
                      ? pks_session_compile(session, direction, load, NULL, error)
                      : NULL;
    }
    const pks_demand *demand = program ? pks_program_demand(program) : NULL;
    if (!demand || demand->frames != PKS_FOREVER || demand->duration_ns != PKS_FOREVER)
        return g_steal_pointer(&program);
    pks_entries_set(direction->plan->options, "duration", DEFAULT_DURATION);
    return pks_session_compile(session, direction, load, NULL, error);
}

pks_trial *pks_link_test_run(pks_session *session, GError **error)
{
    pks_trial_request request = {.phase = "Test",
                                 .learning_ns = MIN(LEARNING_NS, pks_plan_whole(session->plan, "settle"))};
    uint64_t expected_ns = 0;
    for (uint32_t i = 0; i < session->written_directions; i++) {
        g_autoptr(pks_program) program =
            complete_plan(session, &session->directions[i], &request.load, error);
        if (!program)
            return NULL;
        expected_ns = MAX(expected_ns, pks_program_demand(program)->duration_ns);
        if (pks_program_demand(program)->is_flat_out)
            pks_warn(session->warnings,
                     "a stream has no rate, so the verdict holds only for the rate that was reached");
    }
    return pks_session_start(session, &request.load, 0, expected_ns, error)
               ? pks_trial_run(session, &request, error)
               : NULL;
}
