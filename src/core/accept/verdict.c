#include "accept/verdict.h"

#include <math.h>

#include "base/clock.h"

/* A scheduler's delays are shorter; this long a gap means that the process or the machine was stopped. */
#define PAUSE_NS (250 * PKS_NS_PER_MS)
#define SCHEDULED_OUT_NS (2 * PKS_NS_PER_MS)

enum {
    MAX_STREAMS_NAMED = 8,
    MIN_FRAGMENTED = 10, /* fewer foreign frames than this are any network's chatter */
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
    const pks_evidence *evidence;
    unsigned findings;
    GPtrArray *faults, *doubts;
} judgement;

const char *pks_verdict_name(pks_verdict verdict)
{
    return verdict == PKS_PASS ? "pass" : verdict == PKS_FAIL ? "fail" : "inconclusive";
}

pks_verdict pks_verdict_of(unsigned findings)
{
    return findings & PKS_FOUND_LINK_FAULT ? PKS_FAIL : findings ? PKS_INCONCLUSIVE : PKS_PASS;
}

uint64_t pks_loss_allowed(pks_loss_limit limit, uint64_t sent)
{
    /* The nudge keeps 0.07% of 10,000 from rounding down to 6. */
    double frames = floor(limit.share * (double)sent * (1 + 1e-12));
    return frames >= (double)sent ? MAX(sent, limit.frames) : MAX((uint64_t)frames, limit.frames);
}

G_GNUC_PRINTF(3, 4) static void find(judgement *j, pks_finding finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(finding & PKS_FOUND_LINK_FAULT ? j->faults : j->doubts,
                    g_strdup_vprintf(format, arguments));
    va_end(arguments);
    j->findings |= finding;
}

static uint64_t excess(uint64_t value, uint64_t limit)
{
    return value > limit ? value - limit : 0;
}

static uint64_t allowed_in(const pks_evidence *e, uint32_t stream)
{
    return pks_loss_allowed(e->limits[stream].loss, e->tx->streams[stream].frames);
}

static uint64_t excess_loss(const pks_evidence *e, uint32_t stream)
{
    const pks_rx_counts *counts = &e->rx->streams[stream].counts;
    return excess(counts->lost + counts->corrupted, allowed_in(e, stream));
}

static void blame_for_loss(judgement *j, uint32_t stream)
{
    const pks_evidence *e = j->evidence;
    const pks_rx_counts *counts = &e->rx->streams[stream].counts;
    uint64_t sent = e->tx->streams[stream].frames;
    g_autoptr(GString) what = g_string_new(NULL);
    if (counts->lost)
        g_string_append_printf(what, "%s lost", pks_format_count(counts->lost).text);
    if (counts->corrupted)
        g_string_append_printf(what, "%s%s corrupted", what->len ? " and " : "",
                               pks_format_count(counts->corrupted).text);
    find(j, PKS_FOUND_LOSS, "stream %s: %s of %s frames (%.3g%%); the limit is %s", e->limits[stream].name,
         what->str, pks_format_count(sent).text,
         100 * (double)(counts->lost + counts->corrupted) / (double)MAX(sent, 1),
         pks_format_count(allowed_in(e, stream)).text);
}

/* The tester cannot tell whose frames it dropped, so the link is blamed only if no way of sharing the drops
 * among the streams brings them all within their limits. */
