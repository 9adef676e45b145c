#include "engine/worker.h"

#include "base/clock.h"
#include "measure/signature.h"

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

static const uint64_t FULL_QUEUE_SPIN_NS = 200 * PKS_NS_PER_US;
static const uint64_t FULL_QUEUE_SLEEP_NS = 20 * PKS_NS_PER_US;
static const uint64_t STUCK_NS = 5 * PKS_NS_PER_S;
static const uint64_t SHORT_RUN_STUCK_NS = 250 * PKS_NS_PER_MS;
static const uint64_t STOPPED_DRAIN_NS = 300 * PKS_NS_PER_MS;
static const uint64_t LINK_NEWS_NS = 200 * PKS_NS_PER_MS; /* a port may fail before its link is seen down */
static const uint64_t STEERING_POLL_NS = 2 * PKS_NS_PER_MS;
static const uint64_t STEERING_LEAD_NS = 4 * PKS_NS_PER_MS;
static const uint64_t STEERING_SLIP_NS = 10 * PKS_NS_PER_MS;
static const uint64_t MAX_OVERTIME_NS = 250 * PKS_NS_PER_MS;

typedef struct {
    uint64_t last_ns, waited_ns;
} patience;

static void count_up(_Atomic uint64_t *counter, uint64_t amount)
{
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

static bool is_stopped(const pks_worker *worker)
{
    return atomic_load_explicit(&worker->sender->stop, memory_order_relaxed);
}

static uint64_t run_time_ns(const pks_worker *worker)
{
    return worker->is_offline ? worker->offline_now_ns : pks_monotonic_ns() - worker->sender->start_ns;
}

/* Returns the time, which is short of the deadline only if the run was stopped. */
static uint64_t wait_until(pks_worker *worker, uint64_t deadline_ns)
{
    worker->offline_now_ns = MAX(worker->offline_now_ns, deadline_ns);
    uint64_t now_ns = run_time_ns(worker);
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
    for (; now_ns < deadline_ns && !is_stopped(worker); now_ns = run_time_ns(worker)) {
        if (deadline_ns - now_ns > spin_ns)
            pks_sleep_ns(CLAMP(deadline_ns - now_ns - spin_ns, least_sleep_ns, MAX_SLEEP_NS));
    }
    return now_ns;
}

/* Waits a moment for a port that is making no progress, and returns how long that has gone on. */
static uint64_t wait_for_port(patience *p)
{
    uint64_t now_ns = pks_monotonic_ns();
    /* Time that the process spent suspended is not the port's fault. */
    p->waited_ns += p->last_ns ? MIN(now_ns - p->last_ns, MAX_SLEEP_NS) : 0;
    p->last_ns = now_ns;
    if (p->waited_ns > FULL_QUEUE_SPIN_NS)
        pks_sleep_ns(FULL_QUEUE_SLEEP_NS);
    return p->waited_ns;
}

static void sign_frames(pks_worker *worker, pks_buffer *const *buffers, size_t count)
{
    const pks_sender_options *options = &worker->sender->options;
    pks_signature signature = {
        .run_id = options->run_id, .worker = worker->index, .workers = options->threads};
    signature.send_time_ns = pks_monotonic_ns() + (uint64_t)options->utc_offset_ns;
    for (size_t i = 0; i < count; i++) {
        if (!buffers[i]->signature_offset)
            continue;
        if (worker->is_offline)
            signature.send_time_ns = buffers[i]->time_ns;
        signature.stream = buffers[i]->stream;
        signature.sequence = worker->next_sequences[signature.stream]++;
        pks_signature_write(buffers[i]->frame + buffers[i]->signature_offset, &signature);
    }
}

static void count_frames(pks_worker *worker, const pks_slots *slots, pks_buffer *const *buffers, size_t first,
                         size_t end)
{
    for (size_t i = first; i < MIN(end, first + slots->period); i++) {
        uint64_t frames = 0, bytes = 0;
        for (size_t at = i; at < end; at += slots->period, frames++)
            bytes += buffers[at]->size;
        count_up(&worker->counts[slots->streams[i]].frames, frames);
        count_up(&worker->counts[slots->streams[i]].bytes, bytes);
    }
    for (size_t i = first; slots->frames && i < end; i++) {
        if (slots->frames[i].skipped_before)
            count_up(&worker->counts[slots->streams[i]].skipped, slots->frames[i].skipped_before);
    }
}

static size_t offer(pks_worker *worker, pks_buffer *const *buffers, size_t count)
{
    if (worker->signs)
        sign_frames(worker, buffers, count);
    size_t taken = worker->queue->ops->send(worker->queue, buffers, count, &worker->error);
    /* The rest are signed again when they are offered again, with the time of that. */
    for (size_t i = taken; worker->signs && i < count; i++)
        worker->next_sequences[buffers[i]->stream] -= buffers[i]->signature_offset != 0;
    return taken;
}

void pks_worker_fail_stuck(pks_worker *worker, uint64_t waited_ns)
{
    if (worker->sender->options.may_be_refused)
        return;
    pks_fail_system(&worker->error,
                    "%s has taken no frame for %s; look for pause frames from the far end, a shaper or "
                    "filter on the interface, or a veth peer with a smaller MTU",
                    worker->sender->program->link.name, pks_format_duration((double)waited_ns).text);
}

/* What a port refuses for want of a link is dropped as if the wire had lost it. Gives how many that was. */
static G_GNUC_NO_INLINE size_t drop_in_outage(pks_worker *worker, pks_buffer *const *buffers, size_t count)
{
    pks_sender *sender = worker->sender;
    for (patience p = {0}; worker->error && !sender->has_lost_link && wait_for_port(&p) < LINK_NEWS_NS;)
        continue;
    if (sender->has_lost_link)
        g_clear_error(&worker->error);
    if (!sender->link_is_down)
        return 0;
    for (size_t i = 0; i < count; i++) {
        worker->next_sequences[buffers[i]->stream]++;
        pks_stock_hold(&worker->stock, buffers[i]);
    }
    return count;
}

/* Offers a batch until the port has taken it all or the run is over, and returns how many it took. */
static size_t send_batch(pks_worker *worker, const pks_slots *slots, pks_buffer **buffers, size_t *rendered)
{
    size_t sent = 0;
    patience p = {0};
    for (uint64_t refused_ns = 0;;) {
        size_t taken = *rendered > sent ? offer(worker, buffers + sent, *rendered - sent) : 0;
        if (G_UNLIKELY(sent + taken < *rendered && worker->sender->options.outlasts_link))
            taken += drop_in_outage(worker, buffers + sent + taken, *rendered - sent - taken);
        count_frames(worker, slots, buffers, sent, sent + taken);
        sent += taken;
        if (refused_ns || sent < slots->count) {
            uint64_t now_ns = pks_monotonic_ns();
            worker->port_full_ns += refused_ns ? MIN(now_ns - refused_ns, MAX_SLEEP_NS) : 0;
            refused_ns = now_ns;
        }
        if (sent == slots->count || worker->error || is_stopped(worker))
            return sent;
        if (taken)
            p = (patience){0};
        if (run_time_ns(worker) >= worker->last_chance_ns) {
            /* A run that ends before STUCK_NS is up must not pass for a success. */
            worker->ended_refused = !taken;
            if (p.waited_ns > MAX(worker->last_chance_ns / 2, SHORT_RUN_STUCK_NS))
                pks_worker_fail_stuck(worker, p.waited_ns);
            return sent;
        }
        if (!taken && wait_for_port(&p) > STUCK_NS) {
            pks_worker_fail_stuck(worker, STUCK_NS);
            return sent;
        }
        if (*rendered < slots->count)
            *rendered = pks_render(worker->renderer, slots, *rendered, buffers);
    }
}

static void note_stream_times(pks_worker *worker, const uint32_t *streams, size_t count, uint64_t began_ns)
{
    uint64_t ended_ns = run_time_ns(worker);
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
    uint64_t now_ns = run_time_ns(worker);
    bool is_early = now_ns < release_ns;
    uint64_t schedule_ns = is_early ? due_ns : schedule_time_ns(worker, now_ns);
    pks_slots slots;
    if (is_out_of_time(worker, now_ns) ||
        !pks_schedule_take(worker->schedule, schedule_ns, &slots, &worker->error))
        return false;
    if (!slots.count)
        return true;

    pks_buffer *buffers[PKS_BATCH_FRAMES];
    size_t rendered = pks_render(worker->renderer, &slots, 0, buffers);
    if (is_early)
        now_ns = wait_until(worker, release_ns);
    size_t sent = now_ns >= release_ns ? send_batch(worker, &slots, buffers, &rendered) : 0;
    for (size_t i = sent; i < rendered; i++)
        pks_stock_hold(&worker->stock, buffers[i]);
    if (slots.frames)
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

static void drain(pks_worker *worker)
{
    for (pks_buffer *buffer; (buffer = pks_stock_release(&worker->stock));)
        worker->queue->ops->give_back(worker->queue, &buffer, 1);
    patience p = {0};
    while (!worker->queue->ops->drain(worker->queue) &&
           wait_for_port(&p) < (is_stopped(worker) || worker->error ? STOPPED_DRAIN_NS : STUCK_NS))
        ;
}

static void end_sending(pks_worker *worker)
{
    if (worker->error)
        pks_sender_stop(worker->sender);
    if (worker->schedule)
        pks_schedule_pass_turns(worker->schedule, true);
    uint64_t stopped_ns = run_time_ns(worker);
    drain(worker);
    worker->has_ended = true;
    worker->reached_ns =
        worker->sent_all ? pks_schedule_end_ns(worker->schedule) : MIN(worker->pacer.due_ns, stopped_ns);
    worker->elapsed_ns = is_stopped(worker) ? stopped_ns : run_time_ns(worker);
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

static uint64_t tolerance_ns(const pks_worker *worker)
{
    return worker->is_flat_out || worker->shares_thread            ? TOLERANCE_WHEN_FULL_NS
           : worker->precedence && worker->precedence->is_realtime ? TOLERANCE_WHEN_SLEEPING_NS
                                                                   : TOLERANCE_NS;
}

static G_GNUC_NO_INLINE void follow_steering(pks_worker *worker)
{
    pks_sender *sender = worker->sender;
    uint64_t now_ns = MAX(run_time_ns(worker) - pks_pacer_slip_ns(&worker->pacer), worker->pacer.due_ns);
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
    worker->pacer.tolerance_ns = tolerance_ns(worker);
}

/* A frame that is taken from the schedule cannot be put back, so a steerable worker takes it late. */
static bool is_far_off(const pks_worker *worker, uint64_t due_ns)
{
    return !worker->is_offline && due_ns > worker->last_frame_ns + STEERING_LEAD_NS &&
           due_ns > run_time_ns(worker) + STEERING_LEAD_NS;
}

/* Sends one batch. With `may_wait` false it does so only if that is due, and gives the time when it is. */
static uint64_t take_turn(pks_worker *worker, bool may_wait)
{
    if (G_UNLIKELY(atomic_load_explicit(&worker->sender->steering_count, memory_order_relaxed) !=
                   worker->steering_count))
        follow_steering(worker);
    if (G_UNLIKELY(worker->precedence->is_realtime || worker->reviewed_ns != worker->pacer.held_up_ns)) {
        pks_precedence_review(worker->precedence);
        worker->reviewed_ns = worker->pacer.held_up_ns;
        worker->pacer.tolerance_ns = tolerance_ns(worker);
    }
    uint64_t due_ns = worker->error ? 0 : pks_schedule_due_ns(worker->schedule);
    worker->sent_all = due_ns == PKS_FOREVER;
    if (!worker->sent_all && !worker->error && !is_stopped(worker)) {
        if (worker->sender->program->options.is_steerable && is_far_off(worker, due_ns)) {
            /* Time passes on the schedule too, which a stop must not take for time lost. */
            uint64_t now_ns = run_time_ns(worker);
            pks_pacer_release_ns(&worker->pacer, now_ns - MIN(now_ns, pks_pacer_slip_ns(&worker->pacer)));
            if (may_wait)
                pks_sleep_ns(STEERING_POLL_NS);
            return run_time_ns(worker) + STEERING_POLL_NS;
        }
        uint64_t release_ns = pks_pacer_release_ns(&worker->pacer, due_ns);
        if (!may_wait && !worker->is_offline && run_time_ns(worker) < release_ns)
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

pks_time_span pks_worker_stream_span(const pks_worker *worker, uint32_t stream)
{
    const pks_program *program = worker->sender->program;
    pks_time_span span = {program->streams[stream].spec->start_ns, PKS_FOREVER};
    uint64_t due_end_ns;
    if (program->stream_count == 1 || !worker->schedule ||
        !pks_schedule_stream_end_ns(worker->schedule, stream, &due_end_ns))
        return span;
    const pks_time_span *sent = &worker->sent_spans[stream];
    /* The last batch is not out until the port has drained, which ends the run. */
    bool ends_run = sent->end_ns > MAX(due_end_ns, worker->last_frame_ns);
    return (pks_time_span){program->order == PKS_ORDER_SEQUENCE ? sent->start_ns : span.start_ns,
                           ends_run ? PKS_FOREVER : MAX(due_end_ns, sent->end_ns)};
}

static size_t take_buffers(void *queue, pks_buffer **buffers, size_t max)
{
    return ((pks_tx_queue *)queue)->ops->take(queue, buffers, max);
}

void pks_worker_prepare(pks_worker *worker, bool shares_thread)
{
    pks_sender *sender = worker->sender;
    pks_tx_queue *queue = worker->queue;
    const pks_program *program = sender->program;
    uint32_t index = worker->index;
    uint64_t duration_ns = program->duration_ns;
    bool is_timed = duration_ns != PKS_FOREVER && !program->link.is_offline;
    uint64_t overtime_ns = program->has_deadlines ? MIN(duration_ns / 4, MAX_OVERTIME_NS) : 0;
    *worker = (pks_worker){
        .sender = sender,
        .index = index,
        .queue = queue,
        .is_offline = program->link.is_offline,
        .shares_thread = shares_thread,
        .has_deadlines = program->has_deadlines,
        .is_flat_out = program->demand.is_flat_out,
        .last_chance_ns = is_timed ? duration_ns + overtime_ns : PKS_FOREVER,
        .next_sequences = g_new0(uint64_t, program->stream_count),
        .counts = g_aligned_alloc0(program->stream_count + 2, sizeof(pks_worker_counts), PKS_LINE_BYTES),
        .sent_spans = g_new(pks_time_span, program->stream_count),
        .first_frame_ns = PKS_FOREVER,
    };
    worker->pacer = pks_pacer_make(program->options.catch_up, sender->options.pacing, tolerance_ns(worker));
    for (uint32_t i = 0; i < program->stream_count; i++) {
        worker->sent_spans[i] = (pks_time_span){PKS_FOREVER, 0};
        worker->signs |= program->streams[i].spec->sign;
        count_up(&worker->counts[i].skipped, index ? 0 : program->streams[i].never_sent);
    }
    pks_stock_init(&worker->stock, program, &queue->next_body_tag, take_buffers, queue);
    worker->renderer = pks_renderer_new(program, index, sender->options.threads, &worker->stock);
    worker->schedule = pks_schedule_new(program, index, sender->options.threads, &worker->error);
    if (worker->schedule)
        pks_schedule_heed(worker->schedule, &sender->stop);
}

void pks_worker_clear(pks_worker *worker)
{
    pks_schedule_free(worker->schedule);
    g_clear_pointer(&worker->renderer, pks_renderer_free);
    pks_stock_clear(&worker->stock);
    g_aligned_free(worker->counts);
    g_free(worker->next_sequences);
    g_free(worker->sent_spans);
    g_clear_error(&worker->error);
}
