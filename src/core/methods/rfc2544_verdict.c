/* The RFC sets no limits, so a size passes if the link carried something and its figures are the link's. */
#include "methods/rfc2544.h"

static guint count_points(const GArray *curve, pks_limit limit)
{
    guint count = 0;
    for (guint i = 0; i < curve->len; i++)
        count += g_array_index(curve, pks_measurement, i).limit == limit;
    return count;
}

static bool lost_at_every_rate(const pks_size_result *size)
{
    if (size->has_throughput)
        return size->limit == PKS_LIMIT_LINK && size->pps <= 0;
    return size->has_whole_curve && count_points(size->loss_curve, PKS_LIMIT_LINK) == size->loss_curve->len;
}

static void note_bursts(const pks_size_result *size, unsigned parts, GPtrArray *notes)
{
    if (parts & PKS_PART_BACK_TO_BACK && size->has_throughput && size->limit != PKS_LIMIT_LINK)
        pks_warn(notes, "back-to-back is left out where the link was not the limit, since no buffer "
                        "would fill (RFC 9004)");
    if (size->burst.searches && size->burst.limit == PKS_LIMIT_NONE)
        pks_warn(notes, "%u bytes: the longest burst was carried whole; raise --burst-limit",
                 size->frame_size);
    if (size->burst.limit == PKS_LIMIT_TESTER)
        pks_warn(notes,
                 "%u bytes: the tester could not send or receive bursts back to back, so their "
                 "length holds only for the rate given with it",
                 size->frame_size);
}

pks_verdict pks_size_judge(const pks_size_result *size, unsigned parts, const char *port, GPtrArray *reasons,
                           GPtrArray *notes)
{
    note_bursts(size, parts, notes);
    if (lost_at_every_rate(size)) {
        pks_warn(reasons,
                 "%u bytes: frames were lost at every rate, or changed, copied or reordered; run 'pktsmith "
                 "test' to see how",
                 size->frame_size);
        return PKS_FAIL;
    }
    guint earlier_reasons = reasons->len;
    if (size->has_throughput && size->limit == PKS_LIMIT_TESTER)
        pks_warn(reasons,
                 "%u bytes: the tester reached its own limit, so the link carries at least %s; run 'pktsmith "
                 "doctor -i %s'",
                 size->frame_size, pks_format_bps(size->pps * pks_wire_bits(size->frame_size)).text, port);
    else if (size->latency.spoilt_trials)
        pks_warn(reasons,
                 "%u bytes: the tester did not keep up in %u of %u latency trials, so latency is not that of "
                 "the throughput rate; run 'pktsmith doctor -i %s'",
                 size->frame_size, size->latency.spoilt_trials, size->latency.trials, port);
    /* Where the throughput is known, a curve that starts lower than the line rate still shows the link. */
    if (size->loss_curve->len &&
        g_array_index(size->loss_curve, pks_measurement, 0).limit == PKS_LIMIT_TESTER)
        pks_warn(size->has_throughput ? notes : reasons,
                 "%u bytes: the tester reached its own limit below the top of the loss curve",
                 size->frame_size);
    return reasons->len > earlier_reasons ? PKS_INCONCLUSIVE : PKS_PASS;
}
