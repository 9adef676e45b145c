#include <math.h>

#include "base/clock.h"
#include "judge/judgement.h"

enum {
    MIN_FRAGMENTED = 10, /* fewer foreign frames than this are any network's chatter */
    MAX_CHANGES_NAMED = 6,
};

static uint64_t excess(uint64_t value, uint64_t limit)
{
    return value > limit ? value - limit : 0;
}

static uint64_t allowed_in(const pks_evidence *e, uint32_t stream)
{
    return pks_loss_allowed(e->limits[stream].loss, e->tx->streams[stream].frames);
}

static uint64_t excess_damage(const pks_evidence *e, uint32_t stream)
{
    const pks_rx_counts *counts = &e->rx->streams[stream].counts;
    return excess(counts->corrupted + counts->altered, allowed_in(e, stream));
}

static uint64_t judged_loss(const pks_evidence *e, uint32_t stream)
{
    return e->limits[stream].is_policed || pks_may_be_untimed_outage(e, stream)
               ? 0
               : e->rx->streams[stream].counts.lost - pks_lost_in_outages(e, stream);
}

uint64_t pks_excess_loss(const pks_evidence *e, uint32_t stream)
{
    const pks_rx_counts *counts = &e->rx->streams[stream].counts;
    return excess(judged_loss(e, stream) + counts->corrupted + counts->altered, allowed_in(e, stream));
}

static const char *threads_option(const pks_evidence *e)
{
    return e->doctor_on ? "--rx-threads" : "--threads";
}

static void name_changes(pks_judgement *j, uint32_t stream)
{
    const pks_rx_stream *rx = &j->evidence->rx->streams[stream];
    for (uint32_t i = 0; i < MIN(rx->change_count, MAX_CHANGES_NAMED) && !rx->changes[i].is_allowed; i++) {
        const pks_change *change = &rx->changes[i];
        bool is_unchanged =
            g_str_equal(change->sent, change->received) && !g_str_equal(change->sent, "various");
        g_autofree char *what =
            is_unchanged
                ? g_strdup_printf("was expected to change, and stayed %s", change->sent)
                : g_strdup_printf("was sent as %s and arrived as %s", change->sent, change->received);
        pks_find(j, PKS_FOUND_LOSS, "stream %s: %s %s in %s frames; if that is meant, set %s",
                 j->evidence->limits[stream].name, change->field, what, pks_format_count(change->frames).text,
                 change->declaration);
    }
}

static void blame_for_loss(pks_judgement *j, uint32_t stream)
{
    const pks_evidence *e = j->evidence;
    const pks_rx_counts *counts = &e->rx->streams[stream].counts;
    const struct {
        uint64_t frames;
        const char *word;
    } kinds[] = {{judged_loss(e, stream), e->limits[stream].outage_ns ? "lost outside any outage" : "lost"},
                 {counts->corrupted, "corrupted"},
                 {counts->altered, "altered"}};
    uint64_t sent = e->tx->streams[stream].frames, total = 0;
    g_autoptr(GString) what = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); total += kinds[i++].frames)
        if (kinds[i].frames)
            g_string_append_printf(what, "%s%s %s", what->len ? " and " : "",
                                   pks_format_count(kinds[i].frames).text, kinds[i].word);
    if (e->limits[stream].worst_port)
        g_string_append_printf(what, " at port %s", e->limits[stream].worst_port);
    pks_find(j, PKS_FOUND_LOSS, "stream %s: %s of %s frames (%.3g%%); the limit is %s",
             e->limits[stream].name, what->str, pks_format_count(sent).text,
             100 * (double)total / (double)MAX(sent, 1), pks_format_count(allowed_in(e, stream)).text);
    name_changes(j, stream);
}

