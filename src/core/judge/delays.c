#include "judge/judgement.h"

enum {
    LARGEST_RING_FRAMES = 8192, /* taken where a port does not say */
    CLOCK_DRIFT_PPM = 100,
};

static const struct {
    const char *words;
    double tail_share;
} percentiles[] = {
    [PKS_P50] = {"at the median", 0.5},
    [PKS_P99] = {"at the 99th percentile", 0.01},
    [PKS_P99_9] = {"at the 99.9th percentile", 0.001},
    [PKS_P100] = {"at worst", 0},
};

typedef struct {
    const char *name;
    const pks_delays *delays;
    uint64_t limit_ns;
    pks_percentile percentile;
    bool is_variation;
    uint64_t drift_ns; /* that two clocks may have added */
} figure;

static uint64_t value_of(const figure *f)
{
    const int64_t values[] = {f->delays->p50, f->delays->p99, f->delays->p99_9, f->delays->max};
    return (uint64_t)values[f->percentile];
}

uint64_t pks_own_ring_delay_ns(const pks_evidence *e, double tail_share)
{
    if (e->tx->port_full_ns == 0 || (double)e->tx->port_full_ns < tail_share * (double)e->tx->elapsed_ns / 10)
        return 0;
    uint64_t frames = (e->tx_ring_frames ? e->tx_ring_frames : LARGEST_RING_FRAMES) + PKS_BATCH_FRAMES;
    return (uint64_t)((double)e->tx->elapsed_ns *
                      MIN((double)frames / (double)MAX(e->tx->total.frames, 1), 1));
}

/* What the tester did that could account for a delay over its limit; NULL if nothing. */
static const char *excuse_delay(const pks_evidence *e, const figure *f)
{
    double tail_share = percentiles[f->percentile].tail_share;
    uint64_t excess_ns = value_of(f) - f->limit_ns;
    if (e->rx->tester_drops || e->rx->pauses_sent)
        return "the receiver's own queue overflowed";
    /* A sender that stalls between stamping a batch and handing it over delays that batch, and no more. */
    if ((uint64_t)f->delays->p50 <= f->limit_ns &&
        (double)f->delays->samples * tail_share <= PKS_BATCH_FRAMES && excess_ns <= e->tx->longest_stall_ns)
        return "the sender stalled for as long";
    /* A receiver that stamps frames as it reads them delays all that come while it stalls. */
    if (excess_ns <= e->rx->late_stamps_ns &&
        tail_share * (double)e->tx->elapsed_ns <= (double)e->rx->late_stamps_ns)
        return "the receiver stalled for as long";
    if (excess_ns <= pks_own_ring_delay_ns(e, tail_share))
        return "frames waited for as long in the sending port's own full ring; measure it at a lower rate";
    if (excess_ns <= e->rx->resolution_ns)
        return "the tester's time stamps are not that exact";
    if (excess_ns <= f->drift_ns)
        return "two clocks may drift as far; synchronise them and add --synced-clocks";
    return NULL;
}

static void judge_figure(pks_judgement *j, uint32_t stream, const figure *f)
{
    const pks_evidence *e = j->evidence;
    const char *name = e->limits[stream].name;
    if (f->limit_ns == PKS_FOREVER)
        return;
    const char *excuse = value_of(f) > f->limit_ns ? excuse_delay(e, f) : NULL;
    if (e->clock_was_set)
        pks_find(j, PKS_FOUND_DOUBTFUL_DELAY,
                 "stream %s: the clock was set during the run, so %s is not known; run the test again", name,
                 f->name);
    else if (f->delays->samples == 0 && e->rx->streams[stream].counts.frames > 1)
        pks_find(j, PKS_FOUND_DOUBTFUL_DELAY,
                 "stream %s: %s is taken within a flow, and no flow had two frames; send more frames or "
                 "fewer flows",
                 name, f->name);
    else if (f->delays->samples == 0)
        pks_find(j, PKS_FOUND_DOUBTFUL_DELAY, "stream %s: too few frames arrived to measure %s", name,
                 f->name);
    else if (f->delays->min < 0)
        pks_find(j, PKS_FOUND_DOUBTFUL_DELAY,
                 "stream %s: frames arrived before they were sent, so the clocks disagree; synchronise them",
                 name);
    else if (f->is_variation && f->limit_ns < e->rx->resolution_ns &&
             value_of(f) <= f->limit_ns + e->rx->resolution_ns)
        pks_find(
            j, PKS_FOUND_DOUBTFUL_DELAY,
            "stream %s: the limit of %s on %s is finer than the %s that the tester's time stamps resolve",
            name, pks_format_duration((double)f->limit_ns).text, f->name,
            pks_format_duration((double)e->rx->resolution_ns).text);
    else if (value_of(f) > f->limit_ns)
        pks_find(j, excuse ? PKS_FOUND_DOUBTFUL_DELAY : PKS_FOUND_DELAY,
                 "stream %s: %s is %s %s; the limit is %s%s%s", name, f->name,
                 pks_format_duration((double)value_of(f)).text, percentiles[f->percentile].words,
                 pks_format_duration((double)f->limit_ns).text, excuse ? ", but " : "", excuse ? excuse : "");
}

void pks_judge_delays(pks_judgement *j, uint32_t stream)
{
    const pks_evidence *e = j->evidence;
    const pks_rx_stream *rx = &e->rx->streams[stream];
    const pks_stream_limits *limits = &e->limits[stream];
    if (limits->must_not_arrive)
        return;
    uint64_t drift_ns = rx->latency.samples ? 0 : e->tx->elapsed_ns / 1000000 * CLOCK_DRIFT_PPM;
    judge_figure(j, stream, &(figure){"latency", &rx->latency, limits->latency_ns, e->percentile, false, 0});
    judge_figure(j, stream, &(figure){"jitter", &rx->jitter, limits->jitter_ns, e->percentile, true, 0});
    judge_figure(j, stream,
                 &(figure){"delay variation", &rx->pdv, limits->pdv_ns, e->pdv_percentile, true, drift_ns});
}
