#include "session/loop.h"

#include "base/clock.h"
#include "session/sampler.h"

#define MIN_TICK_NS (2 * PKS_NS_PER_MS)
#define MAX_TICK_NS (50 * PKS_NS_PER_MS)
#define MIN_COPY_WAIT_NS (20 * PKS_NS_PER_MS)
#define INTERRUPTED_WAIT_NS (400 * PKS_NS_PER_MS) /* Ctrl-C must not take as long as --settle */

static pks_agent *agent_at(const pks_session *session, guint index)
{
    return session->agents->pdata[index];
}

static GError **failure_of(pks_run *run)
{
    return run->failure ? NULL : &run->failure;
}

static bool should_stop(const pks_session *session)
{
    return session->progress.observer->should_stop();
}

static bool start_agents(pks_session *session, pks_duty duty, const pks_run *run, GError **error)
{
    for (guint i = 0; i < session->agents->len; i++)
        if (!agent_at(session, i)->ops->start(agent_at(session, i), duty, run, error))
            return false;
    return true;
}

bool pks_session_announce(pks_session *session, const pks_run *run, GError **error)
{
    return start_agents(session, PKS_ANNOUNCING, run, error);
}

static void stop_agents(pks_session *session, pks_duty duty, pks_run *run)
{
    for (guint i = 0; i < session->agents->len; i++)
        agent_at(session, i)->ops->stop(agent_at(session, i), duty, failure_of(run));
    pks_run_gather(run, duty == PKS_RECEIVING);
}

static void take_snapshots(pks_session *session, pks_run *run, uint64_t wait_ns, bool with_counts)
{
    if (wait_ns && pks_progress_tick(&session->progress, wait_ns))
        wait_ns = 0;
    for (guint i = 0; i < session->agents->len; i++)
        agent_at(session, i)
            ->ops->snapshot(agent_at(session, i), i ? 0 : wait_ns, with_counts, failure_of(run));
    if (with_counts)
        pks_run_gather(run, false);
}

static void tell_receivers(pks_session *session, pks_run *run)
{
    for (guint i = 0; i < session->agents->len && session->config->sending.is_test; i++)
        agent_at(session, i)->ops->update(agent_at(session, i), NULL, failure_of(run));
}

static bool goes_on(const pks_session *session, const pks_run *run)
{
    bool is_sending = false;
    PKS_FOR_EACH_END (end, run->bed) {
        if (end->snapshot.is_done)
            return false;
        is_sending |= end->snapshot.is_sending;
    }
    return (is_sending || !run->count) && !run->failure && !should_stop(session);
}

static void tick_until_over(pks_session *session, pks_run *run, const pks_loop *loop, pks_sampler *sampler)
{
    /* Senders keep to the duration themselves. */
    uint64_t end_ns = (run->count ? 0 : session->config->sending.duration_ns) ?: PKS_FOREVER, told_ns = 0;
    for (uint64_t time_ns = 0; time_ns < end_ns; time_ns = pks_sampler_time_ns(sampler)) {
        uint64_t wait_ns = MIN(CLAMP(time_ns / 8, MIN_TICK_NS, MAX_TICK_NS),
                               MIN(pks_sampler_wait_ns(sampler, time_ns), end_ns - time_ns));
        take_snapshots(session, run, wait_ns, !loop->phase);
        if (!goes_on(session, run) || (loop->is_over && loop->is_over(loop->context, run, wait_ns)))
            return;
        time_ns = pks_sampler_time_ns(sampler);
        if (pks_sampler_wait_ns(sampler, time_ns) || time_ns >= end_ns)
            continue;
        take_snapshots(session, run, 0, true);
        pks_sampler_take(sampler, time_ns);
        if (time_ns / PKS_NS_PER_S > told_ns / PKS_NS_PER_S)
            tell_receivers(session, run);
        told_ns = time_ns;
    }
}

/* By how many frames the arrivals differ from what was sent. A stream that must not arrive is as one frame
 * that is waited for in vain. */