static void explain_loss(pks_judgement *j)
{
    const pks_rx_results *rx = j->evidence->rx;
    const pks_rx_counts *all = &rx->total.counts;
    if (all->lost && rx->icmp_error)
        pks_find(j, PKS_FOUND_LOSS, "%s ICMP error%s came in their place: %s%s",
                 pks_format_count(rx->icmp_errors).text, rx->icmp_errors == 1 ? "" : "s", rx->icmp_error,
                 rx->icmp_mtu ? "; run pktsmith mtu to find the path's limit" : "");
    else if (all->frames + all->corrupted == 0 && j->evidence->doctor_on && !j->evidence->limits->worst_port)
        pks_find(j, PKS_FOUND_LOSS,
                 "no test frame arrived; check the cabling, the VLAN, the path's MTU (pktsmith mtu finds it) "
                 "and, through a router, "
                 "--gateway and --rx-address");
    /* Each fragmented frame leaves at least one piece with no signature. */
    if (all->corrupted >= MIN_FRAGMENTED && rx->foreign >= all->corrupted)
        pks_find(j, PKS_FOUND_LOSS,
                 "a frame that is cut into IP fragments on the way counts as corrupted; check the path's MTU "
                 "with pktsmith mtu");
    if (rx->port_errors || rx->crc_errors)
        pks_find(j, PKS_FOUND_LOSS,
                 "the receiving port refused %s damaged frames; check the cable and the optics",
                 pks_format_count(MAX(rx->port_errors, rx->crc_errors)).text);
    if (rx->fec_uncorrected)
        pks_find(
            j, PKS_FOUND_LOSS,
            "the receiving port saw %s errors that FEC could not correct; check the cable and the optics",
            pks_format_count(rx->fec_uncorrected).text);
    if (all->lost && j->evidence->blind_spots & PKS_HIDES_OWN_DROPS)
        pks_find(j, PKS_FOUND_LOSS,
                 "the receiving card's driver does not count its own drops; its ring was never seen full, "
                 "but a lower "
                 "rate would rule them out");
}

/* What the receiving port does to frames that makes both loss and damage its own; NULL if nothing. */
static const char *find_distortion(const pks_evidence *e)
{
    if (e->blind_spots & PKS_MERGES_FRAMES)
        return "the receiving port merges TCP frames (GRO or LRO), which could not be switched off; run as "
               "root, or "
               "switch it off with ethtool -K";
    if (e->blind_spots & PKS_LOSES_TAGS)
        return "the receiving port strips or filters VLAN tags, which could not be switched off; run as "
               "root, or "
               "receive on raw:";
    return NULL;
}

/* What else the tester did that could have lost so many frames, and its finding; 0 if nothing. */
static pks_finding excuse_loss(const pks_evidence *e, uint64_t frames, const char **why)
{
    const pks_rx_counts *all = &e->rx->total.counts;
    double sent = (double)e->tx->total.frames,
           elapsed_s = (double)MAX(e->tx->elapsed_ns, 1) / (double)PKS_NS_PER_S;
    double wire_bps = 8 * ((double)e->tx->total.bytes + sent * PKS_WIRE_OVERHEAD_BYTES) / elapsed_s;
    *why = NULL;
    if (e->blind_spots & PKS_PRUNES_OWN_SOURCE && all->frames + all->corrupted == 0)
        *why = "the card discards frames that come back with its own source address; give another eth.src";
    else if (e->rx->ring_fills && (e->blind_spots & PKS_HIDES_OWN_DROPS || !e->rx->tester_drops))
        *why = "the receiver's ring ran full, and its driver does not count what it drops then; lower the "
               "rate, or "
               "receive with more threads";
    else if (e->rx->pauses_sent)
        *why = "the receiving port held the link up itself";
    else if (e->asked_wire_bps == 0 && e->line_bps && wire_bps > (double)e->line_bps * PKS_LINE_RATE_SHARE &&
             (double)frames <= ceil(sent * PKS_CLOCK_SPREAD))
        *why = "flat out, a port outruns a switch whose clock is slower and still within Ethernet's 100 ppm; "
               "give rate=100%";
    if (*why)
        return PKS_FOUND_TESTER_DROPS;
    *why =
        "the sender went over the rate by as many to make up for a stall; give it a CPU of its own (--cpus)";
    return (double)frames <= floor(sent * (double)e->tx->caught_up_ns / (double)MAX(e->tx->elapsed_ns, 1)) &&
                   all->frames
               ? PKS_FOUND_CATCH_UP
               : 0;
}

