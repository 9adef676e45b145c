#include "engine/worker.h"

#include "base/clock.h"
#include "engine/worker_port.h"

/* The burst after a stall is at most this much of the schedule. */
static const uint64_t TOLERANCE_NS = 25 * PKS_NS_PER_US;
static const uint64_t TOLERANCE_WHEN_SLEEPING_NS = 150 * PKS_NS_PER_US;
/* Beside flat-out streams, or other ports on its thread, their batches must not count as stalls. */
static const uint64_t TOLERANCE_WHEN_FULL_NS = 2 * PKS_NS_PER_MS;

/* Waking from a sleep takes some 60 us, and longer from a deep one, so the last stretch is spun. */
static const uint64_t MIN_SPIN_NS = 100 * PKS_NS_PER_US;
static const uint64_t MAX_SPIN_NS = PKS_NS_PER_MS;
static const uint64_t SHARED_SLEEP_NS = 500 * PKS_NS_PER_US;
static const uint64_t REALTIME_SLEEP_NS = 40 * PKS_NS_PER_US;
static const uint64_t MAX_SLEEP_NS = 50 * PKS_NS_PER_MS;

static const uint64_t STEERING_POLL_NS = 2 * PKS_NS_PER_MS;
static const uint64_t STEERING_LEAD_NS = 4 * PKS_NS_PER_MS;
static const uint64_t STEERING_SLIP_NS = 10 * PKS_NS_PER_MS;

/* Returns the time, which is short of the deadline only if the run was stopped. */
static uint64_t wait_until(pks_worker *worker, uint64_t deadline_ns)
{
    worker->offline_now_ns = MAX(worker->offline_now_ns, deadline_ns);
    uint64_t now_ns = pks_worker_time_ns(worker);
    if (now_ns >= deadline_ns)
        return now_ns;
    uint64_t spin_ns = worker->sender->options.pacing.shares_cpu
                           ? 0
                           : CLAMP((deadline_ns - now_ns) / 8, MIN_SPIN_NS, MAX_SPIN_NS);
    uint64_t least_sleep_ns = spin_ns ? 0 : SHARED_SLEEP_NS;
    if (spin_ns && worker->precedence->is_realtime && deadline_ns - now_ns < 4 * spin_ns) {
        spin_ns = 0;
        least_sleep_ns = REALTIME_SLEEP_NS;
    }
    for (; now_ns < deadline_ns && !pks_worker_is_stopped(worker); now_ns = pks_worker_time_ns(worker)) {
        if (deadline_ns - now_ns > spin_ns)
            pks_sleep_ns(CLAMP(deadline_ns - now_ns - spin_ns, least_sleep_ns, MAX_SLEEP_NS));
    }
    return now_ns;
}

static void note_stream_times(pks_worker *worker, const uint32_t *streams, size_t count, uint64_t began_ns)
{
    uint64_t ended_ns = pks_worker_time_ns(worker);
    for (size_t i = 0; i < count; i++) {
        pks_time_span *span = &worker->sent_spans[streams[i]];
        *span = (pks_time_span){MIN(span->start_ns, began_ns), ended_ns};
    }
}

/* A run that is a little behind when its time is up goes on, so that its count is exact. */
static bool is_out_of_time(const pks_worker *worker, uint64_t now_ns)
{
    uint64_t duration_ns = worker->sender->program->duration_ns;
    return now_ns >= duration_ns && pks_pacer_slip_ns(&worker->pacer) > worker->last_chance_ns - duration_ns;
}

static uint64_t schedule_time_ns(pks_worker *worker, uint64_t now_ns)
{
    if (!worker->has_deadlines)
        return now_ns;
    /* The wait for a dead link to be noticed is part of its outage, and no stall. */
    if (G_UNLIKELY(atomic_load_explicit(&worker->sender->link_is_down, memory_order_relaxed)))
        return now_ns - pks_pacer_slip_ns(&worker->pacer);
    return pks_pacer_schedule_ns(&worker->pacer, now_ns);
}