static void judge_loss(judgement *j, bool counts_are_sound)
{
    const pks_evidence *e = j->evidence;
    const pks_rx_counts *all = &e->rx->total.counts;
    /* Frames that only the device's counters showed as unsent are still among the lost. */
    uint64_t never_left = excess(all->frames + all->corrupted + all->lost, e->tx->total.frames);
    uint64_t excuses = e->rx->tester_drops + e->maybe_in_flight + never_left, total = 0;
    for (uint32_t i = 0; i < e->tx->stream_count; i++)
        total += excess_loss(e, i);

    for (uint32_t i = 0; i < e->tx->stream_count; i++) {
        bool too_corrupt = e->rx->streams[i].counts.corrupted > allowed_in(e, i);
        if (too_corrupt || (counts_are_sound && total > excuses && excess_loss(e, i)))
            blame_for_loss(j, i);
    }
    if (j->findings & PKS_FOUND_LOSS && all->frames + all->corrupted == 0)
        find(j, PKS_FOUND_LOSS,
             "no test frame arrived; check the cabling, the VLAN, the path's MTU and, through a router, "
             "--gateway and --rx-address");
    /* Each fragmented frame leaves at least one piece with no signature. */
    if (j->findings & PKS_FOUND_LOSS && all->corrupted >= MIN_FRAGMENTED && e->rx->foreign >= all->corrupted)
        find(j, PKS_FOUND_LOSS,
             "a frame that is cut into IP fragments on the way counts as corrupted; check the path's MTU");
    if (j->findings & PKS_FOUND_LOSS && e->rx->port_errors)
        find(j, PKS_FOUND_LOSS,
             "the receiving port refused %s damaged frames; check the cable and the optics",
             pks_format_count(e->rx->port_errors).text);
    if (total && e->rx->tester_drops)
        find(j, PKS_FOUND_TESTER_DROPS,
             "the receiver dropped %s frames itself, which are not held against the link; lower the rate, "
             "raise --rx-threads, or receive on xdp: or dpdk:",
             pks_format_count(e->rx->tester_drops).text);
}

static int64_t delay_at(const pks_delays *delays, pks_percentile percentile)
{
    const int64_t values[] = {delays->p50, delays->p99, delays->p99_9, delays->max};
    return values[percentile];
}

/* What the tester did that could account for a delay over its limit; NULL if nothing. */
static const char *excuse_delay(const pks_evidence *e, const pks_delays *delays, int64_t limit_ns)
{
    double tail_share = percentiles[e->percentile].tail_share;
    uint64_t excess_ns = (uint64_t)(delay_at(delays, e->percentile) - limit_ns);
    if (e->rx->tester_drops)
        return "the receiver's own queue overflowed";
    /* A sender that stalls between stamping a batch and handing it over delays that batch, and no more. */
    if (delays->p50 <= limit_ns && (double)delays->samples * tail_share <= PKS_BATCH_FRAMES &&
        excess_ns <= e->tx->longest_stall_ns)
        return "the sender stalled for as long";
    /* A receiver that stamps frames as it reads them delays all that come while it stalls. */
    if (excess_ns <= e->rx->late_stamps_ns &&
        tail_share * (double)e->tx->elapsed_ns <= (double)e->rx->late_stamps_ns)
        return "the receiver stalled for as long";
    return NULL;
}

static void judge_delay(judgement *j, uint32_t stream, const char *what, const pks_delays *delays,
                        uint64_t limit)
{
    const pks_evidence *e = j->evidence;
    const char *name = e->limits[stream].name;
    if (limit == PKS_FOREVER)
        return;
    int64_t limit_ns = (int64_t)MIN(limit, INT64_MAX), value_ns = delay_at(delays, e->percentile);
    const char *excuse = value_ns > limit_ns ? excuse_delay(e, delays, limit_ns) : NULL;
    if (e->clock_was_set)
        find(j, PKS_FOUND_DOUBTFUL_DELAY,
             "stream %s: the clock was set during the run, so %s is not known; run the test again", name,
             what);
    else if (delays->samples == 0)
        find(j, PKS_FOUND_DOUBTFUL_DELAY, "stream %s: too few frames arrived to measure %s", name, what);
    else if (delays->min < 0)
        find(j, PKS_FOUND_DOUBTFUL_DELAY,
             "stream %s: frames arrived before they were sent, so the clocks disagree; synchronise them",
             name);
    else if (value_ns > limit_ns)
        find(j, excuse ? PKS_FOUND_DOUBTFUL_DELAY : PKS_FOUND_DELAY,
             "stream %s: %s is %s %s; the limit is %s%s%s", name, what,
             pks_format_duration((double)value_ns).text, percentiles[e->percentile].words,
             pks_format_duration((double)limit_ns).text, excuse ? ", but " : "", excuse ? excuse : "");
}