/* The tester cannot tell whose frames it dropped, so the link is blamed only if no way of sharing the drops
 * among the streams brings them all within their limits. */
static void judge_loss(pks_judgement *j, bool is_unbroken)
{
    const pks_evidence *e = j->evidence;
    const pks_rx_counts *all = &e->rx->total.counts;
    /* Frames that only the device's counters showed as unsent are still among the lost. */
    uint64_t never_left = excess(all->frames + all->corrupted + all->lost, e->tx->total.frames);
    uint64_t total = 0, damaged = 0;
    for (uint32_t i = 0; i < e->tx->stream_count; i++) {
        total += pks_excess_loss(e, i);
        damaged += excess_damage(e, i);
    }
    if (total && find_distortion(e)) {
        pks_find(j, PKS_FOUND_TESTER_DROPS, "%s frames did not come as they were sent, but %s",
                 pks_format_count(total).text, find_distortion(e));
        return;
    }

    const char *why = NULL;
    uint64_t unexplained =
        is_unbroken ? excess(total - damaged, e->rx->tester_drops + e->maybe_in_flight + never_left) : 0;
    pks_finding excuse = unexplained ? excuse_loss(e, unexplained, &why) : 0;
    if (excuse)
        pks_find(j, excuse, "%s frames were lost, but %s", pks_format_count(unexplained).text, why);
    PKS_JUDGE_EACH_STREAM(j)
    {
        if (excess_damage(e, j->subject) || (unexplained && !excuse && pks_excess_loss(e, j->subject)))
            blame_for_loss(j, j->subject);
    }
    if (j->findings & PKS_FOUND_LOSS)
        explain_loss(j);
    if (total && e->rx->tester_drops)
        pks_find(
            j, PKS_FOUND_TESTER_DROPS,
            "the receiver dropped %s frames itself, which are not held against the link; lower the rate, "
            "raise %s, or try another kind of receiving port",
            pks_format_count(e->rx->tester_drops).text, threads_option(e));
}

static void judge_order(pks_judgement *j, uint32_t stream)
{
    const pks_stream_limits *limits = &j->evidence->limits[stream];
    const pks_rx_counts *counts = &j->evidence->rx->streams[stream].counts;
    uint64_t sent = j->evidence->tx->streams[stream].frames;
    uint64_t copies = pks_loss_allowed(limits->duplicated, sent),
             overtaken = pks_loss_allowed(limits->reordered, sent);
    if (counts->misdelivered)
        pks_find(j, PKS_FOUND_DISORDER,
                 "stream %s: %s misdelivered of %s frames; they came to %s, which they were not meant for",
                 limits->name, pks_format_count(counts->misdelivered).text, pks_format_count(sent).text,
                 limits->stray_ports);
    else if (limits->must_not_arrive && j->evidence->rx->tester_drops)
        pks_find(j, PKS_FOUND_TESTER_DROPS,
                 "stream %s: a receiver dropped frames itself, so some of these may have come unseen; lower "
                 "the rate",
                 limits->name);
    if (counts->misdelivered && limits->outage_ns && j->evidence->rx->streams[stream].outage_count)
        pks_find(j, PKS_FOUND_DISORDER,
                 "stream %s: a switch floods frames for a port whose link is down; use two ports to time a "
                 "failover",
                 limits->name);
    if (counts->duplicated > copies)
        pks_find(j, PKS_FOUND_DISORDER,
                 "stream %s: %s duplicated of %s frames; the limit is %s (--max-duplicated); look for a loop "
                 "or a mirror",
                 limits->name, pks_format_count(counts->duplicated).text, pks_format_count(sent).text,
                 pks_format_count(copies).text);
    /* A hypervisor holds frames back while a guest's ring is full, and may let later ones pass them. */
    if (counts->reordered > overtaken && !limits->is_policed && j->evidence->rx->ring_fills)
        pks_find(
            j, PKS_FOUND_TESTER_DROPS,
            "stream %s: %s frames were reordered, but the receiver's ring may have run full; lower the rate",
            limits->name, pks_format_count(counts->reordered).text);
    else if (counts->reordered > overtaken && !limits->is_policed)
        pks_find(j, PKS_FOUND_DISORDER,
                 "stream %s: %s reordered within their flows of %s frames; the limit is %s (--max-reordered)",
                 limits->name, pks_format_count(counts->reordered).text, pks_format_count(sent).text,
                 pks_format_count(overtaken).text);
}

