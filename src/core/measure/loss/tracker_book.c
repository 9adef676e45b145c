#include "measure/loss/tracker_state.h"

enum {
    CACHED_STREAMS = 256,
    MAX_WRAPS = 64,              /* keeps a delay within the histogram */
    CLOCK_SLACK_NS = 1000000000, /* between clocks that are said to agree */
};

/* How far behind the latest a sequence may be before it is read as having wrapped forwards. */
#define MAX_LATENESS (UINT64_C(1) << 40)

static uint64_t whole_sequence(uint64_t next, uint64_t low_bits)
{
    uint64_t earliest = next - MIN(next, MAX_LATENESS);
    return earliest + ((low_bits - earliest) & PKS_SEQUENCE_MASK);
}

static void unwrap_delay(const pks_tracker *tracker, pks_test_frame *test_frame)
{
    int64_t least_ticks =
        (int64_t)(test_frame->time_ns - tracker->overdue_ns - CLOCK_SLACK_NS) / PKS_SIGNATURE_TICK_NS;
    for (int wraps = 0; least_ticks > 0 && test_frame->delay_ticks < least_ticks && wraps < MAX_WRAPS;
         wraps++)
        test_frame->delay_ticks += PKS_SIGNATURE_WRAP_TICKS;
}

/* Gives the bits that were set already. */
static inline uint64_t set_bits(const pks_tracker *tracker, const lane *own, uint64_t word, uint64_t mask)
{
    _Atomic uint64_t *bits = &own->window[word & (own->window_words - 1)];
    if (tracker->queue_count > 1)
        return atomic_fetch_or_explicit(bits, mask, memory_order_relaxed) & mask;
    uint64_t before = atomic_load_explicit(bits, memory_order_relaxed);
    atomic_store_explicit(bits, before | mask, memory_order_relaxed);
    return before & mask;
}

/* The first frame of a lane in this queue, or one that lies outside the window, with all locks. True if its
 * bit is in the window then. One whose bit is gone is taken for a lost frame while its lane and its flow have
 * lost any. */
static bool prepare_lane(pks_tracker *tracker, queue_book *queue, uint32_t workers,
                         pks_test_frame *test_frame)
{
    lane_id id = {test_frame->stream, test_frame->worker};
    tracker->workers = workers;
    stream_book *book = pks_tracker_book_of(tracker, id.stream);
    lane *own = &book->lanes[id.worker];
    if (!queue->streams[id.stream])
        queue->streams[id.stream] = g_new0(progress, workers);
    progress *mine = &queue->streams[id.stream][id.worker];
    uint64_t sequence = test_frame->sequence =
        whole_sequence(pks_tracker_progress_of(tracker, id).next, test_frame->sequence & PKS_SEQUENCE_MASK);
    test_frame->copy = sequence >= own->closed_at ? PKS_COPY_AFTER_CLOSE : PKS_COPY_AGAIN;
    if (sequence >= own->closed_at)
        return false;
    if (sequence / WORD_BITS >= own->first_word + own->window_words)
        pks_tracker_make_room(tracker, id, sequence / WORD_BITS);
    if (sequence / WORD_BITS >= own->first_word)
        return true;
    if (own->booked_lost && pks_losses_take_back(book->losses, id.worker, sequence)) {
        own->booked_lost--;
        mine->seen++;
        test_frame->copy = PKS_COPY_FIRST;
    }
    return false;
}

static inline bool is_in_window(const lane *own, uint64_t sequence)
{
    return sequence / WORD_BITS - own->first_word < own->window_words && sequence < own->closed_at;
}

static void trade_for_all_locks(pks_tracker *tracker, queue_book *queue)
{
    if (tracker->queue_count > 1) {
        g_mutex_unlock(&queue->lock);
        pks_tracker_lock_all(tracker);
    }
}

/* Any frame, on its own. */
static G_GNUC_NO_INLINE void book_one(pks_tracker *tracker, queue_book *queue, uint32_t workers,
                                      pks_test_frame *test_frame)
{
    progress *mine = queue->streams[test_frame->stream];
    bool has_bit = false;
    if (mine) {
        test_frame->sequence = whole_sequence(mine[test_frame->worker].next, test_frame->sequence);
        has_bit = is_in_window(&tracker->streams[test_frame->stream]->lanes[test_frame->worker],
                               test_frame->sequence);
    }
    if (!has_bit) {
        trade_for_all_locks(tracker, queue);
        has_bit = prepare_lane(tracker, queue, workers, test_frame);
        pks_tracker_unlock_all(tracker, queue);
    }
    const lane *own = &tracker->streams[test_frame->stream]->lanes[test_frame->worker];
    mine = &queue->streams[test_frame->stream][test_frame->worker];
    uint64_t sequence = test_frame->sequence;
    test_frame->overtaken_by = (uint32_t)MIN(mine->next - MIN(sequence, mine->next), UINT32_MAX);
    if (sequence < own->overdue_frames)
        unwrap_delay(tracker, test_frame);
    if (!has_bit)
        return;
    if (mine->next == 0) {
        mine->first_sequence = sequence;
        mine->first_ns = test_frame->time_ns;
    }
    if (sequence >= mine->next) {
        mine->next = sequence + 1;
        mine->latest_ns = test_frame->time_ns;
    }
    bool is_first = !set_bits(tracker, own, sequence / WORD_BITS, UINT64_C(1) << sequence % WORD_BITS);
    test_frame->copy = is_first ? PKS_COPY_FIRST : PKS_COPY_AGAIN;
    mine->seen += is_first;
}

/* The usual case: rising sequences of one lane whose bits are in one word. Gives the frame after them, which
 * is `first` if that is not such a one. */
