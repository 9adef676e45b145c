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
    if (parts & PKS_PART_RECOVERY && size->has_throughput && size->limit != PKS_LIMIT_LINK)
        pks_warn(notes,
                 "recovery is left out where the link was not the limit, since it cannot be overloaded");
    if (size->burst.searches && size->burst.limit == PKS_LIMIT_NONE)
        pks_warn(notes, "%u bytes: the longest burst was carried whole; raise --burst-limit",
                 size->frame_size);
    if (size->burst.limit == PKS_LIMIT_TESTER)
        pks_warn(notes,
                 "%u bytes: the tester could not send or receive bursts back to back, so their "
                 "length holds only for the rate given with it",
                 size->frame_size);
}

static void doubt_recovery(const pks_size_result *size, GPtrArray *reasons)
{
    if (size->recovery.sent && (size->recovery.is_short || size->recovery.tester_drops))
        pks_warn(reasons, "%u bytes: the tester did not keep up with the overload, so recovery was not timed",
                 size->frame_size);
    if (size->reset.sent && !size->reset.recovery_ns)
        pks_warn(reasons, "%u bytes: no reset was seen; reset the device while the reset trial sends",
                 size->frame_size);
    else if (size->reset.sent && !size->reset.has_recovered)
        pks_warn(reasons,
                 "%u bytes: the device had not come back when the reset trial ended; raise --reset-trial",
                 size->frame_size);
}

pks_verdict pks_size_judge(const pks_size_result *size, unsigned parts, const char *port, GPtrArray *reasons,
                           GPtrArray *notes)
{
    note_bursts(size, parts, notes);
    if (size->stray_ports && size->always_strays) {
        pks_warn(reasons,
                 "%u bytes: frames were misdelivered at every rate; they came to %s, which they were not "
                 "meant for",
                 size->frame_size, size->stray_ports);
        return PKS_FAIL;
    }
    if (size->stray_ports)
        pks_warn(notes, "%u bytes: frames were misdelivered to %s in some trials, which count as failed",
                 size->frame_size, size->stray_ports);
    if (lost_at_every_rate(size)) {
        pks_warn(reasons,
                 "%u bytes: frames were lost at every rate, or changed, copied or reordered; run 'pktsmith "
                 "test' to see how",
                 size->frame_size);
        return PKS_FAIL;
    }
    if (size->recovery.sent && !size->recovery.has_recovered && size->recovery.limit == PKS_LIMIT_LINK) {
        pks_warn(reasons,
                 "%u bytes: after an overload, frames were still lost at half the rate when the trial ended",
                 size->frame_size);
        return PKS_FAIL;
    }
    guint earlier_reasons = reasons->len;
    doubt_recovery(size, reasons);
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
