#include "session/progress.h"

#include "base/clock.h"

pks_traffic_counts pks_traffic_counts_since(const pks_traffic_counts *before, const pks_traffic_counts *now)
{
    return (pks_traffic_counts){now->sent_frames - before->sent_frames,
                                now->sent_bytes - before->sent_bytes,
                                now->failed - before->failed,
                                now->skipped - before->skipped,
                                now->received_frames - before->received_frames,
                                now->received_bytes - before->received_bytes,
                                now->lost - before->lost};
}

void pks_progress_begin(pks_progress *progress, const pks_run *heaviest, uint64_t expected_ns)
{
    progress->began_ns = pks_monotonic_ns();
    progress->expected_ns = expected_ns;
    progress->observer->on_begin(progress->observer->context, heaviest, expected_ns);
}

void pks_progress_begin_part(pks_progress *progress, uint64_t expected_ns)
{
    progress->earlier_parts_ns += progress->part_ns;
    progress->part_began_ns = pks_monotonic_ns();
    progress->part_ns = expected_ns;
}

double pks_progress_fraction(const pks_progress *progress)
{
    if (!progress->expected_ns)
        return -1;
    uint64_t now_ns = pks_monotonic_ns();
    uint64_t done_ns = progress->part_began_ns ? progress->earlier_parts_ns +
                                                     MIN(now_ns - progress->part_began_ns, progress->part_ns)
                                               : now_ns - progress->began_ns;
    return MIN((double)done_ns / (double)progress->expected_ns, 1);
}

void pks_progress_tell(const pks_progress *progress, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    progress->observer->on_news(progress->observer->context, line);
}

static uint64_t end_before(const pks_history *history, uint32_t count)
{
    return count ? history->points[count - 1].end_ns : 0;
}

static void append(pks_history *history, uint64_t time_ns, const pks_traffic_counts *total)
{
    history->points[history->count++] = (pks_history_point){time_ns, *total};
}

void pks_history_add(pks_history *history, uint64_t time_ns, const pks_traffic_counts *total)
{
    if (time_ns <= end_before(history, history->count) + history->spacing_ns)
        return;
    append(history, time_ns, total);
    if (history->count < PKS_MAX_HISTORY_POINTS)
        return;
    history->count /= 2;
    for (uint32_t i = 0; i < history->count; i++)
        history->points[i] = history->points[2 * i + 1];
    /* A little less than the mean, so that a point that comes slightly early is not passed over. */
    history->spacing_ns = time_ns / history->count / 10 * 9;
}

void pks_history_close(pks_history *history, uint64_t time_ns, const pks_traffic_counts *total)
{
    while (history->count) {
        uint64_t last_ns = end_before(history, history->count);
        if (time_ns > last_ns + (last_ns - end_before(history, history->count - 1)) / 2)
            break;
        history->count--;
    }
    append(history, time_ns, total);
}