/* Sends the frames that are next; false if the run is over. Frames that are not yet due are rendered first,
 * so that nothing but the send lies between the deadline and the wire. */
static bool send_next(pks_worker *worker, uint64_t due_ns, uint64_t release_ns)
{
    uint64_t now_ns = pks_worker_time_ns(worker);
    bool is_early = now_ns < release_ns;
    uint64_t schedule_ns = is_early ? due_ns : schedule_time_ns(worker, now_ns);
    pks_slots slots;
    if (is_out_of_time(worker, now_ns) ||
        !pks_schedule_take(worker->schedule, schedule_ns, &slots, &worker->error))
        return false;
    if (!slots.count)
        return true;

    pks_batch batch;
    batch.count = 0;
    pks_render(worker->renderer, &slots, &batch);
    if (is_early)
        now_ns = wait_until(worker, release_ns);
    size_t sent = now_ns >= release_ns ? pks_worker_send_batch(worker, &slots, &batch) : 0;
    for (size_t i = sent; i < batch.count; i++)
        pks_buffer_cache_hold(&worker->cache, batch.buffers[i]);
    if (slots.times_ns)
        pks_schedule_pass_turns(worker->schedule, false);
    if (sent) {
        worker->first_frame_ns = MIN(worker->first_frame_ns, now_ns);
        worker->last_frame_ns = now_ns;
        worker->precedence->frames += sent;
        if (slots.times_ns && worker->sender->program->stream_count > 1)
            note_stream_times(worker, slots.streams, sent, now_ns);
        schedule_time_ns(worker, now_ns); /* a late wake-up is a stall too */
        atomic_store_explicit(&worker->slip_ns, pks_pacer_slip_ns(&worker->pacer), memory_order_relaxed);
    }
    return sent == slots.count && !worker->error;
}

static void end_sending(pks_worker *worker)
{
    if (worker->error)
        pks_sender_stop(worker->sender);
    if (worker->schedule)
        pks_schedule_pass_turns(worker->schedule, true);
    uint64_t stopped_ns = pks_worker_time_ns(worker);
    pks_worker_drain(worker);
    worker->has_ended = true;
    worker->reached_ns =
        worker->sent_all ? pks_schedule_end_ns(worker->schedule) : MIN(worker->pacer.due_ns, stopped_ns);
    worker->elapsed_ns = pks_worker_is_stopped(worker) ? stopped_ns : pks_worker_time_ns(worker);
}

/* A run with a duration lasts to the end of it. */
static void end_run(pks_worker *worker)
{
    const pks_program *program = worker->sender->program;
    uint64_t reached_ns = worker->reached_ns;
    if (worker->sent_all && reached_ns == program->duration_ns)
        reached_ns = MIN(wait_until(worker, reached_ns), reached_ns);
    worker->elapsed_ns = MAX(worker->elapsed_ns, reached_ns);
    if (worker->has_deadlines && !worker->is_offline)
        worker->behind_ns =
            worker->is_flat_out ? pks_pacer_slip_ns(&worker->pacer) : worker->elapsed_ns - reached_ns;
    worker->sender->ended_workers++;
}

/* Of a split capture, which another thread sends. */
static void await_other_half(pks_worker *worker)
{
    wait_until(worker, pks_pacer_release_ns(&worker->pacer, pks_schedule_due_ns(worker->schedule)));
    g_thread_yield();
}

uint64_t pks_worker_tolerance_ns(const pks_worker *worker)
{
    return worker->is_flat_out || worker->shares_thread            ? TOLERANCE_WHEN_FULL_NS
           : worker->precedence && worker->precedence->is_realtime ? TOLERANCE_WHEN_SLEEPING_NS
                                                                   : TOLERANCE_NS;
}

