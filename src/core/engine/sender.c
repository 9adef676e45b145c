#include "engine/sender.h"

#include <sys/prctl.h>

#include "base/clock.h"
#include "base/thread.h"
#include "engine/worker.h"
#include "host/cpus.h"

static const uint64_t LINK_CHECK_NS = 50 * PKS_NS_PER_MS;

/* Some drivers refresh their counters only once a second. */
static const uint64_t COUNTER_LAG_NS = 1200 * PKS_NS_PER_MS;
static const uint64_t STOPPED_COUNTER_LAG_NS = 200 * PKS_NS_PER_MS;
static const uint64_t COUNTER_POLL_NS = 5 * PKS_NS_PER_MS;

struct pks_sender {
    pks_run run;
    pks_port *port;
    pks_cpu_claim *cpus;
    pks_worker *workers;
    GThread *threads[PKS_MAX_THREADS];

    GMutex lock;
    GCond changed;
    uint32_t claimed_count, ready_count, done_count;

    GError *link_error;
    uint64_t link_checked_ns;
    pks_port_counters device_at_start;
    bool is_finished;
    pks_tx_totals totals;
};

/* The last worker to be ready starts the clock. The others spin, so that none wakes late. */
static void start_together(pks_sender *sender)
{
    g_mutex_lock(&sender->lock);
    if (++sender->ready_count == sender->run.options.threads) {
        sender->totals.started_utc_ns = pks_utc_ns();
        g_cond_broadcast(&sender->changed);
        sender->run.start_ns = pks_monotonic_ns();
        atomic_store(&sender->run.has_started, true);
    }
    g_mutex_unlock(&sender->lock);
    while (!atomic_load(&sender->run.has_started))
        g_thread_yield();
}

static void *run_thread(void *data)
{
    pks_sender *sender = data;
    g_mutex_lock(&sender->lock);
    uint32_t index = sender->claimed_count++;
    g_mutex_unlock(&sender->lock);

    pks_worker *worker = &sender->workers[index];
    pks_tx_queue *queue = pks_port_tx_queue(sender->port, index);
    /* Before pinning: a replay's reading thread would inherit this one CPU. */
    if (!pks_worker_init(worker, &sender->run, index, queue))
        pks_sender_stop(sender);
    if (sender->cpus)
        pks_cpu_claim_pin_this_thread(sender->cpus, index);
    /* By default a sleep may run 50 us over. */
    prctl(PR_SET_TIMERSLACK, 1UL);
    if (queue->ops->enter)
        queue->ops->enter(queue);
    start_together(sender);
    if (!worker->error)
        pks_worker_run(worker);
    if (queue->ops->leave)
        queue->ops->leave(queue);
    if (worker->error)
        pks_sender_stop(sender);

    g_mutex_lock(&sender->lock);
    sender->done_count++;
    g_cond_broadcast(&sender->changed);
    g_mutex_unlock(&sender->lock);
    return NULL;
}

pks_sender *pks_sender_start(const pks_program *program, pks_port *port, const pks_sender_options *options,
                             GError **error)
{
    const pks_port_info *info = pks_port_get_info(port);
    pks_cpu_claim *cpus = NULL;
    if (!info->link.is_offline &&
        !(cpus = pks_cpus_claim(options->cpus, options->threads, info->numa_node, error)))
        return NULL;
    pks_sender *sender = g_new0(pks_sender, 1);
    sender->run.program = program;
    sender->run.options = *options;
    sender->port = port;
    sender->cpus = cpus;
    sender->workers = g_aligned_alloc0(options->threads, sizeof(pks_worker), _Alignof(pks_worker));
    sender->totals.stream_count = program->stream_count;
    sender->totals.streams = g_new0(pks_tx_counts, program->stream_count);
    sender->link_checked_ns = pks_monotonic_ns();
    pks_port_read_counters(port, &sender->device_at_start);

    g_mutex_init(&sender->lock);
    g_cond_init(&sender->changed);
    for (uint32_t i = 0; i < options->threads; i++) {
        if (!(sender->threads[i] = pks_thread_start("pks-send", run_thread, sender, error))) {
            pks_sender_stop(sender);
            atomic_store(&sender->run.has_started, true); /* lets the others out of start_together */
            pks_sender_free(sender);
            return NULL;
        }
    }
    g_mutex_lock(&sender->lock);
    while (sender->ready_count < options->threads)
        g_cond_wait(&sender->changed, &sender->lock);
    g_mutex_unlock(&sender->lock);
    return sender;
}

void pks_sender_stop(pks_sender *sender)
{
    atomic_store(&sender->run.stop, true);
}

