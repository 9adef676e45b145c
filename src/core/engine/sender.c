#include "engine/sender.h"

#include "base/clock.h"
#include "engine/worker_port.h"

/* Some drivers refresh their counters only once a second. */
static const uint64_t COUNTER_LAG_NS = 1200 * PKS_NS_PER_MS;
static const uint64_t STOPPED_COUNTER_LAG_NS = 200 * PKS_NS_PER_MS;
static const uint64_t COUNTER_POLL_NS = 5 * PKS_NS_PER_MS;

pks_sender *pks_sender_new(const pks_program *program, pks_port *port, const pks_sender_options *options)
{
    pks_sender *sender = g_new(pks_sender, 1);
    *sender = (pks_sender){
        .program = program,
        .options = *options,
        .port = port,
        .asked_bps = program->intended.wire_bps,
        .workers = g_aligned_alloc0(options->threads, sizeof(pks_worker), _Alignof(pks_worker)),
        .totals = {.stream_count = program->stream_count,
                   .streams = g_new0(pks_tx_counts, program->stream_count)},
    };
    for (uint32_t i = 0; i < options->threads; i++)
        sender->workers[i] = (pks_worker){.sender = sender, .index = i, .queue = pks_port_tx_queue(port, i)};
    g_mutex_init(&sender->steering_lock);
    sender->steering = g_array_new(false, false, sizeof(pks_steering));
    pks_port_read_counters(port, &sender->device_at_start);
    return sender;
}

bool pks_sender_has_ended(const pks_sender *sender)
{
    return sender->ended_workers == sender->options.threads;
}

void pks_sender_stop(pks_sender *sender)
{
    if (!pks_sender_has_ended(sender))
        sender->stop = true;
}

void pks_sender_note_link(pks_sender *sender, bool is_up)
{
    sender->link_is_down = !is_up;
    if (!is_up)
        sender->has_lost_link = true;
}

/* What the streams ask for together once `change` is made; those that are paused count only if asked. */
static double steered_bps(const pks_sender *sender, const pks_steering *change, bool with_paused)
{
    uint32_t count = sender->program->stream_count;
    const GArray *all = sender->steering;
    g_autofree double *wire_bps = g_new(double, count);
    g_autofree bool *is_paused = g_new0(bool, count);
    for (uint32_t i = 0; i < count; i++)
        wire_bps[i] = sender->program->streams[i].intended.wire_bps;
    for (guint i = 0; i <= all->len; i++) {
        const pks_steering *each = i < all->len ? &g_array_index(all, pks_steering, i) : change;
        if (each->action == PKS_SET_PACE)
            wire_bps[each->stream] = (double)each->wire_bps;
        else
            is_paused[each->stream] = each->action == PKS_PAUSE;
    }
    double total_bps = 0;
    for (uint32_t i = 0; i < count; i++)
        total_bps += is_paused[i] && !with_paused ? 0 : wire_bps[i];
    return total_bps;
}

/* Time that was lost weighs as much as the rate that held then. */
static void add_owed_bits(pks_sender *sender, uint64_t behind_ns)
{
    sender->owed_bits += sender->asked_bps * ((double)behind_ns - (double)sender->owed_until_ns) / 1e9;
    sender->owed_bits = MAX(sender->owed_bits, 0);
    sender->owed_until_ns = behind_ns;
}

