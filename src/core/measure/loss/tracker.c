#include "base/divisor.h"
#include "measure/loss/tracker_state.h"

enum {
    MIN_WINDOW_WORDS = 16,
    MAX_WINDOW_WORDS = 1 << 16,
    SHARED_MOVES_PER_WINDOW = 8, /* each move stops all queues */
    OVERDUE_NS = 2000000000,
};

pks_tracker *pks_tracker_new(const pks_program *program, uint32_t queues, size_t window_bytes)
{
    pks_tracker *tracker = g_new0(pks_tracker, 1);
    tracker->program = program;
    tracker->planned_streams = program ? pks_program_stream_count(program) : 0;
    tracker->loss_room = 5 * PKS_MAX_RUN_FLOWS;
    tracker->budget_words = window_bytes / sizeof(uint64_t);
    tracker->queue_count = queues;
    tracker->queues = g_malloc0_n(queues, sizeof(queue_book));
    for (uint32_t i = 0; i < queues; i++)
        g_mutex_init(&tracker->queues[i].lock);
    return tracker;
}

void pks_tracker_free(pks_tracker *tracker)
{
    for (uint32_t stream = 0; stream < tracker->stream_count; stream++) {
        stream_book *book = tracker->streams[stream];
        for (uint32_t worker = 0; book && worker < tracker->workers; worker++)
            g_free((void *)book->lanes[worker].window);
        for (uint32_t i = 0; i < tracker->queue_count; i++)
            g_free(tracker->queues[i].streams[stream]);
        pks_losses_free(book ? book->losses : NULL);
        g_free(book);
    }
    for (uint32_t i = 0; i < tracker->queue_count; i++)
        g_mutex_clear(&tracker->queues[i].lock);
    g_free(tracker->queues);
    g_free(tracker);
}

void pks_tracker_lock_all(pks_tracker *tracker)
{
    for (uint32_t i = 0; i < tracker->queue_count; i++)
        g_mutex_lock(&tracker->queues[i].lock);
}

void pks_tracker_unlock_all(pks_tracker *tracker, const queue_book *except)
{
    for (uint32_t i = 0; i < tracker->queue_count; i++)
        if (&tracker->queues[i] != except)
            g_mutex_unlock(&tracker->queues[i].lock);
}

stream_book *pks_tracker_book_of(pks_tracker *tracker, uint32_t stream)
{
    if (!tracker->streams[stream]) {
        tracker->streams[stream] = g_malloc0(sizeof(stream_book) + tracker->workers * sizeof(lane));
        tracker->stream_count = MAX(tracker->stream_count, stream + 1);
        for (uint32_t worker = 0; worker < tracker->workers; worker++)
            tracker->streams[stream]->lanes[worker].closed_at = tracker->is_closed ? 0 : UINT64_MAX;
    }
    return tracker->streams[stream];
}

progress pks_tracker_progress_of(const pks_tracker *tracker, lane_id id)
{
    progress all = {.first_sequence = UINT64_MAX};
    for (uint32_t i = 0; i < tracker->queue_count; i++) {
        const progress *own = tracker->queues[i].streams[id.stream];
        if (!own)
            continue;
        own += id.worker;
        all.seen += own->seen;
        if (own->next > all.next) {
            all.next = own->next;
            all.latest_ns = own->latest_ns;
        }
        if (own->next && own->first_sequence < all.first_sequence) {
            all.first_sequence = own->first_sequence;
            all.first_ns = own->first_ns;
        }
    }
    return all;
}

/* Blocks are booked in the order of their sequences. */
static void book_loss(pks_tracker *tracker, lane_id id, uint64_t first, uint64_t count)
{
    stream_book *book = tracker->streams[id.stream];
    book->lanes[id.worker].booked_lost += count;
    if (!book->losses)
        book->losses = pks_losses_new(tracker->program, id.stream, tracker->workers, &tracker->loss_room);
    pks_losses_add(book->losses, id.worker, first, count, book->period_frames);
}

static void book_missing_bits(pks_tracker *tracker, lane_id id, uint64_t word, uint64_t missing)
{
    while (missing) {
        int start = __builtin_ctzll(missing);
        uint64_t rest = missing & (missing + (missing & -missing)); /* less its lowest run of ones */
        book_loss(tracker, id, word * WORD_BITS + (uint64_t)start,
                  (uint64_t)__builtin_popcountll(missing ^ rest));
        missing = rest;
    }
}

/* Books every frame before `end` that has not come, and moves the window's start to the word of `end`. */
static void retire_until(pks_tracker *tracker, lane_id id, uint64_t end)
{
    lane *own = &tracker->streams[id.stream]->lanes[id.worker];
    uint64_t window_end = (own->first_word + own->window_words) * WORD_BITS;
    for (uint64_t word = own->first_word; word * WORD_BITS < MIN(end, window_end); word++) {
        _Atomic uint64_t *bits = &own->window[word & (own->window_words - 1)];
        uint64_t wanted = (uint64_t)pks_bits_mask((uint32_t)MIN(end - word * WORD_BITS, WORD_BITS));
        book_missing_bits(tracker, id, word, ~atomic_load_explicit(bits, memory_order_relaxed) & wanted);
        atomic_store_explicit(bits, 0, memory_order_relaxed);
    }
    if (end > window_end)
        book_loss(tracker, id, window_end, end - window_end);
    own->first_word = end / WORD_BITS;
}

