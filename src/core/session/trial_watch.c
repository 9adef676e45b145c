#include "session/trial.h"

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
    pks_trial *trial;
    pks_legs *run;
    const char *phase;
    size_t stream_count; /* of all legs, one leg's after another's */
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
    pks_traffic_tally *tally = w->now;
    for (const pks_leg *leg = w->run->legs; leg < w->run->legs + w->run->count; leg++) {
        for (uint32_t i = 0; i < leg->tx->stream_count; i++, tally++) {
            const pks_tx_counts *sent = &leg->tx->streams[i];
            const pks_rx_counts *got = &leg->rx->streams[i].counts;
            *tally = (pks_traffic_tally){(int64_t)sent->frames, (int64_t)sent->bytes, (int64_t)got->frames,
                                         (int64_t)got->bytes, (int64_t)got->lost};
            pks_traffic_tally_add(&w->total, tally);
        }
    }
}

static void report_interval(watch *w, uint64_t time_ns, bool is_last)
{
    const pks_progress *progress = &w->run->session->progress;
    g_autofree pks_stream_tally *streams = g_new(pks_stream_tally, w->stream_count);
    pks_sample sample = {.phase = w->phase,
                         .progress = pks_progress_fraction(progress),
                         .time_ns = w->began_ns - progress->began_ns + time_ns,
                         .interval_ns = time_ns - w->interval.last_ns,
                         .is_last = is_last,
                         .trial_total = w->total,
                         .stream_count = w->stream_count,
                         .streams = streams};
    size_t at = 0;
    for (const pks_leg *leg = w->run->legs; leg < w->run->legs + w->run->count; leg++) {
        for (uint32_t i = 0; i < leg->tx->stream_count; i++, at++) {
            streams[at] =
                (pks_stream_tally){leg->limits[i].name, leg->direction->name, advance(&w->interval, w, at)};
            pks_traffic_tally_add(&sample.total, &streams[at].tally);
        }
    }
    w->interval.last_ns = time_ns;
    progress->observer->on_sample(progress->observer->context, &sample);
}

static void count_second(watch *w, uint64_t time_ns)
{
    size_t at = 0;
    for (const pks_leg *leg = w->run->legs; leg < w->run->legs + w->run->count; leg++) {
        for (uint32_t i = 0; i < leg->tx->stream_count; i++) {
            pks_traffic_tally change = advance(&w->second, w, at++);
            pks_availability_add_second(&leg->availability[i], (uint64_t)MAX(change.sent_frames, 0),
                                        (uint64_t)MAX(change.received_frames, 0));
        }
    }
    w->second.last_ns = time_ns;
}

static void record(watch *w, uint64_t time_ns)
{
    take_tallies(w);
    if (is_due(&w->history, time_ns)) {
        pks_history_add(&w->trial->history, time_ns, &w->total);
        w->history.last_ns = time_ns;
    }
    if (is_due(&w->second, time_ns)) {
        count_second(w, time_ns);
        pks_legs_note_sent(w->run);
    }
    if (is_due(&w->interval, time_ns))
        report_interval(w, time_ns, false);
}

static bool should_stop(const pks_legs *run)
{
    return run->session->progress.observer->should_stop();
}

static void watch_senders(watch *w)
{
    for (bool goes_on = !w->run->failure; goes_on;) {
        uint64_t time_ns = pks_monotonic_ns() - w->began_ns;
        pks_sleep_ns(MIN(CLAMP(time_ns / 8, MIN_POLL_NS, MAX_POLL_NS),
                         MIN(time_to(&w->interval, time_ns), time_to(&w->history, time_ns))));
        time_ns = pks_monotonic_ns() - w->began_ns;
        bool is_time =
            is_due(&w->interval, time_ns) || is_due(&w->second, time_ns) || is_due(&w->history, time_ns);
        goes_on = pks_legs_poll(w->run, is_time, should_stop(w->run));
        if (goes_on && is_time)
            record(w, time_ns);
    }
}

