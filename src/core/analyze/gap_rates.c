#include "analyze/gap_rates.h"

#include <glib.h>

#include "base/clock.h"

void pks_window_init(pks_window *window, uint64_t length_ns)
{
    window->length_ns = length_ns;
    window->step_ns = pks_divisor_make(length_ns / PKS_WINDOW_STEPS);
}

static void slide(pks_window *window, uint64_t time_ns)
{
    uint64_t start_ns = time_ns - pks_remainder(time_ns, window->step_ns);
    for (; window->oldest != window->next; window->oldest++) {
        if (window->steps[window->oldest % PKS_WINDOW_RING].start_ns + window->length_ns > start_ns)
            break;
        window->bytes -= window->steps[window->oldest % PKS_WINDOW_RING].bytes;
    }
    window->steps[window->next % PKS_WINDOW_RING].start_ns = start_ns;
    window->steps[window->next++ % PKS_WINDOW_RING].bytes = 0;
    window->step_end_ns = start_ns + window->step_ns.value;

    if (time_ns >= window->busy_until_ns) {
        window->busy_count++;
        window->busy_until_ns = time_ns - time_ns % window->length_ns + window->length_ns;
    }
}

void pks_window_add(pks_window *window, uint64_t time_ns, uint32_t wire_bytes)
{
    if (time_ns >= window->step_end_ns)
        slide(window, time_ns);
    window->steps[(window->next - 1) % PKS_WINDOW_RING].bytes += wire_bytes;
    window->bytes += wire_bytes;
    if (window->bytes > window->peak_bytes) {
        window->peak_bytes = window->bytes;
        window->peak_end_ns = time_ns;
    }
}

double pks_window_bps(const pks_window *window, double wire_bytes)
{
    return wire_bytes * 8 * PKS_NS_PER_S / (double)window->length_ns;
}

static void merge_slot(pks_rate_history_slot *into, const pks_rate_history_slot *from)
{
    into->bytes += from->bytes;
    into->peak_window_bytes = MAX(into->peak_window_bytes, from->peak_window_bytes);
    into->peak_queue_bytes = MAX(into->peak_queue_bytes, from->peak_queue_bytes);
}

static void double_slots(pks_rate_history *history)
{
    for (size_t i = 1; i < PKS_RATE_HISTORY_SLOTS; i++) {
        merge_slot(&history->slots[i / 2], &history->slots[i]);
        history->slots[i] = (pks_rate_history_slot){0};
    }
    history->slot_shift++;
}

void pks_rate_history_add(pks_rate_history *history, uint64_t time_ns, const pks_rate_history_slot *frame)
{
    while (time_ns >> history->slot_shift >= PKS_RATE_HISTORY_SLOTS)
        double_slots(history);
    merge_slot(&history->slots[time_ns >> history->slot_shift], frame);
}

void pks_hop_queue_add(pks_hop_queue *queue, uint64_t time_ns, uint64_t gap_ns, uint32_t wire_bytes)
{
    double left = queue->bytes - (double)gap_ns * queue->bytes_per_ns;
    queue->bytes = MAX(left, 0) + wire_bytes;
    if (queue->bytes > queue->peak_bytes) {
        queue->peak_bytes = queue->bytes;
        queue->peak_ns = time_ns;
    }
}