bool pks_sender_steer(pks_sender *sender, const pks_steering *change, GError **error)
{
    if (change->action == PKS_SET_PACE &&
        !pks_sender_check_new_rate(sender->program, pks_port_get_info(sender->port),
                                   steered_bps(sender, change, true), !change->wire_bps, error))
        return false;
    add_owed_bits(sender, pks_sender_totals(sender)->behind_ns);
    sender->asked_bps = steered_bps(sender, change, false);
    g_mutex_lock(&sender->steering_lock);
    g_array_append_val(sender->steering, *change);
    sender->steering_count = sender->steering->len;
    g_mutex_unlock(&sender->steering_lock);
    return true;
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
    totals->elapsed_ns = pks_monotonic_ns() - sender->start_ns;
    memset(totals->streams, 0, totals->stream_count * sizeof *totals->streams);
    for (uint32_t w = 0; w < sender->options.threads; w++) {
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

static uint64_t stream_elapsed_ns(const pks_sender *sender, uint32_t stream)
{
    pks_time_span whole = {PKS_FOREVER, 0};
    for (uint32_t i = 0; i < sender->options.threads; i++) {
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
    for (uint32_t i = 0; i < sender->options.threads; i++) {
        const pks_worker *worker = &sender->workers[i];
        first_ns = MIN(first_ns, worker->first_frame_ns);
        last_ns = MAX(last_ns, worker->last_frame_ns);
        totals->elapsed_ns = MAX(totals->elapsed_ns, worker->elapsed_ns);
        totals->behind_ns = MAX(totals->behind_ns, worker->behind_ns);
        totals->longest_stall_ns = MAX(totals->longest_stall_ns, worker->pacer.longest_stall_ns);
        totals->held_up_ns = MAX(totals->held_up_ns, worker->pacer.held_up_ns);
        totals->caught_up_ns = MAX(totals->caught_up_ns, pks_pacer_caught_up_ns(&worker->pacer));
        totals->port_full_ns = MAX(totals->port_full_ns, worker->port_full_ns);
    }
    if (sender->steering->len) {
        add_owed_bits(sender, totals->behind_ns);
        double sent_bits = 8 * (double)(totals->total.bytes + totals->total.frames * PKS_WIRE_OVERHEAD_BYTES);
        totals->behind_ns = (uint64_t)((double)totals->elapsed_ns * sender->owed_bits /
                                       MAX(sent_bits + sender->owed_bits, 1));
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
        pks_port_counters device = pks_port_counters_since(sender->port, &sender->device_at_start);
        totals->has_device_counters = device.has_device_counters;
        totals->device_frames = device.device_tx_frames;
        totals->device_errors = device.device_tx_errors;
        /* What an outage took is the link's loss. */
        if (!device.has_device_counters || device.device_tx_frames >= totals->total.frames ||
            (sender->options.outlasts_link && sender->has_lost_link))
            return;
        if (pks_monotonic_ns() >= give_up_ns)
            break;
    }
    pks_tx_counts *total = &totals->total;
    uint64_t missing = total->frames - totals->device_frames;
    pks_warn(
        warnings, "the counters of %s do not show %s of the frames that it took, which count as failed%s%s",
        sender->program->link.name, pks_format_count(missing).text,
        totals->stream_count > 1 ? " in the total, though not in any one stream" : "",
        sender->has_lost_link || !port->link.is_kernel ? "" : "; look for drops in its qdisc (tc -s qdisc)");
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
    for (uint32_t i = 0; i < sender->options.threads && !sender->totals.total.frames; i++) {
        pks_worker *worker = &sender->workers[i];
        if (worker->ended_refused && !worker->error)
            pks_worker_fail_stuck(worker, worker->elapsed_ns);
    }
}

bool pks_sender_finish(pks_sender *sender, GPtrArray *warnings, GError **error)
{
    sender->totals.was_stopped = sender->stop;
    pks_sender_totals(sender);
    sender->is_finished = true;
    gather_times(sender);
    check_any_was_taken(sender);
    check_against_device(sender, warnings);
    /* Frames have been sent, so it is no longer a matter of bad input. */
    for (uint32_t i = 0; i < sender->options.threads; i++)
        if (sender->workers[i].error)
            return pks_fail_system(error, "%s", sender->workers[i].error->message);
    return true;
}

pks_sent *pks_sender_sent(pks_sender *sender)
{
    const pks_tx_totals *totals = pks_sender_totals(sender);
    uint32_t workers = sender->options.threads;
    pks_sent *sent = pks_sent_new(totals->stream_count, workers);
    sent->elapsed_ns = totals->elapsed_ns;
    sent->stalled_ns = MIN(MIN(totals->held_up_ns, totals->behind_ns), totals->elapsed_ns);
    for (uint32_t stream = 0; stream < totals->stream_count; stream++) {
        sent->failed[stream] = totals->streams[stream].failed;
        for (uint32_t i = 0; i < workers; i++)
            sent->frames[stream * workers + i] = read_count(&sender->workers[i].counts[stream].frames);
    }
    return sent;
}

void pks_sender_free(pks_sender *sender)
{
    if (!sender)
        return;
    for (uint32_t i = 0; i < sender->options.threads; i++)
        pks_worker_clear(&sender->workers[i]);
    g_aligned_free(sender->workers);
    g_mutex_clear(&sender->steering_lock);
    g_array_unref(sender->steering);
    g_free(sender->totals.streams);
    g_free(sender);
}

pks_tx_totals *pks_tx_totals_new(uint32_t stream_count)
{
    pks_tx_totals *totals = g_malloc0(sizeof *totals + stream_count * sizeof(pks_tx_counts));
    totals->stream_count = stream_count;
    totals->streams = (pks_tx_counts *)(totals + 1);
    return totals;
}

pks_tx_totals *pks_tx_totals_copy(const pks_tx_totals *totals)
{
    pks_tx_totals *copy = pks_tx_totals_new(totals->stream_count);
    *copy = *totals;
    copy->streams = memcpy(copy + 1, totals->streams, totals->stream_count * sizeof(pks_tx_counts));
    return copy;
}

double pks_tx_totals_rate_share(const pks_tx_totals *totals)
{
    if (!totals->elapsed_ns)
        return 1;
    return 1 - (double)MIN(totals->behind_ns, totals->elapsed_ns) / (double)totals->elapsed_ns;
}
