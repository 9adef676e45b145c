#include "session/sampler.h"

#include "base/clock.h"

#define MIN_HISTORY_STEP_NS (100 * PKS_NS_PER_MS)

enum {
    HISTORY_POINTS_WANTED = 50
};

/* Gathers the change in each stream's counts, then in their total, and hands it out at a steady beat. */
typedef struct {
    uint64_t period_ns, due_ns, last_ns;
    pks_traffic_counts *changes;
} beat;

struct pks_sampler {
    const pks_session *session;
    pks_run *run;
    const pks_loop *loop;
    size_t stream_count; /* of all legs, one leg's after another's */
    uint64_t began_ns;
    pks_traffic_counts *so_far; /* as a beat's changes */
    beat interval, second, history;
};

static beat beat_of(bool is_wanted, uint64_t period_ns, pks_traffic_counts *changes)
{
    return (beat){period_ns, is_wanted ? period_ns : PKS_FOREVER, 0, changes};
}

pks_sampler *pks_sampler_new(const pks_session *session, pks_run *run, const pks_loop *loop)
{
    size_t count = 0;
    uint64_t expected_ns = 0;
    PKS_FOR_EACH_LEG (leg, run) {
        count += leg->stream_count;
        expected_ns = MAX(expected_ns, pks_program_intended_load(leg->program)->duration_ns);
    }
    pks_traffic_counts *counts = g_new0(pks_traffic_counts, 4 * (count + 1));
    pks_sampler *sampler = g_new(pks_sampler, 1);
    *sampler = (pks_sampler){
        .session = session,
        .run = run,
        .loop = loop,
        .stream_count = count,
        .began_ns = pks_monotonic_ns(),
        .so_far = counts,
        .interval = beat_of(loop->phase, session->config->interval_ns, counts + (count + 1)),
        .second = beat_of(loop->history, PKS_NS_PER_S, counts + 2 * (count + 1)),
        .history = beat_of(loop->history,
                           CLAMP(expected_ns / HISTORY_POINTS_WANTED, MIN_HISTORY_STEP_NS, PKS_NS_PER_S),
                           counts + 3 * (count + 1)),
    };
    if (loop->keeps_to_clock)
        sampler->interval.due_ns = PKS_NS_PER_S - pks_utc_ns() % PKS_NS_PER_S;
    return sampler;
}

void pks_sampler_free(pks_sampler *sampler)
{
    g_free(sampler->so_far);
    g_free(sampler);
}

uint64_t pks_sampler_time_ns(const pks_sampler *sampler)
{
    return pks_monotonic_ns() - sampler->began_ns;
}

uint64_t pks_sampler_wait_ns(const pks_sampler *sampler, uint64_t time_ns)
{
    uint64_t due_ns = MIN(sampler->interval.due_ns, MIN(sampler->second.due_ns, sampler->history.due_ns));
    return due_ns - MIN(time_ns, due_ns);
}

static bool strikes(beat *b, uint64_t time_ns)
{
    if (time_ns < b->due_ns)
        return false;
    b->due_ns += ((time_ns - b->due_ns) / b->period_ns + 1) * b->period_ns;
    return true;
}

static pks_traffic_counts hand_out(beat *b, size_t index)
{
    pks_traffic_counts change = b->changes[index];
    b->changes[index] = (pks_traffic_counts){0};
    return change;
}

/* A new record shows even if the meter was read in between, as it is when a run ends. */
static pks_delay_counts delays_of(const pks_delays *now, const pks_delay_counts *before)
{
    return (pks_delay_counts){(int64_t)now->samples, now->sum,
                              now->max > before->max_ns ? now->max : now->recent_max};
}

static void note_counts(pks_sampler *sampler, size_t index, const pks_tx_counts *sent,
                        const pks_rx_stream *got)
{
    pks_traffic_counts *so_far = &sampler->so_far[index];
    pks_traffic_counts now = {.sent_frames = (int64_t)sent->frames,
                              .sent_bytes = (int64_t)sent->bytes,
                              .failed = (int64_t)sent->failed,
                              .skipped = (int64_t)sent->skipped,
                              .received_frames = (int64_t)got->counts.frames,
                              .received_bytes = (int64_t)got->counts.bytes,
                              .lost = (int64_t)got->counts.lost,
                              .corrupted = (int64_t)got->counts.corrupted,
                              .altered = (int64_t)got->counts.altered,
                              .duplicated = (int64_t)got->counts.duplicated,
                              .reordered = (int64_t)got->counts.reordered,
                              .misdelivered = (int64_t)got->counts.misdelivered,
                              .latency = delays_of(&got->latency, &so_far->latency),
                              .jitter = delays_of(&got->jitter, &so_far->jitter)};
    pks_traffic_counts change = pks_traffic_counts_since(so_far, &now);
    pks_traffic_counts_add(so_far, &change);
    pks_traffic_counts_add(&sampler->interval.changes[index], &change);
    pks_traffic_counts_add(&sampler->second.changes[index], &change);
    pks_traffic_counts_add(&sampler->history.changes[index], &change);
}

static void read_counts(pks_sampler *sampler)
{
    pks_tx_counts sent = {0};
    size_t at = 0;
    PKS_FOR_EACH_LEG (leg, sampler->run) {
        pks_tx_counts_add(&sent, &leg->tx->total);
        for (uint32_t i = 0; i < leg->stream_count; i++)
            note_counts(sampler, at++, &leg->tx->streams[i], &leg->rx->streams[i]);
    }
    note_counts(sampler, at, &sent, &sampler->run->received->total);
}

