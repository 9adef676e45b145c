#include "session/progress.h"

#include "base/clock.h"

void pks_traffic_tally_add(pks_traffic_tally *sum, const pks_traffic_tally *part)
{
    sum->sent_frames += part->sent_frames;
    sum->sent_bytes += part->sent_bytes;
    sum->received_frames += part->received_frames;
    sum->received_bytes += part->received_bytes;
    sum->lost += part->lost;
}

pks_traffic_tally pks_traffic_tally_since(const pks_traffic_tally *before, const pks_traffic_tally *now)
{
    return (pks_traffic_tally){now->sent_frames - before->sent_frames, now->sent_bytes - before->sent_bytes,
                               now->received_frames - before->received_frames,
                               now->received_bytes - before->received_bytes, now->lost - before->lost};
}

void pks_progress_begin(pks_progress *progress, uint64_t expected_ns)
{
    progress->began_ns = pks_monotonic_ns();
    progress->expected_ns = expected_ns;
    if (progress->observer->on_begin)
        progress->observer->on_begin(progress->observer->context, expected_ns);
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
    if (progress->observer->on_news)
        progress->observer->on_news(progress->observer->context, line);
}

static uint64_t end_before(const pks_history *history, uint32_t count)
{
    return count ? history->points[count - 1].end_ns : 0;
}

static void append(pks_history *history, uint64_t time_ns, const pks_traffic_tally *total)
{
    history->points[history->count++] = (pks_history_point){time_ns, *total};
}

void pks_history_add(pks_history *history, uint64_t time_ns, const pks_traffic_tally *total)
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

void pks_history_close(pks_history *history, uint64_t time_ns, const pks_traffic_tally *total)
{
    while (history->count) {
        uint64_t last_ns = end_before(history, history->count);
        if (time_ns > last_ns + (last_ns - end_before(history, history->count - 1)) / 2)
            break;
        history->count--;
    }
    append(history, time_ns, total);
}
