#include "accept/trial_run.h"

#include "accept/message.h"
#include "base/clock.h"
#include "plan/options.h"

#define MIN_POLL_NS (2 * PKS_NS_PER_MS)
#define MAX_POLL_NS (50 * PKS_NS_PER_MS)
#define COPY_WAIT_NS (20 * PKS_NS_PER_MS)         /* once all has come, for copies behind it */
#define INTERRUPTED_WAIT_NS (400 * PKS_NS_PER_MS) /* Ctrl-C must not take as long as --settle */

enum {
    HISTORY_POINTS_WANTED = 50
};

/* Hands out the change in each stream's tally at a steady beat. */
typedef struct {
    uint64_t period_ns, last_ns;
    pks_traffic_tally *last;
} beat;

typedef struct {
    pks_trial_course *course;
    uint32_t leg_count, streams_per_leg;
    uint64_t began_ns;
    pks_traffic_tally *now, total;
    beat interval, second, history;
} watch;

static bool is_due(const beat *b, uint64_t time_ns)
{
    return time_ns / b->period_ns > b->last_ns / b->period_ns;
}

static uint64_t time_to(const beat *b, uint64_t time_ns)
{
    return b->period_ns - time_ns % b->period_ns;
}

static pks_traffic_tally advance(beat *b, const watch *w, size_t stream)
{
    pks_traffic_tally change = pks_traffic_tally_since(&b->last[stream], &w->now[stream]);
    b->last[stream] = w->now[stream];
    return change;
}

static void take_tallies(watch *w)
{
    w->total = (pks_traffic_tally){0};
    for (uint32_t leg = 0; leg < w->leg_count; leg++) {
        const pks_tx_totals *tx = w->course->sending[leg].tx;
        const pks_rx_results *rx = w->course->receiving[leg].rx;
        for (uint32_t i = 0; i < w->streams_per_leg; i++) {
            pks_tx_counts sent = tx ? tx->streams[i] : (pks_tx_counts){0};
            pks_rx_counts got = rx ? rx->streams[i].counts : (pks_rx_counts){0};
            pks_traffic_tally *tally = &w->now[leg * w->streams_per_leg + i];
            *tally = (pks_traffic_tally){(int64_t)sent.frames, (int64_t)sent.bytes, (int64_t)got.frames,
                                         (int64_t)got.bytes, (int64_t)got.lost};
            pks_traffic_tally_add(&w->total, tally);
        }
    }
}

static void report_interval(watch *w, uint64_t time_ns, bool is_last)
{
    const pks_progress *progress = &w->course->rig->progress;
    size_t count = w->leg_count * w->streams_per_leg;
    g_autofree pks_stream_tally *streams = g_new(pks_stream_tally, count);
    pks_sample sample = {.phase = w->course->request->phase,
                         .progress = pks_progress_fraction(progress),
                         .time_ns = w->began_ns - progress->began_ns + time_ns,
                         .interval_ns = time_ns - w->interval.last_ns,
                         .is_last = is_last,
                         .trial_total = w->total,
                         .stream_count = count,
                         .streams = streams};
    for (size_t i = 0; i < count; i++) {
        const pks_leg *leg = &w->course->trial->legs[i / w->streams_per_leg];
        streams[i] = (pks_stream_tally){leg->limits[i % w->streams_per_leg].name, leg->direction->name,
                                        advance(&w->interval, w, i)};
        pks_traffic_tally_add(&sample.total, &streams[i].tally);
    }
    w->interval.last_ns = time_ns;
    progress->observer->on_sample(progress->observer->context, &sample);
}

static void count_second(watch *w, uint64_t time_ns)
{
    for (size_t i = 0; i < w->leg_count * w->streams_per_leg; i++) {
        pks_traffic_tally change = advance(&w->second, w, i);
        pks_leg *leg = &w->course->trial->legs[i / w->streams_per_leg];
        pks_availability_add_second(&leg->availability[i % w->streams_per_leg],
                                    (uint64_t)MAX(change.sent_frames, 0),
                                    (uint64_t)MAX(change.received_frames, 0));
    }
    w->second.last_ns = time_ns;
}

static void tell_what_was_sent(pks_trial_course *course)
{
    for (uint32_t i = 0; course->rig->shares_clock && i < course->trial->leg_count; i++) {
        GError *error = NULL;
        if (course->sending[i].sent &&
            !pks_end_note_sent(course->trial->legs[i].direction->to, course->sending[i].sent, &error))
            pks_trial_note_failure(course->trial, error);
    }
}

