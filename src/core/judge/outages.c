/* A failover's outages, against --max-outage. */
#include "base/clock.h"
#include "judge/judgement.h"

/* More outages than these, and one for each such time, are no failovers. */
#define FREE_OUTAGES 8
#define OUTAGE_SPACING_NS (2 * PKS_NS_PER_S)

/* An outage of some flows then takes single frames, and looks like any loss. */
static bool has_sparse_flows(const pks_stream_limits *limits)
{
    return limits->outage_ns && limits->flow_gap_ns > limits->outage_ns / 2;
}

/* So few that one outage within the limit could have taken them. */
bool pks_may_be_untimed_outage(const pks_evidence *e, uint32_t stream)
{
    const pks_stream_limits *limits = &e->limits[stream];
    uint64_t lost = e->rx->streams[stream].counts.lost;
    return has_sparse_flows(limits) && lost > pks_lost_in_outages(e, stream) &&
           (double)lost * (double)e->tx->elapsed_ns <=
               (double)e->tx->streams[stream].frames * (double)limits->outage_ns;
}

uint64_t pks_lost_in_outages(const pks_evidence *e, uint32_t stream)
{
    const pks_rx_stream *rx = &e->rx->streams[stream];
    uint64_t lost = 0;
    for (uint32_t i = 0; i < rx->outage_count && e->limits[stream].outage_ns; i++)
        lost += rx->outages[i].lost;
    return MIN(lost, rx->counts.lost);
}

static bool loss_goes_on(const pks_evidence *e, uint32_t stream)
{
    const pks_rx_stream *rx = &e->rx->streams[stream];
    return rx->outage_count > FREE_OUTAGES + e->tx->elapsed_ns / OUTAGE_SPACING_NS &&
           rx->counts.lost >
               pks_loss_allowed(e->limits[stream].loss, e->tx->streams[stream].frames) + e->rx->tester_drops;
}

bool pks_outage_is_allowed(const pks_evidence *e, uint32_t stream, const pks_outage *outage)
{
    return e->limits[stream].outage_ns && outage->duration_ns <= e->limits[stream].outage_ns &&
           !outage->is_open && !loss_goes_on(e, stream);
}

/* An outage is timed by the frames that it took, so a stall within it hides some, and catching up adds some.
 */
static void judge_outage(pks_judgement *j, uint32_t stream, const pks_outage *outage)
{
    const pks_evidence *e = j->evidence;
    const pks_stream_limits *limits = &e->limits[stream];
    uint64_t excess_ns = outage->duration_ns - MIN(limits->outage_ns, outage->duration_ns);
    double own_ns = (double)outage->duration_ns * (double)e->rx->tester_drops / (double)MAX(outage->lost, 1);
    double doubt_ns =
        (double)(outage->resolution_ns + MIN(e->tx->caught_up_ns, outage->duration_ns / 10)) + own_ns;
    g_autofree char *what = g_strdup_printf("stream %s: an outage of %s%s at %s", limits->name,
                                            outage->is_open ? "at least " : "",
                                            pks_format_duration((double)outage->duration_ns).text,
                                            pks_format_duration((double)outage->start_ns).text);
    pks_text limit = pks_format_duration((double)limits->outage_ns);
    if ((double)excess_ns > doubt_ns)
        pks_find(j, PKS_FOUND_LOSS, "%s took %s frames; the limit is %s (--max-outage)", what,
                 pks_format_count(outage->lost).text, limit.text);
    else if (outage->is_open)
        pks_find(j, PKS_FOUND_CUT_SHORT, "%s had not ended when the run did; give it a longer --duration",
                 what);
    else if (excess_ns && e->rx->tester_drops)
        pks_find(j, PKS_FOUND_TESTER_DROPS,
                 "%s is over %s, but the receiver dropped frames itself; lower the rate", what, limit.text);
    else if (excess_ns)
        pks_find(j, PKS_FOUND_DOUBTFUL_DELAY,
                 "%s is over %s by less than it can be timed to; raise the rate, or rotate fewer flows", what,
                 limit.text);
    else if (outage->duration_ns + e->tx->longest_stall_ns > limits->outage_ns)
        pks_find(
            j, PKS_FOUND_DOUBTFUL_DELAY,
            "%s may have been over %s, since the sender stalled for %s; give it a CPU of its own (--cpus)",
            what, limit.text, pks_format_duration((double)e->tx->longest_stall_ns).text);
}

void pks_judge_outages(pks_judgement *j, uint32_t stream)
{
    const pks_rx_stream *rx = &j->evidence->rx->streams[stream];
    const pks_stream_limits *limits = &j->evidence->limits[stream];
    if (pks_may_be_untimed_outage(j->evidence, stream) &&
        rx->counts.lost > pks_loss_allowed(limits->loss, j->evidence->tx->streams[stream].frames)) {
        pks_find(j, PKS_FOUND_DOUBTFUL_DELAY,
                 "stream %s: %s frames were lost, but a flow has one only each %s or more, too seldom to "
                 "time an outage of some flows; raise the rate, or rotate fewer flows",
                 limits->name, pks_format_count(rx->counts.lost).text,
                 pks_format_duration((double)limits->flow_gap_ns).text);
        return;
    }
    if (limits->outage_ns && loss_goes_on(j->evidence, stream)) {
        pks_find(j, PKS_FOUND_LOSS,
                 "stream %s: %s outages in %s took %s frames, which is loss that goes on and no failover",
                 limits->name, pks_format_count(rx->outage_count).text,
                 pks_format_duration((double)j->evidence->tx->elapsed_ns).text,
                 pks_format_count(rx->counts.lost).text);
        return;
    }
    uint64_t longest_ns = 0;
    for (uint32_t i = 0; i < rx->outage_count && limits->outage_ns; i++) {
        judge_outage(j, stream, &rx->outages[i]);
        longest_ns = MAX(longest_ns, rx->outages[i].duration_ns + rx->outages[i].resolution_ns);
    }
    /* One amid much scattered loss is not in the list. */
    if (limits->outage_ns && rx->longest_outage_ns > MAX(limits->outage_ns, longest_ns) &&
        rx->counts.lost > 1)
        pks_find(j, j->evidence->rx->tester_drops ? PKS_FOUND_TESTER_DROPS : PKS_FOUND_LOSS,
                 "stream %s: a flow got nothing for %s; the limit is %s (--max-outage)", limits->name,
                 pks_format_duration((double)rx->longest_outage_ns).text,
                 pks_format_duration((double)limits->outage_ns).text);
}