static inline pks_test_frame *book_run(pks_tracker *tracker, queue_book *queue, pks_test_frame *first,
                                       const pks_test_frame *end)
{
    progress *mine = queue->streams[first->stream];
    if (G_UNLIKELY(!mine))
        return first;
    mine += first->worker;
    const lane *own = &tracker->streams[first->stream]->lanes[first->worker];
    uint64_t next = mine->next, word = first->sequence / WORD_BITS, mask = 0,
             last = first->sequence | (WORD_BITS - 1);
    if (G_UNLIKELY(!next || !is_in_window(own, last) || first->sequence < own->overdue_frames))
        return first;
    pks_test_frame *at = first;
    for (; at < end && at->lane == first->lane && at->sequence >= next && at->sequence <= last; at++) {
        mask |= UINT64_C(1) << at->sequence % WORD_BITS;
        next = at->sequence + 1;
    }
    if (G_UNLIKELY(at == first))
        return first;
    uint64_t again = set_bits(tracker, own, word, mask);
    mine->seen += (uint64_t)(at - first);
    for (pks_test_frame *each = first; G_UNLIKELY(again) && each < at; each++) {
        each->copy = again >> each->sequence % WORD_BITS & 1 ? PKS_COPY_AGAIN : PKS_COPY_FIRST;
        mine->seen -= each->copy == PKS_COPY_AGAIN;
    }
    mine->next = next;
    mine->latest_ns = at[-1].time_ns;
    return at;
}

void pks_tracker_book(pks_tracker *tracker, uint32_t queue_index, uint32_t workers,
                      pks_test_frame *test_frames, size_t count)
{
    queue_book *queue = &tracker->queues[queue_index];
    g_mutex_lock(&queue->lock);
    for (size_t i = 0; tracker->stream_count > CACHED_STREAMS && i < count; i++) {
        __builtin_prefetch(tracker->streams[test_frames[i].stream]);
        __builtin_prefetch(queue->streams[test_frames[i].stream]);
    }
    for (pks_test_frame *at = test_frames, *end = test_frames + count; at < end;) {
        pks_test_frame *next = book_run(tracker, queue, at, end);
        if (G_UNLIKELY(next == at))
            book_one(tracker, queue, workers, next++);
        at = next;
    }
    g_mutex_unlock(&queue->lock);
}

bool pks_tracker_awaits(const pks_tracker *tracker, uint32_t queue, pks_train *train)
{
    const progress *mine = tracker->queues[queue].streams[train->stream];
    uint64_t next = mine ? mine[train->worker].next : 0;
    train->first_sequence = whole_sequence(next, train->first_sequence);
    return next && train->first_sequence >= next;
}

typedef struct {
    uint64_t word, mask;
} word_bits;

static size_t find_bits(const pks_train *train, word_bits *words)
{
    uint64_t first = train->first_sequence;
    if (pks_train_sequence(train, train->count - 1) - first == train->count - 1) {
        pks_u128 mask = pks_bits_mask(train->count) << first % WORD_BITS;
        words[0] = (word_bits){first / WORD_BITS, (uint64_t)mask};
        words[1] = (word_bits){first / WORD_BITS + 1, (uint64_t)(mask >> WORD_BITS)};
        return words[1].mask ? 2 : 1;
    }
    /* Where the words change follows no pattern, so there is no branch. */
    size_t last = 0;
    uint64_t word = first / WORD_BITS, mask = 0, start = first - train->sequences[0];
    for (size_t i = 0, count = train->count; i < count; i++) {
        uint64_t sequence = start + train->sequences[i], is_same = sequence / WORD_BITS == word;
        last += 1 - is_same;
        word = sequence / WORD_BITS;
        mask = (mask & -is_same) | UINT64_C(1) << sequence % WORD_BITS;
        words[last] = (word_bits){word, mask};
    }
    return last + 1;
}

/* Another queue that meanwhile takes its own frame for a copy is right too: ours is then booked as the first.
 */
static bool set_all_bits_or_none(const pks_tracker *tracker, const lane *own, const pks_train *train)
{
    word_bits words[PKS_BATCH_FRAMES];
    size_t count = find_bits(train, words);
    uint64_t any_again = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t again = set_bits(tracker, own, words[i].word, words[i].mask);
        words[i].mask ^= again;
        any_again |= again;
    }
    for (size_t i = 0; G_UNLIKELY(any_again) && i < count; i++)
        atomic_fetch_and_explicit(&own->window[words[i].word & (own->window_words - 1)], ~words[i].mask,
                                  memory_order_relaxed);
    return !any_again;
}

bool pks_tracker_book_train(pks_tracker *tracker, uint32_t queue_index, const pks_train *train)
{
    queue_book *queue = &tracker->queues[queue_index];
    g_mutex_lock(&queue->lock);
    const lane *own = &tracker->streams[train->stream]->lanes[train->worker];
    uint64_t first = train->first_sequence, last = pks_train_sequence(train, train->count - 1);
    /* The window must not move past the first frame. */
    if (!is_in_window(own, last) && last / WORD_BITS - first / WORD_BITS <= own->window_words / 2) {
        trade_for_all_locks(tracker, queue);
        if (last < own->closed_at && last / WORD_BITS >= own->first_word + own->window_words)
            pks_tracker_make_room(tracker, (lane_id){train->stream, train->worker}, last / WORD_BITS);
        pks_tracker_unlock_all(tracker, queue);
    }
    bool is_booked = is_in_window(own, first) && is_in_window(own, last) && first >= own->overdue_frames &&
                     set_all_bits_or_none(tracker, own, train);
    if (is_booked) {
        progress *mine = &queue->streams[train->stream][train->worker];
        mine->seen += train->count;
        mine->next = last + 1;
        mine->latest_ns = train->latest_ns;
    }
    g_mutex_unlock(&queue->lock);
    return is_booked;
}
