#include "session/sampler.h"

#include "base/clock.h"

#define MIN_HISTORY_STEP_NS (100 * PKS_NS_PER_MS)

enum {
    HISTORY_POINTS_WANTED = 50
};

/* Hands out the change in each stream's counts at a steady beat. */
typedef struct {
    uint64_t period_ns, due_ns, last_ns;
    pks_traffic_counts *last;
} beat;

struct pks_sampler {
    const pks_session *session;
    pks_run *run;
    const pks_loop *loop;
    size_t stream_count; /* of all legs, one leg's after another's */
    uint64_t began_ns;
    pks_traffic_counts *now, total, shown_total;
    beat interval, second, history;
};

static beat beat_of(bool is_wanted, uint64_t period_ns, pks_traffic_counts *last)
{
    return (beat){period_ns, is_wanted ? period_ns : PKS_FOREVER, 0, last};
}

pks_sampler *pks_sampler_new(const pks_session *session, pks_run *run, const pks_loop *loop)
{
    size_t count = 0;
    uint64_t expected_ns = 0;
    PKS_FOR_EACH_LEG (leg, run) {
        count += leg->stream_count;
        expected_ns = MAX(expected_ns, pks_program_demand(leg->program)->duration_ns);
    }
    pks_traffic_counts *counts = g_new0(pks_traffic_counts, 3 * count + 1);
    pks_sampler *sampler = g_new(pks_sampler, 1);
    *sampler = (pks_sampler){
        .session = session,
        .run = run,
        .loop = loop,
        .stream_count = count,
        .began_ns = pks_monotonic_ns(),
        .now = counts,
        .interval = beat_of(loop->phase, session->config->interval_ns, counts + count),
        .second = beat_of(loop->history, PKS_NS_PER_S, counts + 2 * count),
        .history =
            beat_of(loop->history,
                    CLAMP(expected_ns / HISTORY_POINTS_WANTED, MIN_HISTORY_STEP_NS, PKS_NS_PER_S), NULL),
    };
    if (loop->keeps_to_clock)
        sampler->interval.due_ns = PKS_NS_PER_S - pks_utc_ns() % PKS_NS_PER_S;
    return sampler;
}

void pks_sampler_free(pks_sampler *sampler)
{
    g_free(sampler->now);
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

static pks_traffic_counts advance(pks_traffic_counts *last, const pks_traffic_counts *now)
{
    pks_traffic_counts change = pks_traffic_counts_since(last, now);
    *last = *now;
    return change;
}

static pks_traffic_counts counts_of(const pks_tx_counts *sent, const pks_rx_counts *got)
{
    return (pks_traffic_counts){(int64_t)sent->frames,  (int64_t)sent->bytes, (int64_t)sent->failed,
                                (int64_t)sent->skipped, (int64_t)got->frames, (int64_t)got->bytes,
                                (int64_t)got->lost};
}

static void read_counts(pks_sampler *sampler)
{
    pks_tx_counts sent = {0};
    pks_traffic_counts *counts = sampler->now;
    PKS_FOR_EACH_LEG (leg, sampler->run) {
        pks_tx_counts_add(&sent, &leg->tx->total);
        for (uint32_t i = 0; i < leg->stream_count; i++)
            *counts++ = counts_of(&leg->tx->streams[i], &leg->rx->streams[i].counts);
    }
    sampler->total = counts_of(&sent, &sampler->run->received->total.counts);
}

/* By whichever limit is nearer; negative if the leg has none. */
static double share_sent(const pks_leg *leg, uint64_t time_ns)
{
    const pks_demand *demand = pks_program_demand(leg->program);
    bool is_timed = demand->duration_ns && demand->duration_ns != PKS_FOREVER;
    double by_time = is_timed ? (double)time_ns / (double)demand->duration_ns : -1;
    if (demand->frames == PKS_FOREVER || !demand->frames)
        return by_time;
    double by_frames = (double)(leg->tx->total.frames + leg->tx->total.failed) / (double)demand->frames;
    return demand->is_flat_out ? MAX(by_frames, by_time) : by_frames;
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
    pks_sample sample = {
        .run = sampler->run,
        .phase = sampler->loop->phase,
        .progress = progress_at(sampler, time_ns),
        .time_ns = time_ns + (sampler->loop->history ? sampler->began_ns - progress->began_ns : 0),
        .interval_ns = time_ns - sampler->interval.last_ns,
        .is_last = is_last,
        .all = {.change = advance(&sampler->shown_total, &sampler->total), .so_far = sampler->total},
        .stream_count = sampler->stream_count,
        .streams = streams};
    size_t at = 0;
    PKS_FOR_EACH_LEG (leg, sampler->run)
        for (uint32_t i = 0; i < leg->stream_count; i++, at++)
            streams[at] = (pks_stream_sample){leg->streams[i]->spec->name, leg->from->direction,
                                              advance(&sampler->interval.last[at], &sampler->now[at]),
                                              sampler->now[at]};
    sampler->interval.last_ns = time_ns;
    progress->observer->on_sample(progress->observer->context, &sample);
}

static void count_second(pks_sampler *sampler, uint64_t time_ns)
{
    size_t at = 0;
    PKS_FOR_EACH_LEG (leg, sampler->run) {
        for (uint32_t i = 0; i < leg->stream_count; i++, at++) {
            pks_traffic_counts change = advance(&sampler->second.last[at], &sampler->now[at]);
            pks_availability_add_second(&leg->availability[i], (uint64_t)MAX(change.sent_frames, 0),
                                        (uint64_t)MAX(change.received_frames, 0));
        }
    }
    sampler->second.last_ns = time_ns;
}

void pks_sampler_take(pks_sampler *sampler, uint64_t time_ns)
{
    read_counts(sampler);
    if (strikes(&sampler->history, time_ns))
        pks_history_add(sampler->loop->history, time_ns, &sampler->total);
    if (strikes(&sampler->second, time_ns))
        count_second(sampler, time_ns);
    if (strikes(&sampler->interval, time_ns))
        show_interval(sampler, time_ns, false);
}

void pks_sampler_finish(pks_sampler *sampler)
{
    const pks_run *run = sampler->run;
    /* No time passes in a file, but it takes some to write. */
    uint64_t elapsed_ns = run->count && !run->legs->from->info.link.is_offline ? pks_run_elapsed_ns(run)
                                                                               : pks_sampler_time_ns(sampler);
    read_counts(sampler);
    if (sampler->loop->history) {
        pks_history_close(sampler->loop->history, elapsed_ns, &sampler->total);
        if (elapsed_ns >= sampler->second.last_ns + PKS_NS_PER_S / 2)
            count_second(sampler, elapsed_ns);
    }
    if (sampler->loop->phase)
        show_interval(sampler, MAX(elapsed_ns, sampler->interval.last_ns), true);
}