/* By whichever limit is nearer; negative if the leg has none. */
static double share_sent(const pks_leg *leg, uint64_t time_ns)
{
    const pks_intended_load *intended = pks_program_intended_load(leg->program);
    bool is_timed = intended->duration_ns && intended->duration_ns != PKS_FOREVER;
    double by_time = is_timed ? (double)time_ns / (double)intended->duration_ns : -1;
    if (intended->frames == PKS_FOREVER || !intended->frames)
        return by_time;
    double by_frames = (double)(leg->tx->total.frames + leg->tx->total.failed) / (double)intended->frames;
    return intended->is_flat_out ? MAX(by_frames, by_time) : by_frames;
}

static double progress_at(const pks_sampler *sampler, uint64_t time_ns)
{
    if (sampler->session->config->command != PKS_FOR_SEND)
        return pks_progress_fraction(&sampler->session->progress);
    double least = 1;
    PKS_FOR_EACH_LEG (leg, sampler->run)
        least = MIN(least, share_sent(leg, time_ns));
    return least;
}

static void show_interval(pks_sampler *sampler, uint64_t time_ns, bool is_last)
{
    const pks_progress *progress = &sampler->session->progress;
    g_autofree pks_stream_sample *streams = g_new(pks_stream_sample, sampler->stream_count);
    pks_sample sample = {.run = sampler->run,
                         .phase = sampler->loop->phase,
                         .progress = progress_at(sampler, time_ns),
                         .time_ns =
                             time_ns + (sampler->loop->history ? sampler->began_ns - progress->began_ns : 0),
                         .interval_ns = time_ns - sampler->interval.last_ns,
                         .is_last = is_last,
                         .all = {.change = hand_out(&sampler->interval, sampler->stream_count),
                                 .so_far = sampler->so_far[sampler->stream_count]},
                         .stream_count = sampler->stream_count,
                         .streams = streams};
    size_t at = 0;
    PKS_FOR_EACH_LEG (leg, sampler->run)
        for (uint32_t i = 0; i < leg->stream_count; i++, at++)
            streams[at] = (pks_stream_sample){
                leg->streams[i]->spec->name, leg->from->direction, hand_out(&sampler->interval, at),
                sampler->so_far[at], leg->streams[i]->to && leg->availability ? &leg->availability[i] : NULL};
    sampler->interval.last_ns = time_ns;
    progress->observer->on_sample(progress->observer->context, &sample);
}

/* What is left at the end, if it is no second of its own, belongs to the last. */
static void count_second(pks_sampler *sampler, uint64_t time_ns, bool is_own)
{
    size_t at = 0;
    PKS_FOR_EACH_LEG (leg, sampler->run) {
        for (uint32_t i = 0; i < leg->stream_count; i++, at++) {
            pks_traffic_counts change = hand_out(&sampler->second, at), *so_far = &sampler->so_far[at];
            if (is_own)
                pks_availability_add_second(&leg->availability[i], (uint64_t)MAX(change.sent_frames, 0),
                                            (uint64_t)MAX(change.received_frames, 0));
            pks_availability_count_errors(&leg->availability[i], (uint64_t)so_far->lost +
                                                                     (uint64_t)so_far->corrupted +
                                                                     (uint64_t)so_far->altered);
        }
    }
    sampler->second.last_ns = time_ns;
}

static void add_to_history(pks_sampler *sampler, uint64_t time_ns)
{
    pks_traffic_counts change = hand_out(&sampler->history, sampler->stream_count);
    pks_history_add(sampler->loop->history, time_ns, &change);
}

void pks_sampler_take(pks_sampler *sampler, uint64_t time_ns)
{
    read_counts(sampler);
    if (strikes(&sampler->history, time_ns))
        add_to_history(sampler, time_ns);
    if (strikes(&sampler->second, time_ns))
        count_second(sampler, time_ns, true);
    if (strikes(&sampler->interval, time_ns))
        show_interval(sampler, time_ns, false);
}

void pks_sampler_look(pks_sampler *sampler, void (*show)(void *context, const pks_sample *sample),
                      void *context)
{
    uint64_t time_ns = pks_sampler_time_ns(sampler);
    read_counts(sampler);
    if (!sampler->run->count) {
        show_interval(sampler, time_ns, false);
        return;
    }
    g_autofree pks_stream_sample *streams = g_new(pks_stream_sample, sampler->stream_count);
    const pks_traffic_counts *counts = sampler->so_far;
    pks_stream_sample *row = streams;
    PKS_FOR_EACH_LEG (leg, sampler->run)
        for (uint32_t i = 0; i < leg->stream_count; i++, counts++)
            *row++ = (pks_stream_sample){leg->streams[i]->spec->name, leg->from->direction, *counts, *counts,
                                         NULL};
    show(context, &(pks_sample){.run = sampler->run,
                                .phase = sampler->loop->phase,
                                .progress = progress_at(sampler, time_ns),
                                .time_ns = time_ns,
                                .interval_ns = time_ns,
                                .all = {.change = *counts, .so_far = *counts},
                                .stream_count = sampler->stream_count,
                                .streams = streams});
}

void pks_sampler_finish(pks_sampler *sampler)
{
    const pks_run *run = sampler->run;
    /* No time passes in a file, but it takes some to write. */
    uint64_t elapsed_ns = run->count && !run->legs->from->info.link.is_offline ? pks_run_elapsed_ns(run)
                                                                               : pks_sampler_time_ns(sampler);
    read_counts(sampler);
    if (sampler->loop->history) {
        add_to_history(sampler, 0); /* at no time, so that it makes no point of its own */
        pks_history_close(sampler->loop->history, elapsed_ns);
        count_second(sampler, elapsed_ns, elapsed_ns >= sampler->second.last_ns + PKS_NS_PER_S / 2);
    }
    if (sampler->loop->phase)
        show_interval(sampler, MAX(elapsed_ns, sampler->interval.last_ns), true);
}