static uint64_t count_missing(const pks_run *run)
{
    uint64_t missing = 0;
    PKS_FOR_EACH_LEG (leg, run) {
        PKS_FOR_EACH_END (end, run->bed) {
            uint64_t sent = leg->deliveries[end->index].sent,
                     arrived = end->snapshot.arrived[leg - run->legs];
            missing += MAX(sent, arrived) - MIN(sent, arrived);
        }
        for (uint32_t i = 0; i < leg->stream_count; i++)
            missing += !leg->streams[i]->to;
    }
    return missing;
}

/* The wait starts afresh with each frame that comes, and counts only time for which this process ran. False
 * if it was cut short. Once all has come it is for copies, and shorter after a short run. */
static bool await_stragglers(pks_session *session, pks_run *run, uint64_t settle_ns)
{
    uint64_t quiet_ns = 0, interrupted_ns = 0, told_ns = pks_monotonic_ns();
    take_snapshots(session, run, 0, false);
    uint64_t copies_ns = MIN(MAX(pks_run_elapsed_ns(run) / 5, MIN_COPY_WAIT_NS), settle_ns);
    for (uint64_t missing = count_missing(run), limit_ns;
         quiet_ns < (limit_ns = missing ? settle_ns : copies_ns);) {
        uint64_t pause_ns = MIN(CLAMP(quiet_ns / 4, MIN_TICK_NS, MAX_TICK_NS), limit_ns - quiet_ns);
        take_snapshots(session, run, pause_ns, false);
        if (pks_monotonic_ns() - told_ns >= PKS_NS_PER_S) {
            told_ns = pks_monotonic_ns();
            tell_receivers(session, run);
        }
        uint64_t before = missing;
        missing = count_missing(run);
        run->drained_ns += missing < before ? quiet_ns + pause_ns : 0;
        quiet_ns = missing < before ? 0 : quiet_ns + pause_ns;
        interrupted_ns += should_stop(session) || run->failure ? pause_ns : 0;
        if (interrupted_ns >= (missing ? INTERRUPTED_WAIT_NS : MIN_COPY_WAIT_NS))
            return !missing;
    }
    return true;
}

static void drain(pks_session *session, pks_run *run, const pks_loop *loop)
{
    uint64_t gaps[PKS_MAX_PORTS] = {0};
    bool was_interrupted = loop->phase && session->config->sending.is_test &&
                           !await_stragglers(session, run, loop->patience_ns ?: session->config->settle_ns);
    if (was_interrupted)
        take_snapshots(session, run, 0, true);
    PKS_FOR_EACH_LEG (leg, run)
        gaps[leg - run->legs] = leg->rx->total.counts.lost;
    stop_agents(session, PKS_RECEIVING, run);
    PKS_FOR_EACH_LEG (leg, run) {
        uint64_t lost = leg->rx->total.counts.lost;
        leg->evidence.maybe_in_flight = was_interrupted ? lost - MIN(gaps[leg - run->legs], lost) : 0;
    }
}

bool pks_session_look(pks_session *session, void (*show)(void *context, const pks_sample *sample),
                      void *context)
{
    if (!session->run)
        return false;
    take_snapshots(session, session->run, 0, true);
    pks_sampler_look(session->sampler, show, context);
    return true;
}

bool pks_session_run(pks_session *session, pks_run *run, const pks_loop *loop, GError **error)
{
    PKS_FOR_EACH_END (end, run->bed)
        pks_snapshot_clear(&end->snapshot);
    if (loop->phase && !pks_session_announce(session, run, error))
        return false;
    pks_session_rest(session, loop->learning_ns);
    if (!start_agents(session, PKS_RECEIVING, run, &run->failure) ||
        !start_agents(session, PKS_SENDING, run, &run->failure)) {
        stop_agents(session, PKS_SENDING, run);
        stop_agents(session, PKS_RECEIVING, run);
        g_propagate_error(error, g_steal_pointer(&run->failure));
        return false;
    }
    if (!run->count)
        pks_progress_begin(&session->progress, run, session->config->sending.duration_ns);

    g_autoptr(pks_sampler) sampler = pks_sampler_new(session, run, loop);
    session->run = loop->phase ? run : NULL;
    session->sampler = sampler;
    tick_until_over(session, run, loop, sampler);
    stop_agents(session, PKS_SENDING, run);
    drain(session, run, loop);
    session->run = NULL;
    pks_sampler_finish(sampler);
    return true;
}