/* A window doubles until it has its share of the budget, and only then starts to move. */
static void grow_window(pks_tracker *tracker, lane *own, uint64_t word)
{
    uint64_t lanes = (uint64_t)MAX(tracker->stream_count, tracker->planned_streams) * tracker->workers;
    uint64_t unspent = tracker->budget_words - MIN(tracker->spent_words, tracker->budget_words);
    uint64_t share = MIN(tracker->budget_words / lanes, own->window_words + unspent);
    uint64_t limit = CLAMP(share, MIN_WINDOW_WORDS, MAX_WINDOW_WORDS);

    uint64_t words = MAX(own->window_words, 1);
    while (words <= word && words * 2 <= limit)
        words *= 2;
    uint64_t *window = g_renew(uint64_t, (void *)own->window, words);
    memset(window + own->window_words, 0, (words - own->window_words) * sizeof *window);
    own->window = (_Atomic uint64_t *)window;
    tracker->spent_words += words - own->window_words;
    own->window_words = words;
}

void pks_tracker_make_room(pks_tracker *tracker, lane_id id, uint64_t word)
{
    lane *own = &tracker->streams[id.stream]->lanes[id.worker];
    if (own->first_word == 0)
        grow_window(tracker, own, word);
    uint64_t spare_words = tracker->queue_count > 1 ? own->window_words / SHARED_MOVES_PER_WINDOW : 0;
    if (word >= own->first_word + own->window_words)
        retire_until(tracker, id, (word + 1 + spare_words - own->window_words) * WORD_BITS);
}

void pks_tracker_note_sent(pks_tracker *tracker, const pks_sent *sent, uint64_t now_ns)
{
    pks_tracker_lock_all(tracker);
    tracker->workers = tracker->workers ?: sent->workers;
    if (now_ns >= tracker->noted_ns + OVERDUE_NS && sent->workers == tracker->workers) {
        tracker->overdue_ns = tracker->noted_ns;
        tracker->noted_ns = now_ns;
        for (uint32_t i = 0; i < sent->stream_count * sent->workers; i++) {
            lane *own = &pks_tracker_book_of(tracker, i / sent->workers)->lanes[i % sent->workers];
            own->overdue_frames = own->noted_frames;
            own->noted_frames = sent->frames[i];
        }
    }
    pks_tracker_unlock_all(tracker, NULL);
}

void pks_tracker_note_period(pks_tracker *tracker, uint32_t stream, uint32_t period_frames)
{
    pks_tracker_lock_all(tracker);
    stream_book *book = pks_tracker_book_of(tracker, stream);
    book->period_frames = (uint32_t)pks_common_divisor(book->period_frames, period_frames);
    pks_tracker_unlock_all(tracker, NULL);
}

void pks_tracker_close(pks_tracker *tracker)
{
    pks_tracker_lock_all(tracker);
    tracker->is_closed = true;
    for (uint32_t stream = 0; stream < tracker->stream_count; stream++)
        for (uint32_t worker = 0; tracker->streams[stream] && worker < tracker->workers; worker++)
            tracker->streams[stream]->lanes[worker].closed_at =
                pks_tracker_progress_of(tracker, (lane_id){stream, worker}).next;
    pks_tracker_unlock_all(tracker, NULL);
}

uint64_t pks_tracker_gaps(pks_tracker *tracker, uint32_t stream)
{
    uint64_t gaps = 0;
    pks_tracker_lock_all(tracker);
    for (uint32_t worker = 0; worker < tracker->workers; worker++) {
        progress all = pks_tracker_progress_of(tracker, (lane_id){stream, worker});
        gaps += all.next - all.seen;
    }
    pks_tracker_unlock_all(tracker, NULL);
    return gaps;
}

static double frame_gap_ns(const progress *own, uint64_t frames, const pks_sent *sent)
{
    uint64_t span_frames = own->next ? own->next - 1 - own->first_sequence : 0;
    double running = sent ? 1 - (double)sent->stalled_ns / (double)MAX(sent->elapsed_ns, 1) : 1;
    if (span_frames > 0 && own->latest_ns > own->first_ns)
        return running * (double)(own->latest_ns - own->first_ns) / (double)span_frames;
    return sent && frames ? running * (double)sent->elapsed_ns / (double)frames : 0;
}

void pks_tracker_settle(pks_tracker *tracker, uint32_t stream, const pks_sent *sent, pks_rx_stream *result)
{
    if (sent && stream >= sent->stream_count)
        sent = NULL;
    if (sent && tracker->workers == 0)
        tracker->workers = sent->workers;

    stream_book *book = pks_tracker_book_of(tracker, stream);
    pks_lane_span spans[PKS_MAX_THREADS];
    uint64_t missing = 0;
    for (uint32_t worker = 0; worker < tracker->workers; worker++) {
        progress all = pks_tracker_progress_of(tracker, (lane_id){stream, worker});
        uint64_t told = sent && worker < sent->workers ? sent->frames[stream * sent->workers + worker] : 0,
                 frames = MAX(all.next, told);
        spans[worker] = (pks_lane_span){frames, frame_gap_ns(&all, frames, sent)};
        retire_until(tracker, (lane_id){stream, worker}, frames);
        missing += book->lanes[worker].booked_lost;
    }
    result->counts.lost = missing - MIN(missing, sent ? sent->failed[stream] : 0);
    if (result->counts.lost == 0)
        return;
    pks_losses_report(book->losses, spans, result);
    result->longest_outage_ns = MIN(result->longest_outage_ns, sent ? sent->elapsed_ns : UINT64_MAX);
}