static void check_link(pks_sender *sender)
{
    sender->link_checked_ns = pks_monotonic_ns();
    if (!sender->link_error && !pks_port_check_link(sender->port, &sender->link_error))
        pks_sender_stop(sender);
}

bool pks_sender_wait(pks_sender *sender, uint64_t timeout_ns)
{
    gint64 deadline_us = g_get_monotonic_time() + (gint64)(MIN(timeout_ns, INT64_MAX) / PKS_NS_PER_US);
    for (;;) {
        gint64 wake_us = MIN(deadline_us, g_get_monotonic_time() + (gint64)(LINK_CHECK_NS / PKS_NS_PER_US));
        g_mutex_lock(&sender->lock);
        if (sender->done_count < sender->run.options.threads)
            g_cond_wait_until(&sender->changed, &sender->lock, wake_us);
        bool is_done = sender->done_count == sender->run.options.threads;
        g_mutex_unlock(&sender->lock);
        if (!is_done && pks_monotonic_ns() - sender->link_checked_ns >= LINK_CHECK_NS)
            check_link(sender);
        if (is_done || g_get_monotonic_time() >= deadline_us)
            return is_done;
    }
}

static uint64_t read_count(const _Atomic uint64_t *counter)
{
    return atomic_load_explicit(counter, memory_order_relaxed);
}

void pks_tx_counts_add(pks_tx_counts *sum, const pks_tx_counts *part)
{
    *sum = (pks_tx_counts){sum->frames + part->frames, sum->bytes + part->bytes, sum->failed + part->failed,
                           sum->skipped + part->skipped, MAX(sum->elapsed_ns, part->elapsed_ns)};
}

static pks_tx_counts read_counts(const pks_worker_counts *counts)
{
    return (pks_tx_counts){.frames = read_count(&counts->frames),
                           .bytes = read_count(&counts->bytes),
                           .skipped = read_count(&counts->skipped)};
}

const pks_tx_totals *pks_sender_totals(pks_sender *sender)
{
    pks_tx_totals *totals = &sender->totals;
    if (sender->is_finished)
        return totals;
    totals->total = (pks_tx_counts){0};
    totals->behind_ns = 0;
    totals->elapsed_ns = pks_monotonic_ns() - sender->run.start_ns;
    memset(totals->streams, 0, totals->stream_count * sizeof *totals->streams);
    for (uint32_t w = 0; w < sender->run.options.threads; w++) {
        const pks_worker *worker = &sender->workers[w];
        totals->behind_ns = MAX(totals->behind_ns, read_count(&worker->slip_ns));
        for (uint32_t i = 0; i < totals->stream_count; i++) {
            pks_tx_counts counts = read_counts(&worker->counts[i]);
            pks_tx_counts_add(&totals->streams[i], &counts);
            pks_tx_counts_add(&totals->total, &counts);
        }
    }
    return totals;
}

static void join_workers(pks_sender *sender)
{
    for (uint32_t i = 0; i < sender->run.options.threads; i++)
        g_clear_pointer(&sender->threads[i], g_thread_join);
    g_clear_pointer(&sender->cpus, pks_cpu_claim_free);
}

static uint64_t stream_elapsed_ns(const pks_sender *sender, uint32_t stream)
{
    pks_time_span whole = {PKS_FOREVER, 0};
    for (uint32_t i = 0; i < sender->run.options.threads; i++) {
        pks_time_span part = pks_worker_stream_span(&sender->workers[i], stream);
        whole = (pks_time_span){MIN(whole.start_ns, part.start_ns), MAX(whole.end_ns, part.end_ns)};
    }
    uint64_t end_ns = MIN(whole.end_ns, sender->totals.elapsed_ns);
    return end_ns - MIN(whole.start_ns, end_ns);
}

static void gather_times(pks_sender *sender)
{
    pks_tx_totals *totals = &sender->totals;
    uint64_t first_ns = PKS_FOREVER, last_ns = 0;
    totals->elapsed_ns = totals->behind_ns = 0;
    for (uint32_t i = 0; i < sender->run.options.threads; i++) {
        const pks_worker *worker = &sender->workers[i];
        first_ns = MIN(first_ns, worker->first_frame_ns);
        last_ns = MAX(last_ns, worker->last_frame_ns);
        totals->elapsed_ns = MAX(totals->elapsed_ns, worker->elapsed_ns);
        totals->behind_ns = MAX(totals->behind_ns, worker->behind_ns);
        totals->longest_stall_ns = MAX(totals->longest_stall_ns, worker->pacer.longest_stall_ns);
        totals->caught_up_ns = MAX(totals->caught_up_ns, pks_pacer_caught_up_ns(&worker->pacer));
        totals->port_full_ns = MAX(totals->port_full_ns, worker->port_full_ns);
    }
    totals->total.elapsed_ns = totals->elapsed_ns;
    for (uint32_t i = 0; i < totals->stream_count; i++)
        totals->streams[i].elapsed_ns = stream_elapsed_ns(sender, i);
    if (first_ns != PKS_FOREVER) {
        totals->first_frame_utc_ns = totals->started_utc_ns + first_ns;
        totals->last_frame_utc_ns = totals->started_utc_ns + last_ns;
    }
}