static void judge_offer(judgement *j)
{
    const pks_evidence *e = j->evidence;
    double share = pks_tx_totals_rate_share(e->tx);
    g_autofree char *doctor =
        e->doctor_on ? g_strdup_printf("run 'pktsmith doctor -i %s', or ", e->doctor_on) : g_strdup("");
    g_autofree char *remedy =
        share > 0.5 && e->tx->longest_stall_ns > SCHEDULED_OUT_NS
            ? g_strdup_printf("give the sender, which stalled for up to %s, a CPU of its own (--cpus)",
                              pks_format_duration((double)e->tx->longest_stall_ns).text)
            : g_strdup("try larger frames, more --threads, an xdp: or dpdk: port, or a lower rate");
    if (share < 1 - e->rate_tolerance)
        find(j, PKS_FOUND_SHORTFALL, "the tester offered %s, only %.1f%% of the %s asked; %s%s",
             pks_format_bps(share * e->asked_wire_bps).text, floor(1000 * share) / 10,
             pks_format_bps(e->asked_wire_bps).text, doctor, remedy);

    uint64_t unsent = e->tx->total.failed;
    for (uint32_t i = 0; i < e->tx->stream_count; i++) {
        const pks_tx_counts *counts = &e->tx->streams[i];
        double bearable = e->rate_tolerance * (double)counts->frames;
        if (counts->failed <= allowed_in(e, i) && (double)counts->failed <= bearable && !excess_loss(e, i))
            unsent -= MIN(unsent, counts->failed);
        if (counts->frames + counts->failed == 0 && !e->tx->was_stopped)
            find(j, PKS_FOUND_SHORTFALL, "stream %s: %s", e->limits[i].name,
                 counts->skipped ? "every frame was too large to send; raise the MTU or lower size="
                                 : "no frame was sent; give it more time or a larger count");
    }
    if (unsent)
        find(j, PKS_FOUND_TESTER_DROPS,
             "the sending port dropped %s frames, which never reached the link; %slower the rate",
             pks_format_count(unsent).text, doctor);
}

/* True if the run went on without a break, so that what is missing was lost in the ordinary course of it. */
static bool judge_course(judgement *j)
{
    const pks_evidence *e = j->evidence;
    uint64_t stall_ns = e->tx->longest_stall_ns;
    if (e->failure) {
        find(j, PKS_FOUND_CUT_SHORT, "the run broke off: %s", e->failure);
        return false;
    }
    if (e->tx->was_stopped || e->maybe_in_flight)
        find(j, PKS_FOUND_CUT_SHORT, "the run was stopped after %s, before its end",
             pks_format_duration((double)e->tx->elapsed_ns).text);
    if (stall_ns > PAUSE_NS && (double)stall_ns > e->rate_tolerance * (double)e->tx->elapsed_ns)
        find(j, PKS_FOUND_PAUSE,
             "the sender stood still for %s, which left the link idle; run the test again on a quiet machine",
             pks_format_duration((double)stall_ns).text);
    return true;
}

static void add_reasons(GPtrArray *reasons, const GPtrArray *lines)
{
    guint named = 0;
    for (guint i = 0; i < lines->len; i++) {
        const char *line = lines->pdata[i];
        if (!g_str_has_prefix(line, "stream ") || ++named <= MAX_STREAMS_NAMED)
            pks_warn(reasons, "%s", line);
    }
    if (named > MAX_STREAMS_NAMED)
        pks_warn(reasons, "and %u more like these; see the table of streams", named - MAX_STREAMS_NAMED);
}

unsigned pks_judge(const pks_evidence *evidence, GPtrArray *reasons)
{
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) doubts = g_ptr_array_new_with_free_func(g_free);
    judgement j = {evidence, 0, faults, doubts};

    bool unbroken = judge_course(&j);
    if (unbroken)
        judge_offer(&j);
    judge_loss(&j, unbroken);
    for (uint32_t i = 0; unbroken && i < evidence->tx->stream_count; i++) {
        judge_delay(&j, i, "latency", &evidence->rx->streams[i].latency, evidence->limits[i].latency_ns);
        judge_delay(&j, i, "jitter", &evidence->rx->streams[i].jitter, evidence->limits[i].jitter_ns);
    }
    add_reasons(reasons, faults);
    add_reasons(reasons, doubts);
    return j.findings;
}

void pks_note_cut_short(const GError *failure, pks_verdict *verdict, GPtrArray *reasons)
{
    *verdict = MAX(*verdict, PKS_INCONCLUSIVE);
    if (failure)
        pks_warn(reasons, "the test broke off: %s", failure->message);
    else
        pks_warn(reasons, "the test was stopped before its end");
}