/* A stream that must not arrive is as one frame that is waited for in vain. */
static uint64_t count_missing(pks_legs *run)
{
    pks_legs_poll(run, false, false);
    bool has_barred_stream = false;
    for (const pks_leg *leg = run->legs; leg < run->legs + run->count; leg++)
        for (uint32_t i = 0; i < leg->tx->stream_count; i++)
            has_barred_stream |= leg->limits[i].must_not_arrive;
    return pks_legs_missing(run) + has_barred_stream;
}

/* The wait starts afresh with each frame that comes, and counts only time for which this process ran. False
 * if it was cut short. */
static bool await_stragglers(pks_legs *run)
{
    uint64_t settle_ns = pks_plan_whole(run->session->plan, "settle"), quiet_ns = 0, interrupted_ns = 0,
             noted_ns = pks_monotonic_ns();
    for (uint64_t missing = count_missing(run); missing && quiet_ns < settle_ns;) {
        uint64_t pause_ns = MIN(CLAMP(quiet_ns / 4, MIN_POLL_NS, MAX_POLL_NS), settle_ns - quiet_ns);
        pks_sleep_ns(pause_ns);
        if (pks_monotonic_ns() - noted_ns >= PKS_NS_PER_S) {
            noted_ns = pks_monotonic_ns();
            pks_legs_note_sent(run);
        }
        uint64_t before = missing;
        missing = count_missing(run);
        quiet_ns = missing < before ? 0 : quiet_ns + pause_ns;
        interrupted_ns += should_stop(run) || run->failure ? pause_ns : 0;
        if (missing && interrupted_ns >= INTERRUPTED_WAIT_NS)
            return false;
    }
    pks_sleep_ns(MIN(COPY_WAIT_NS, settle_ns));
    return true;
}

static void finish_receivers(pks_legs *run)
{
    uint64_t gaps[PKS_MAX_PORTS] = {0};
    bool was_interrupted = run->listening && !await_stragglers(run);
    if (was_interrupted)
        pks_legs_poll(run, true, false);
    for (uint32_t i = 0; i < run->count; i++)
        gaps[i] = run->legs[i].rx->total.counts.lost;
    pks_legs_finish_receiving(run, true);
    for (uint32_t i = 0; i < run->count && was_interrupted; i++) {
        uint64_t lost = run->legs[i].rx->total.counts.lost;
        run->legs[i].evidence.maybe_in_flight = lost - MIN(gaps[i], lost);
    }
}

void pks_trial_watch(pks_trial *trial, const char *phase)
{
    pks_legs *run = &trial->run;
    size_t count = 0;
    uint64_t expected_ns = 0, elapsed_ns = 0;
    for (const pks_leg *leg = run->legs; leg < run->legs + run->count; leg++) {
        count += leg->tx->stream_count;
        expected_ns = MAX(expected_ns, pks_program_demand(leg->program)->duration_ns);
    }
    g_autofree pks_traffic_tally *tallies = g_new0(pks_traffic_tally, 3 * count);
    watch w = {
        .trial = trial,
        .run = run,
        .phase = phase,
        .stream_count = count,
        .began_ns = pks_monotonic_ns(),
        .now = tallies,
        .interval = {pks_plan_whole(run->session->plan, "interval"), 0, tallies + count},
        .second = {PKS_NS_PER_S, 0, tallies + 2 * count},
        .history = {CLAMP(expected_ns / HISTORY_POINTS_WANTED, 2 * MAX_POLL_NS, PKS_NS_PER_S), 0, NULL},
    };
    watch_senders(&w);
    pks_legs_finish_sending(run);
    finish_receivers(run);

    take_tallies(&w);
    for (const pks_leg *leg = run->legs; leg < run->legs + run->count; leg++)
        elapsed_ns = MAX(elapsed_ns, leg->tx->elapsed_ns);
    pks_history_close(&trial->history, elapsed_ns, &w.total);
    if (elapsed_ns >= w.second.last_ns + PKS_NS_PER_S / 2)
        count_second(&w, elapsed_ns);
    report_interval(&w, MAX(elapsed_ns, w.interval.last_ns), true);
}
