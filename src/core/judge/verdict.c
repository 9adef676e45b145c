#include <math.h>

#include "base/clock.h"
#include "judge/judgement.h"

/* A scheduler's delays are shorter; this long a gap means that the process or the machine was stopped. */
#define PAUSE_NS (250 * PKS_NS_PER_MS)
#define SLIPPED_NS PKS_NS_PER_MS
#define MISSED_NS (100 * PKS_NS_PER_MS)

enum {
    MAX_STREAMS_NAMED = 8
};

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

void pks_find(pks_judgement *j, pks_finding finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(finding & PKS_FOUND_LINK_FAULT ? j->faults : j->doubts,
                    g_strdup_vprintf(format, arguments));
    va_end(arguments);
    j->findings |= finding;
    if (j->by_stream)
        j->by_stream[j->subject] |= finding;
}

pks_rate_outcome pks_judge_rate(const pks_tx_totals *tx, const pks_send_options *options)
{
    if (pks_tx_totals_rate_share(tx) >= 1 - options->rate_tolerance ||
        (!options->is_test && tx->behind_ns <= SLIPPED_NS))
        return PKS_RATE_REACHED;
    return options->is_test || tx->behind_ns > MISSED_NS ? PKS_RATE_MISSED : PKS_RATE_SLIPPED;
}

pks_verdict pks_judge_sending(const pks_tx_totals *tx, const pks_send_options *options)
{
    bool fell_short = tx->total.failed || pks_judge_rate(tx, options) == PKS_RATE_MISSED;
    return fell_short && !tx->was_stopped ? PKS_INCONCLUSIVE : PKS_PASS;
}

char *pks_shortfall_advice(const pks_shortfall *s)
{
    if (2 * s->port_full_ns > s->lost_ns)
        return g_strdup("look for pause frames or a shaper, since the port took no more");
    /* One thread has time to spare at such a rate, so it was held up, if only briefly each time. */
    bool is_light = s->asked_pps > 0 && s->asked_pps <= 100e3 && s->asked_wire_bps <= 1e9;
    if (2 * s->held_up_ns > s->lost_ns || is_light)
        return g_strdup_printf(
            "give the sender, which other work held up for up to %s at once, an idle CPU (--cpus) "
            "or the right to a higher priority (root)",
            pks_format_duration((double)s->longest_stall_ns).text);
    return g_strdup_printf("try more --threads, larger frames, %sor a lower rate", s->faster_ports);
}

static void judge_offer(pks_judgement *j)
{
    const pks_evidence *e = j->evidence;
    double share = pks_tx_totals_rate_share(e->tx);
    g_autofree char *doctor =
        e->doctor_on ? g_strdup_printf("run 'pktsmith doctor -i %s', or ", e->doctor_on) : g_strdup("");
    const pks_tx_counts *sent = &e->tx->total;
    double frames_per_bit =
        (double)sent->frames / (double)MAX(8 * (sent->bytes + sent->frames * PKS_WIRE_OVERHEAD_BYTES), 1);
    g_autofree char *remedy = pks_shortfall_advice(
        &(pks_shortfall){e->tx->behind_ns + e->tx->caught_up_ns, e->tx->held_up_ns, e->tx->longest_stall_ns,
                         e->tx->port_full_ns, e->asked_wire_bps * frames_per_bit, e->asked_wire_bps,
                         "an xdp: or dpdk: port, "});
    if (pks_judge_rate(e->tx, &(pks_send_options){.rate_tolerance = e->rate_tolerance, .is_test = true}))
        pks_find(j, PKS_FOUND_SHORTFALL, "the tester offered %s, only %.1f%% of the %s asked; %s%s",
                 pks_format_bps(share * e->asked_wire_bps).text, floor(1000 * share) / 10,
                 pks_format_bps(e->asked_wire_bps).text, doctor, remedy);

    uint64_t unsent = e->tx->total.failed;
    PKS_JUDGE_EACH_STREAM(j)
    {
        uint32_t i = j->subject;
        const pks_tx_counts *counts = &e->tx->streams[i];
        double bearable = e->rate_tolerance * (double)counts->frames;
        if (counts->failed <= pks_loss_allowed(e->limits[i].loss, counts->frames) &&
            (double)counts->failed <= bearable && !pks_excess_loss(e, i))
            unsent -= MIN(unsent, counts->failed);
        if (counts->frames + counts->failed == 0 && !e->tx->was_stopped)
            pks_find(j, PKS_FOUND_SHORTFALL, "stream %s: %s", e->limits[i].name,
                     counts->skipped ? "every frame was too large to send; raise the MTU or lower size="
                                     : "no frame was sent; give it more time or a larger count");
        else if (counts->skipped)
            pks_find(j, PKS_FOUND_SKIPS,
                     "stream %s: %s frames were too large to send and were left out; raise the MTU, or take "
                     "them out of the capture",
                     e->limits[i].name, pks_format_count(counts->skipped).text);
    }
    if (unsent)
        pks_find(j, PKS_FOUND_TESTER_DROPS,
                 "the sending port dropped %s frames, which never reached the link; %slower the rate",
                 pks_format_count(unsent).text, doctor);
}

