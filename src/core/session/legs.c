#include "session/legs.h"

#include "engine/neighbour.h"
#include "traffic/render/originals.h"

#define FOR_EACH_END(end, run, set)                                                                          \
    for (pks_end * (end) = (run)->session->ends; (end) < (run)->session->ends + (run)->session->end_count;   \
         (end)++)                                                                                            \
        if ((set)&pks_port_set_of(end))

void pks_legs_init(pks_legs *run, pks_session *session)
{
    *run = (pks_legs){.session = session,
                      .legs = g_new0(pks_leg, session->direction_count),
                      .received = pks_rx_results_new(0)};
}

void pks_legs_clear(pks_legs *run)
{
    for (pks_leg *leg = run->legs; leg < run->legs + run->count; leg++) {
        pks_program_free(leg->program);
        pks_plan_free(leg->plan);
        g_free(leg->origins);
        g_free(leg->limits);
        g_free(leg->availability);
        g_free(leg->tx);
        pks_rx_results_free(leg->rx);
    }
    g_free(run->legs);
    pks_rx_results_free(run->received);
    g_clear_error(&run->failure);
}

bool pks_legs_add(pks_legs *run, const pks_direction *direction, pks_plan *plan, uint32_t *origins,
                  GError **error)
{
    guint count = plan->streams->len;
    pks_program *program = count ? pks_program_compile(plan, &direction->from->info.link, NULL, error) : NULL;
    if (!program) {
        pks_plan_free(plan);
        g_free(origins);
        return count == 0;
    }
    run->legs[run->count++] = (pks_leg){.direction = direction,
                                        .plan = plan,
                                        .program = program,
                                        .origins = origins,
                                        .limits = g_new0(pks_stream_limits, count),
                                        .availability = g_new0(pks_availability, count),
                                        .tx = pks_tx_totals_new(count),
                                        .rx = pks_rx_results_new(count)};
    return run->session->only_sends || pks_originals_prepare(program, error);
}

static bool receives_on(const pks_session *session, const pks_host *host)
{
    for (const pks_end *end = session->ends; end < session->ends + session->end_count; end++)
        if (end->host == host && end->receives)
            return true;
    return false;
}

bool pks_legs_load(pks_legs *run, GError **error)
{
    for (guint i = 0; i < run->session->hosts->len; i++) {
        pks_host *host = run->session->hosts->pdata[i];
        bool is_heard = receives_on(run->session, host);
        for (const pks_leg *leg = run->legs; leg < run->legs + run->count; leg++)
            if ((is_heard || leg->direction->from->host == host) &&
                !pks_end_load(leg->direction->from, host, leg->plan, is_heard, error))
                return false;
    }
    return true;
}

static int compare_vlans(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(pks_vlans));
}

static void add_distinct(GArray *all, const GArray *more)
{
    for (guint i = 0, known = all->len; i < more->len; i++)
        if (!known ||
            !bsearch(&g_array_index(more, pks_vlans, i), all->data, known, sizeof(pks_vlans), compare_vlans))
            g_array_append_val(all, g_array_index(more, pks_vlans, i));
    g_array_sort(all, compare_vlans);
}

bool pks_legs_announce(pks_legs *run, GError **error)
{
    g_autoptr(GPtrArray) by_port = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (uint32_t i = 0; i < run->session->end_count; i++)
        g_ptr_array_add(by_port, g_array_new(false, false, sizeof(pks_vlans)));
    for (const pks_leg *leg = run->legs; leg < run->legs + run->count && !run->session->only_sends; leg++) {
        g_autoptr(GArray) vlans = pks_program_vlans(leg->program);
        pks_port_set reached = 0;
        for (guint i = 0; i < leg->plan->streams->len; i++)
            reached |= pks_leg_destinations(leg, i);
        FOR_EACH_END(end, run, reached)
        add_distinct(by_port->pdata[end->index], vlans);
    }
    for (uint32_t i = 0; i < run->session->end_count; i++)
        if (((GArray *)by_port->pdata[i])->len &&
            !pks_end_announce(&run->session->ends[i], by_port->pdata[i], error))
            return false;
    return true;
}

static GError **failure_of(pks_legs *run)
{
    return run->failure ? NULL : &run->failure;
}

