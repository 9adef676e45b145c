#include "analyze/tcp_sequence.h"

enum {
    KEPT_HOLES = 256,
    DROPPED_HOLES = 32, /* at a time, as the rest are moved */
};

/* It stands for all the numbers after the end of the one before. */
typedef struct {
    uint64_t end : 63, is_ambiguous : 1;
    uint64_t time_ns;
} waiting_segment;

typedef struct {
    uint64_t start, end, opened_ns;
} hole;

/* The nearest number with these low bits (RFC 1982). */
static uint64_t widen(const pks_tcp_sequence *sequence, uint32_t number)
{
    uint64_t latest = MAX(sequence->sent, sequence->acked);
    return latest ? latest + (uint64_t)(int64_t)(int32_t)(number - (uint32_t)latest)
                  : (UINT64_C(1) << 32) + number;
}

guint pks_tcp_sequence_waiting(const pks_tcp_sequence *sequence)
{
    return sequence->waiting ? sequence->waiting->len - sequence->first_waiting : 0;
}

static waiting_segment *waiting_at(const pks_tcp_sequence *sequence, guint place)
{
    return &g_array_index(sequence->waiting, waiting_segment, sequence->first_waiting + place);
}

static void await_ack(pks_tcp_sequence *sequence, uint64_t end, uint64_t time_ns)
{
    if (!sequence->waiting)
        sequence->waiting = g_array_new(false, false, sizeof(waiting_segment));
    g_array_append_vals(sequence->waiting, &(waiting_segment){.end = end & INT64_MAX, .time_ns = time_ns}, 1);
}

static void mark_ambiguous(pks_tcp_sequence *sequence, uint64_t start, uint64_t end)
{
    guint count = pks_tcp_sequence_waiting(sequence), low = 0;
    for (guint high = count; low < high;) {
        guint middle = (low + high) / 2;
        if (waiting_at(sequence, middle)->end <= start)
            low = middle + 1;
        else
            high = middle;
    }
    for (bool is_covered = false; low < count && !is_covered; low++) {
        waiting_at(sequence, low)->is_ambiguous = true;
        is_covered = waiting_at(sequence, low)->end >= end;
    }
}

static void add_hole(pks_tcp_sequence *sequence, hole added)
{
    if (added.start >= added.end)
        return;
    if (!sequence->holes)
        sequence->holes = g_array_new(false, false, sizeof(hole));
    if (sequence->holes->len == KEPT_HOLES + DROPPED_HOLES)
        g_array_remove_range(sequence->holes, 0, DROPPED_HOLES);
    g_array_append_val(sequence->holes, added);
}

/* Whether the numbers fit a hole that is too young for its sender to have heard of it. */
static bool fill_hole(pks_tcp_sequence *sequence, uint64_t start, uint64_t end,
                      const pks_tcp_transmission *segment)
{
    for (guint i = sequence->holes ? sequence->holes->len : 0; i-- > 0;) {
        hole found = g_array_index(sequence->holes, hole, i);
        if (start < found.start || end > found.end)
            continue;
        g_array_remove_index(sequence->holes, i);
        add_hole(sequence, (hole){found.start, start, found.opened_ns});
        add_hole(sequence, (hole){end, found.end, found.opened_ns});
        return segment->time_ns < found.opened_ns + segment->reorder_ns;
    }
    return false;
}

pks_tcp_novelty pks_tcp_sequence_send(pks_tcp_sequence *sequence, const pks_tcp_transmission *segment)
{
    uint64_t start = widen(sequence, segment->number), end = start + segment->length, sent = sequence->sent;
    sequence->sent = MAX(sent, end);
    if (end > MAX(sent, sequence->acked) && segment->is_timed)
        await_ack(sequence, end, segment->time_ns);
    if (start >= sent) {
        if (sent)
            add_hole(sequence, (hole){sent, start, segment->time_ns});
        return PKS_TCP_NEW;
    }
    if (end > sequence->acked)
        mark_ambiguous(sequence, start, end);
    return fill_hole(sequence, start, end, segment) ? PKS_TCP_OUT_OF_ORDER : PKS_TCP_RETRANSMITTED;
}

/* Copying what is left, once that is the lesser part, also gives back the room of a window that has shrunk.
 */
static void drop_waiting(pks_tcp_sequence *sequence, guint count)
{
    enum {
        FEW = 32
    };
    sequence->first_waiting += count;
    guint left = pks_tcp_sequence_waiting(sequence);
    if (sequence->first_waiting < MAX(left, FEW))
        return;
    g_autoptr(GArray) old = sequence->waiting;
    sequence->waiting = g_array_sized_new(false, false, sizeof(waiting_segment), left + FEW);
    g_array_append_vals(sequence->waiting, &g_array_index(old, waiting_segment, sequence->first_waiting),
                        left);
    sequence->first_waiting = 0;
}

bool pks_tcp_sequence_ack(pks_tcp_sequence *sequence, uint32_t number, uint64_t *sent_ns)
{
    uint64_t acked = widen(sequence, number);
    if (acked <= sequence->acked)
        return false;
    sequence->acked = acked;

    bool is_ambiguous = false, ends_here = false;
    guint count = 0;
    for (; count < pks_tcp_sequence_waiting(sequence) && waiting_at(sequence, count)->end <= acked; count++) {
        const waiting_segment *segment = waiting_at(sequence, count);
        is_ambiguous |= segment->is_ambiguous;
        ends_here = segment->end == acked;
        *sent_ns = segment->time_ns;
    }
    drop_waiting(sequence, count);
    return ends_here && !is_ambiguous;
}

uint64_t pks_tcp_sequence_unacked(const pks_tcp_sequence *sequence)
{
    return sequence->acked && sequence->sent > sequence->acked ? sequence->sent - sequence->acked : 0;
}

void pks_tcp_sequence_clear(pks_tcp_sequence *sequence)
{
    g_clear_pointer(&sequence->waiting, g_array_unref);
    g_clear_pointer(&sequence->holes, g_array_unref);
}
