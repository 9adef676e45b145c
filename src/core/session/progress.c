#include "session/progress.h"

#include "base/clock.h"

static void add_delays(pks_delay_counts *sum, const pks_delay_counts *part, int64_t sign)
{
    sum->samples += sign * part->samples;
    sum->sum_ns += (double)sign * part->sum_ns;
    sum->max_ns = sign > 0 ? MAX(sum->max_ns, part->max_ns) : sum->max_ns;
}

static void add_counts(pks_traffic_counts *sum, const pks_traffic_counts *part, int64_t sign)
{
    sum->sent_frames += sign * part->sent_frames;
    sum->sent_bytes += sign * part->sent_bytes;
    sum->failed += sign * part->failed;
    sum->skipped += sign * part->skipped;
    sum->received_frames += sign * part->received_frames;
    sum->received_bytes += sign * part->received_bytes;
    sum->lost += sign * part->lost;
    sum->corrupted += sign * part->corrupted;
    sum->altered += sign * part->altered;
    sum->duplicated += sign * part->duplicated;
    sum->reordered += sign * part->reordered;
    sum->misdelivered += sign * part->misdelivered;
    add_delays(&sum->latency, &part->latency, sign);
    add_delays(&sum->jitter, &part->jitter, sign);
}

void pks_traffic_counts_add(pks_traffic_counts *sum, const pks_traffic_counts *part)
{
    add_counts(sum, part, 1);
}

pks_traffic_counts pks_traffic_counts_since(const pks_traffic_counts *before, const pks_traffic_counts *now)
{
    pks_traffic_counts change = *now;
    add_counts(&change, before, -1);
    return change;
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

bool pks_progress_tick(const pks_progress *progress, uint64_t wait_ns)
{
    return progress->observer->on_tick && progress->observer->on_tick(progress->observer->context, wait_ns);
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

static void append(pks_history *history, uint64_t time_ns)
{
    history->points[history->count++] = (pks_history_point){time_ns, history->pending};
    history->pending = (pks_traffic_counts){0};
}

void pks_history_add(pks_history *history, uint64_t time_ns, const pks_traffic_counts *change)
{
    pks_traffic_counts_add(&history->pending, change);
    if (time_ns <= end_before(history, history->count) + history->spacing_ns)
        return;
    append(history, time_ns);
    if (history->count < PKS_MAX_HISTORY_POINTS)
        return;
    history->count /= 2;
    for (uint32_t i = 0; i < history->count; i++) {
        pks_traffic_counts_add(&history->points[2 * i + 1].change, &history->points[2 * i].change);
        history->points[i] = history->points[2 * i + 1];
    }
    /* A little less than the mean, so that a point that comes slightly early is not passed over. */
    history->spacing_ns = time_ns / history->count / 10 * 9;
}

void pks_history_close(pks_history *history, uint64_t time_ns)
{
    while (history->count) {
        uint64_t last_ns = end_before(history, history->count);
        if (time_ns > last_ns + (last_ns - end_before(history, history->count - 1)) / 2)
            break;
        pks_traffic_counts_add(&history->pending, &history->points[--history->count].change);
    }
    append(history, time_ns);
}