static G_GNUC_NO_INLINE void follow_steering(pks_worker *worker)
{
    pks_sender *sender = worker->sender;
    uint64_t now_ns =
        MAX(pks_worker_time_ns(worker) - pks_pacer_slip_ns(&worker->pacer), worker->pacer.due_ns);
    g_mutex_lock(&sender->steering_lock);
    for (; worker->steering_count < sender->steering->len; worker->steering_count++)
        if (!worker->error)
            pks_schedule_steer(worker->schedule,
                               &g_array_index(sender->steering, pks_steering, worker->steering_count), now_ns,
                               &worker->has_deadlines, &worker->is_flat_out);
    g_mutex_unlock(&sender->steering_lock);
    /* Much time that was lost at one rate is not made up at another. */
    pks_fine_ns slip = worker->pacer.slip;
    worker->pacer.kept_slip = MAX(worker->pacer.kept_slip, slip - MIN(slip, PKS_FINE_NS(STEERING_SLIP_NS)));
    worker->pacer.tolerance_ns = pks_worker_tolerance_ns(worker);
}

/* A frame that is taken from the schedule cannot be put back, so a steerable worker takes it late. */
static bool is_far_off(const pks_worker *worker, uint64_t due_ns)
{
    return !worker->is_offline && due_ns > worker->last_frame_ns + STEERING_LEAD_NS &&
           due_ns > pks_worker_time_ns(worker) + STEERING_LEAD_NS;
}

/* Sends one batch. With `may_wait` false it does so only if that is due, and gives the time when it is. */
static uint64_t take_turn(pks_worker *worker, bool may_wait)
{
    if (G_UNLIKELY(atomic_load_explicit(&worker->sender->steering_count, memory_order_relaxed) !=
                   worker->steering_count))
        follow_steering(worker);
    uint64_t setbacks = pks_pacer_setbacks(&worker->pacer);
    if (G_UNLIKELY(worker->precedence->is_realtime || worker->reviewed_setbacks != setbacks)) {
        pks_precedence_review(worker->precedence);
        worker->reviewed_setbacks = setbacks;
        worker->pacer.tolerance_ns = pks_worker_tolerance_ns(worker);
    }
    uint64_t due_ns = worker->error ? 0 : pks_schedule_due_ns(worker->schedule);
    worker->sent_all = due_ns == PKS_FOREVER;
    if (!worker->sent_all && !worker->error && !pks_worker_is_stopped(worker)) {
        if (worker->sender->program->options.is_steerable && is_far_off(worker, due_ns)) {
            /* Time passes on the schedule too, which a stop must not take for time lost. */
            uint64_t now_ns = pks_worker_time_ns(worker);
            pks_pacer_release_ns(&worker->pacer, now_ns - MIN(now_ns, pks_pacer_slip_ns(&worker->pacer)));
            if (may_wait)
                pks_sleep_ns(STEERING_POLL_NS);
            return pks_worker_time_ns(worker) + STEERING_POLL_NS;
        }
        uint64_t release_ns = pks_pacer_release_ns(&worker->pacer, due_ns);
        if (!may_wait && !worker->is_offline && pks_worker_time_ns(worker) < release_ns)
            return release_ns;
        if (send_next(worker, due_ns, release_ns)) {
            if (may_wait && pks_schedule_is_held(worker->schedule))
                await_other_half(worker);
            return 0;
        }
    }
    end_sending(worker);
    return 0;
}

void pks_workers_run(pks_worker *const *workers, size_t count)
{
    pks_precedence precedence = pks_precedence_make(!workers[0]->is_offline && !workers[0]->is_flat_out);
    for (size_t i = 0; i < count; i++)
        workers[i]->precedence = &precedence;
    while (count == 1 && !workers[0]->has_ended)
        take_turn(workers[0], true);
    for (pks_worker *first = workers[0]; first;) {
        uint64_t first_ns = PKS_FOREVER;
        first = NULL;
        for (size_t i = 0; i < count; i++) {
            uint64_t release_ns = workers[i]->has_ended ? PKS_FOREVER : take_turn(workers[i], false);
            first = release_ns < first_ns ? workers[i] : first;
            first_ns = MIN(first_ns, release_ns);
        }
        if (first)
            wait_until(first, first_ns);
    }
    for (size_t i = 0; i < count; i++)
        end_run(workers[i]);
    pks_precedence_end(&precedence);
}