/* Each direction of each run has a run id of its own, so that a frame that comes late is not counted. */
void pks_legs_start(pks_legs *run, pks_rx_setup setup)
{
    pks_session *session = run->session;
    setup.run_id = session->first_run_id + session->runs;
    setup.earlier_runs = session->runs;
    setup.shares_clock = session->shares_clock;
    setup.rules.is_reflected = pks_session_is_loop(session);
    session->runs += run->count;

    pks_end *senders[PKS_MAX_PORTS];
    for (uint32_t i = 0; i < run->count; i++)
        senders[i] = run->legs[i].direction->from;
    for (pks_end *end = session->ends; end < session->ends + session->end_count && !run->failure; end++) {
        pks_end_forget_run(end);
        if (end->receives && pks_end_listen(end, &setup, senders, run->count, &run->failure))
            run->listening |= pks_port_set_of(end);
    }
    for (uint32_t i = 0; i < run->count && !run->failure; i++) {
        const pks_leg *leg = &run->legs[i];
        pks_pacing pacing = leg->pacing;
        pacing.shares_cpu = senders[i]->shares_cpu;
        if (pks_end_send(senders[i],
                         senders[i]->info.link.is_offline ? (uint32_t)pks_program_seed(leg->program)
                                                          : setup.run_id + i,
                         &pacing, &run->failure))
            run->sending |= pks_port_set_of(senders[i]);
    }
}

bool pks_legs_poll(pks_legs *run, bool wants_counts, bool stop)
{
    bool is_sending = false, has_failed = false;
    FOR_EACH_END(end, run, run->sending | run->listening)
    {
        pks_end_poll(end, wants_counts, stop, failure_of(run));
        is_sending |= end->run.is_sending;
        has_failed |= end->run.has_failed;
    }
    if (wants_counts)
        pks_legs_gather(run);
    return is_sending && !has_failed && !run->failure && !stop;
}

/* For each leg, its sender's counts of the streams that are meant for this port. */
static GPtrArray *sent_to(const pks_legs *run, const pks_end *end)
{
    GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)pks_sent_free);
    for (const pks_leg *leg = run->legs; leg < run->legs + run->count; leg++) {
        const pks_sent *whole = leg->direction->from->run.sent;
        pks_sent *part = whole ? pks_sent_new(whole->stream_count, whole->workers) : NULL;
        for (uint32_t i = 0; part && i < part->stream_count; i++) {
            if (!(pks_leg_destinations(leg, i) & pks_port_set_of(end)))
                continue;
            memcpy(part->frames + i * part->workers, whole->frames + i * part->workers,
                   part->workers * sizeof *part->frames);
            part->failed[i] = whole->failed[i];
            part->elapsed_ns = whole->elapsed_ns;
        }
        g_ptr_array_add(all, part);
    }
    return all;
}

void pks_legs_note_sent(pks_legs *run)
{
    FOR_EACH_END(end, run, run->session->shares_clock ? run->listening : 0)
    {
        g_autoptr(GPtrArray) sent = sent_to(run, end);
        pks_end_note_sent(end, sent, failure_of(run));
    }
}

void pks_legs_finish_sending(pks_legs *run)
{
    FOR_EACH_END(end, run, run->sending)
    pks_end_finish_sending(end, failure_of(run));
    run->sending = 0;
    pks_legs_gather(run);
}

uint64_t pks_legs_missing(const pks_legs *run)
{
    uint64_t missing = 0;
    FOR_EACH_END(end, run, run->listening)
    for (uint32_t i = 0; i < run->count; i++) {
        uint64_t sent = run->legs[i].deliveries[end->index].sent, arrived = end->run.arrived[i];
        missing += MAX(sent, arrived) - MIN(sent, arrived);
    }
    return missing;
}

void pks_legs_finish_receiving(pks_legs *run, bool counts_loss)
{
    FOR_EACH_END(end, run, run->listening)
    {
        g_autoptr(GPtrArray) sent = counts_loss ? sent_to(run, end) : NULL;
        pks_end_finish_receiving(end, sent, failure_of(run));
    }
    run->listening = 0;
    pks_legs_gather(run);
}