/* A qdisc can drop a frame and still report success, so the device has the last word. Others' traffic only
 * raises its count. */
static void check_against_device(pks_sender *sender, GPtrArray *warnings)
{
    pks_tx_totals *totals = &sender->totals;
    const pks_port_info *port = pks_port_get_info(sender->port);
    uint64_t give_up_ns = pks_monotonic_ns() + port->counter_lag_ns +
                          (totals->was_stopped ? STOPPED_COUNTER_LAG_NS : COUNTER_LAG_NS);
    for (;; pks_sleep_ns(COUNTER_POLL_NS)) {
        totals->device = pks_port_counters_since(sender->port, &sender->device_at_start);
        if (!totals->device.has_device_counters || totals->device.device_tx_frames >= totals->total.frames)
            return;
        if (pks_monotonic_ns() >= give_up_ns)
            break;
    }
    pks_tx_counts *total = &totals->total;
    uint64_t missing = total->frames - totals->device.device_tx_frames;
    pks_warn(
        warnings, "the counters of %s do not show %s of the frames that it took, which count as failed%s%s",
        sender->run.program->link.name, pks_format_count(missing).text,
        totals->stream_count > 1 ? " in the total, though not in any one stream" : "",
        sender->link_error || !port->link.is_kernel ? "" : "; look for drops in its qdisc (tc -s qdisc)");
    total->bytes -= (uint64_t)((pks_u128)total->bytes * missing / total->frames);
    total->frames -= missing;
    total->failed += missing;
    if (totals->stream_count == 1)
        totals->streams[0] = (pks_tx_counts){total->frames, total->bytes, total->failed, total->skipped,
                                             totals->streams[0].elapsed_ns};
}

/* One worker cannot tell this from being crowded out by the others in a short run. */
static void check_any_was_taken(pks_sender *sender)
{
    for (uint32_t i = 0; i < sender->run.options.threads && !sender->totals.total.frames; i++) {
        pks_worker *worker = &sender->workers[i];
        if (worker->ended_refused && !worker->error)
            pks_worker_fail_stuck(worker, worker->elapsed_ns);
    }
}

bool pks_sender_finish(pks_sender *sender, GPtrArray *warnings, GError **error)
{
    while (!pks_sender_wait(sender, PKS_NS_PER_S))
        ;
    join_workers(sender);
    sender->totals.was_stopped = atomic_load(&sender->run.stop);
    check_link(sender);
    pks_sender_totals(sender);
    sender->is_finished = true;
    gather_times(sender);
    check_any_was_taken(sender);
    check_against_device(sender, warnings);

    /* A lost link explains whatever the workers then ran into. */
    const GError *failure = sender->link_error;
    for (uint32_t i = 0; !failure && i < sender->run.options.threads; i++)
        failure = sender->workers[i].error;
    if (!failure)
        return pks_port_commit(sender->port, error);
    /* Frames have been sent, so it is no longer a matter of bad input. */
    return pks_fail_system(error, "%s", failure->message);
}

uint64_t pks_sender_worker_frames(const pks_sender *sender, uint32_t worker, uint32_t stream)
{
    return read_count(&sender->workers[worker].counts[stream].frames);
}

void pks_sender_free(pks_sender *sender)
{
    if (!sender)
        return;
    pks_sender_stop(sender);
    join_workers(sender);
    for (uint32_t i = 0; i < sender->claimed_count; i++)
        pks_worker_clear(&sender->workers[i]);
    g_aligned_free(sender->workers);
    g_mutex_clear(&sender->lock);
    g_cond_clear(&sender->changed);
    g_clear_error(&sender->link_error);
    g_free(sender->totals.streams);
    g_free(sender);
}

double pks_tx_totals_rate_share(const pks_tx_totals *totals)
{
    if (!totals->elapsed_ns)
        return 1;
    return 1 - (double)MIN(totals->behind_ns, totals->elapsed_ns) / (double)totals->elapsed_ns;
}