/* True if the run went on without a break, so that what is missing was lost in the ordinary course of it. */
static bool judge_course(pks_judgement *j)
{
    const pks_evidence *e = j->evidence;
    uint64_t stall_ns = e->tx->longest_stall_ns;
    if (e->failure) {
        pks_find(j, PKS_FOUND_CUT_SHORT, "the run broke off: %s", e->failure);
        return false;
    }
    if (e->tx->was_stopped || e->maybe_in_flight)
        pks_find(j, PKS_FOUND_CUT_SHORT, "the run was stopped after %s, before its end",
                 pks_format_duration((double)e->tx->elapsed_ns).text);
    if (stall_ns > PAUSE_NS && (double)stall_ns > e->rate_tolerance * (double)e->tx->elapsed_ns)
        pks_find(
            j, PKS_FOUND_PAUSE,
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

static unsigned judge(const pks_evidence *evidence, GPtrArray *reasons, unsigned *by_stream)
{
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) doubts = g_ptr_array_new_with_free_func(g_free);
    pks_judgement j = {evidence, 0, faults, doubts, by_stream, evidence->tx->stream_count};

    bool unbroken = judge_course(&j);
    if (unbroken)
        judge_offer(&j);
    pks_judge_delivery(&j, unbroken);
    PKS_JUDGE_EACH_STREAM(&j)
    {
        if (unbroken)
            pks_judge_delays(&j, j.subject);
    }
    add_reasons(reasons, faults);
    add_reasons(reasons, doubts);
    return j.findings;
}

unsigned pks_judge(const pks_evidence *evidence, GPtrArray *reasons)
{
    return judge(evidence, reasons, NULL);
}

pks_verdict *pks_judge_streams(const pks_evidence *evidence)
{
    uint32_t count = evidence->tx->stream_count;
    g_autofree unsigned *findings = g_new0(unsigned, count + 1);
    judge(evidence, NULL, findings);
    /* A fault of the whole run only explains those of streams, if any has one. */
    unsigned common = findings[count];
    for (uint32_t i = 0; i < count; i++)
        common &= ~(findings[i] & PKS_FOUND_LINK_FAULT);
    pks_verdict *verdicts = g_new(pks_verdict, count);
    for (uint32_t i = 0; i < count; i++)
        verdicts[i] = pks_verdict_of(findings[i] | common);
    return verdicts;
}

static void doubt_arrivals(pks_judgement *j, uint64_t expected)
{
    const pks_rx_results *rx = j->evidence->rx;
    uint64_t accounted_for = j->evidence->tx->total.frames;
    if (rx->tester_drops && !rx->total.counts.lost && !expected)
        pks_find(j, PKS_FOUND_TESTER_DROPS,
                 "this host dropped frames itself (%s), so the link is not judged; try more --threads, or an "
                 "xdp: or dpdk: port",
                 pks_format_count(rx->tester_drops).text);
    if (rx->total.counts.partial)
        pks_find(j, PKS_FOUND_CUT_SHORT,
                 "%s frames came as IP fragments or cut short, and the rest of each may be lost; check the "
                 "path's MTU, or use pktsmith test, which knows how they were sent",
                 pks_format_count(rx->total.counts.partial).text);
    if (accounted_for < expected)
        pks_find(j, PKS_FOUND_CUT_SHORT,
                 "it was ended while frames could still come, after %s of %s; let it run for longer",
                 pks_format_count(accounted_for).text, pks_format_count(expected).text);
}

unsigned pks_judge_arrivals(const pks_rx_results *rx, const pks_limits *given, uint64_t expected,
                            GPtrArray *reasons)
{
    const pks_stream_limits *limits =
        &(pks_stream_limits){.name = "", .duplicated = given->duplicated, .reordered = given->reordered};
    pks_rx_stream total = rx->total;
    pks_rx_results as_one = *rx;
    as_one.streams = &total;
    as_one.stream_count = 1;
    pks_tx_counts sent = {.frames = total.counts.frames + total.counts.corrupted + total.counts.lost};
    pks_tx_totals tx = {.total = sent, .stream_count = 1, .streams = &sent};
    pks_evidence evidence = {.tx = &tx,
                             .rx = &as_one,
                             .limits = limits,
                             .blind_spots = (uint32_t)rx->blind_spots &
                                            ~(uint32_t)(PKS_PRUNES_OWN_SOURCE | PKS_LOSES_TAGS)};
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    pks_judgement j = {&evidence, 0, lines, lines, NULL, 0};
    pks_judge_delivery(&j, true);
    if (!(j.findings & PKS_FOUND_LINK_FAULT))
        doubt_arrivals(&j, expected);
    g_autofree char *prefix = g_strdup_printf("stream %s: ", limits->name);
    for (guint i = 0; i < lines->len; i++) {
        const char *line = lines->pdata[i];
        pks_warn(reasons, "%s", line + (g_str_has_prefix(line, prefix) ? strlen(prefix) : 0));
    }
    return j.findings;
}