/* A size ramp goes by the clock, so the receiver takes any of its steps for a frame's size. The bytes still
 * tell. */
static void judge_ramp(pks_judgement *j, uint32_t stream)
{
    const pks_evidence *e = j->evidence;
    const pks_rx_stream *rx = &e->rx->streams[stream];
    const pks_tx_counts *tx = &e->tx->streams[stream];
    bool may_have_shrunk = false;
    for (uint32_t i = 0; i < rx->change_count; i++)
        may_have_shrunk |= g_str_equal(rx->changes[i].received, "none");
    if (e->limits[stream].has_ramp && rx->counts.frames == tx->frames && rx->counts.bytes < tx->bytes &&
        !may_have_shrunk && !e->failure)
        pks_find(j, PKS_FOUND_LOSS, "stream %s: frames were cut short on the way, by %s bytes in all",
                 e->limits[stream].name, pks_format_count(tx->bytes - rx->counts.bytes).text);
}

static void judge_availability(pks_judgement *j, uint32_t stream)
{
    const pks_evidence *e = j->evidence;
    const pks_availability *availability = &e->availability[stream];
    uint64_t out_s = pks_availability_unavailable_seconds(availability);
    double share = 1 - (double)out_s / (double)MAX(availability->seconds, 1),
           least = e->limits[stream].availability;
    bool is_own_doing = e->rx->tester_drops * 2 > e->rx->streams[stream].counts.lost;
    if (share < least - 1e-12)
        pks_find(j, is_own_doing ? PKS_FOUND_TESTER_DROPS : PKS_FOUND_LOSS,
                 "stream %s: unavailable for %" G_GUINT64_FORMAT
                 " s, so availability is %.6g%%; the least is %.6g%% (--min-availability)%s",
                 e->limits[stream].name, out_s, 100 * share, 100 * least,
                 is_own_doing ? ", but the receiver dropped frames itself" : "");
}

void pks_judge_delivery(pks_judgement *j, bool is_unbroken)
{
    const pks_evidence *e = j->evidence;
    judge_loss(j, is_unbroken);
    PKS_JUDGE_EACH_STREAM(j)
    {
        judge_order(j, j->subject);
        judge_ramp(j, j->subject);
        if (is_unbroken)
            pks_judge_outages(j, j->subject);
        if (e->availability && is_unbroken)
            judge_availability(j, j->subject);
    }
    if (e->rx->pauses_sent)
        pks_find(
            j, PKS_FOUND_TESTER_DROPS,
            "the receiving port sent %s pause frames, which slowed the link; lower the rate, or raise %s",
            pks_format_count(e->rx->pauses_sent).text, threads_option(e));
}

/* P(X <= bad) for X of Binomial(sent, share), where share is over bad / sent, so that the terms shrink. */
static double chance_of_at_most(double bad, double sent, double share)
{
    double term = exp(lgamma(sent + 1) - lgamma(bad + 1) - lgamma(sent - bad + 1) + bad * log(share) +
                      (sent - bad) * log1p(-share));
    double sum = term;
    for (uint64_t k = (uint64_t)bad; k > 0 && term > sum * 1e-12; k--) {
        term *= (double)k * (1 - share) / ((sent - (double)k + 1) * share);
        sum += term;
    }
    return sum;
}

double pks_loss_bound(uint64_t bad, uint64_t sent)
{
    if (bad >= sent)
        return 1;
    if (bad == 0)
        return -expm1(log(0.05) / (double)sent);
    double low = (double)bad / (double)sent, high = 1;
    while (high > low * (1 + 1e-9)) {
        double middle = sqrt(low * high);
        *(chance_of_at_most((double)bad, (double)sent, middle) > 0.05 ? &low : &high) = middle;
    }
    return high;
}