static void record(watch *w, uint64_t time_ns)
{
    take_tallies(w);
    if (is_due(&w->history, time_ns)) {
        pks_history_add(&w->course->trial->history, time_ns, &w->total);
        w->history.last_ns = time_ns;
    }
    if (is_due(&w->second, time_ns)) {
        count_second(w, time_ns);
        tell_what_was_sent(w->course);
    }
    if (is_due(&w->interval, time_ns))
        report_interval(w, time_ns, false);
}

static void poll_end(pks_trial *trial, pks_end *end, bool wants_counts, bool stop, pks_end_status *status)
{
    GError *error = NULL;
    if (!pks_end_poll(end, wants_counts, stop, status, &error))
        pks_trial_note_failure(trial, error);
}

static bool should_stop(const pks_trial_course *course)
{
    return course->rig->progress.observer->should_stop();
}

/* True while a sender runs and all is well. */
static bool poll_all(pks_trial_course *course, bool wants_counts, bool stop)
{
    pks_trial *trial = course->trial;
    bool is_sending = false, has_failed = false;
    for (uint32_t i = 0; i < trial->leg_count; i++) {
        const pks_direction *direction = trial->legs[i].direction;
        poll_end(trial, direction->from, wants_counts, stop, &course->sending[i]);
        poll_end(trial, direction->to, wants_counts, stop, &course->receiving[i]);
        is_sending |= course->sending[i].is_sending;
        has_failed |= course->receiving[i].has_failed;
    }
    return is_sending && !has_failed && !trial->failure && !stop;
}

static void watch_senders(watch *w)
{
    for (bool goes_on = !w->course->trial->failure; goes_on;) {
        uint64_t time_ns = pks_monotonic_ns() - w->began_ns;
        pks_sleep_ns(MIN(CLAMP(time_ns / 8, MIN_POLL_NS, MAX_POLL_NS),
                         MIN(time_to(&w->interval, time_ns), time_to(&w->history, time_ns))));
        time_ns = pks_monotonic_ns() - w->began_ns;
        bool is_time =
            is_due(&w->interval, time_ns) || is_due(&w->second, time_ns) || is_due(&w->history, time_ns);
        goes_on = poll_all(w->course, is_time, should_stop(w->course));
        if (goes_on && is_time)
            record(w, time_ns);
    }
}

static void finish_senders(pks_trial_course *course)
{
    for (uint32_t i = 0; i < course->trial->leg_count; i++) {
        GError *error = NULL;
        g_clear_pointer(&course->sending[i].sent, pks_sent_free); /* only the final counts make loss exact */
        if (course->is_sending[i] &&
            !pks_end_finish_sending(course->trial->legs[i].direction->from, &course->sending[i], &error))
            pks_trial_note_failure(course->trial, error);
    }
}

static uint64_t count_missing(pks_trial_course *course)
{
    uint64_t missing = 0;
    for (uint32_t i = 0; i < course->trial->leg_count; i++) {
        poll_end(course->trial, course->trial->legs[i].direction->to, false, false, &course->receiving[i]);
        uint64_t sent = course->sending[i].tx ? course->sending[i].tx->total.frames : 0;
        missing += sent - MIN(sent, course->receiving[i].arrived);
    }
    return missing;
}

/* The wait starts afresh with each frame that comes, and counts only time for which this process ran. */
static void await_stragglers(pks_trial_course *course)
{
    uint64_t settle_ns = pks_plan_whole(course->rig->plan, "settle"), quiet_ns = 0, interrupted_ns = 0;
    for (uint64_t missing = count_missing(course); missing && quiet_ns < settle_ns;) {
        uint64_t pause_ns = MIN(CLAMP(quiet_ns / 4, MIN_POLL_NS, MAX_POLL_NS), settle_ns - quiet_ns);
        pks_sleep_ns(pause_ns);
        uint64_t before = missing;
        missing = count_missing(course);
        quiet_ns = missing < before ? 0 : quiet_ns + pause_ns;
        interrupted_ns += should_stop(course) || course->trial->failure ? pause_ns : 0;
        course->was_interrupted = missing && interrupted_ns >= INTERRUPTED_WAIT_NS;
        if (course->was_interrupted)
            return;
    }
    pks_sleep_ns(MIN(COPY_WAIT_NS, settle_ns));
}

static void finish_receiver(pks_trial_course *course, uint32_t index)
{
    pks_leg *leg = &course->trial->legs[index];
    pks_end_status *status = &course->receiving[index];
    GError *error = NULL;
    if (course->was_interrupted)
        poll_end(course->trial, leg->direction->to, true, false, status);
    uint64_t gaps = status->rx ? status->rx->total.counts.lost : 0;
    if (!pks_end_finish_receiving(leg->direction->to, course->sending[index].sent, status, &error))
        pks_trial_note_failure(course->trial, error);
    else if (course->was_interrupted)
        leg->evidence.maybe_in_flight =
            status->rx->total.counts.lost - MIN(gaps, status->rx->total.counts.lost);
}

/* A sender that went away sent more than it last told: at least what the receiver can account for. */
static void raise_to_arrivals(pks_tx_totals *tx, const pks_rx_results *rx)
{
    for (uint32_t i = 0; i < tx->stream_count; i++) {
        const pks_rx_counts *got = &rx->streams[i].counts;
        pks_tx_counts *sent = &tx->streams[i];
        uint64_t frames = got->frames + got->corrupted + got->lost;
        if (frames <= sent->frames)
            continue;
        uint64_t mean_bytes = got->frames ? got->bytes / got->frames : sent->bytes / MAX(sent->frames, 1);
        pks_tx_counts more = {.frames = frames - sent->frames,
                              .bytes = (frames - sent->frames) * mean_bytes,
                              .elapsed_ns = rx->streams[i].last_frame_ns - rx->streams[i].first_frame_ns};
        pks_tx_counts_add(sent, &more);
        pks_tx_counts_add(&tx->total, &more);
        tx->elapsed_ns = MAX(tx->elapsed_ns, more.elapsed_ns);
    }
}

/* An end that went away leaves its last counts, or none. */
static uint64_t hand_over_results(pks_trial_course *course, uint32_t stream_count)
{
    uint64_t elapsed_ns = 0;
    for (uint32_t i = 0; i < course->trial->leg_count; i++) {
        pks_leg *leg = &course->trial->legs[i];
        pks_end_status *sending = &course->sending[i], *receiving = &course->receiving[i];
        leg->tx = sending->tx ? g_steal_pointer(&sending->tx) : pks_tx_totals_new(stream_count);
        leg->rx = receiving->rx ? g_steal_pointer(&receiving->rx) : pks_rx_results_new(stream_count);
        if (!sending->sent)
            raise_to_arrivals(leg->tx, leg->rx);
        leg->evidence.clock_was_set = sending->clock_was_set || receiving->clock_was_set;
        elapsed_ns = MAX(elapsed_ns, leg->tx->elapsed_ns);
        pks_end_status_clear(sending);
        pks_end_status_clear(receiving);
    }
    return elapsed_ns;
}

void pks_trial_watch(pks_trial_course *course)
{
    pks_trial *trial = course->trial;
    const pks_program *program = trial->legs[0].program;
    uint32_t stream_count = pks_program_stream_count(program);
    size_t count = trial->leg_count * stream_count;
    g_autofree pks_traffic_tally *tallies = g_new0(pks_traffic_tally, 3 * count);
    uint64_t expected_ns = pks_program_demand(program)->duration_ns;
    watch w = {
        .course = course,
        .leg_count = trial->leg_count,
        .streams_per_leg = stream_count,
        .began_ns = pks_monotonic_ns(),
        .now = tallies,
        .interval = {pks_plan_whole(course->rig->plan, "interval"), 0, tallies + count},
        .second = {PKS_NS_PER_S, 0, tallies + 2 * count},
        .history = {CLAMP(expected_ns / HISTORY_POINTS_WANTED, 2 * MAX_POLL_NS, PKS_NS_PER_S), 0, NULL},
    };
    watch_senders(&w);
    finish_senders(course);
    await_stragglers(course);
    for (uint32_t i = 0; i < trial->leg_count; i++)
        if (course->is_listening[i])
            finish_receiver(course, i);

    take_tallies(&w);
    uint64_t elapsed_ns = hand_over_results(course, stream_count);
    pks_history_close(&trial->history, elapsed_ns, &w.total);
    if (elapsed_ns >= w.second.last_ns + PKS_NS_PER_S / 2)
        count_second(&w, elapsed_ns);
    report_interval(&w, MAX(elapsed_ns, w.interval.last_ns), true);
}
