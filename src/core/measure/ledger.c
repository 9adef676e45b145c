#include "measure/ledger.h"

#include <stdatomic.h>

#include "base/divisor.h"
#include "measure/losses.h"
#include "measure/signature.h"

enum {
    WORD_BITS = 64,
    CACHED_STREAMS = 256,
    MIN_WINDOW_WORDS = 16,
    MAX_WINDOW_WORDS = 1 << 16,
    SHARED_MOVES_PER_WINDOW = 8, /* each move stops all queues */
    MAX_WRAPS = 64,              /* keeps a delay within the histogram */
    CLOCK_SLACK_NS = 1000000000, /* between clocks that are said to agree */
    OVERDUE_NS = 2000000000,
};

/* How far behind the latest a sequence may be before it is read as having wrapped forwards. */
#define MAX_LATENESS (UINT64_C(1) << 40)

/* What one queue has seen of a lane. */
typedef struct {
    uint64_t next; /* the highest sequence, plus one */
    uint64_t seen;
    uint64_t latest_ns;                /* when that highest one came */
    uint64_t first_sequence, first_ns; /* of the first to come */
} progress;

typedef struct {
    _Atomic uint64_t *window; /* a ring of words */
    uint64_t first_word;
    uint64_t window_words;                 /* 0, or a power of two */
    uint64_t overdue_frames, noted_frames; /* sent by the ledger's overdue_ns and noted_ns */
    uint64_t closed_at;                    /* no sequence from here on is taken */
    uint64_t booked_lost;
} lane;

typedef struct {
    pks_losses *losses; /* NULL until there is loss */
    uint32_t period_frames;
    lane lanes[];
} stream_book;

typedef struct {
    GMutex lock;
    progress *streams[PKS_MAX_STREAMS]; /* one for each worker */
} queue_book;

struct pks_ledger {
    const pks_program *program;
    uint64_t budget_words, spent_words;
    uint64_t overdue_ns, noted_ns;
    uint32_t workers, stream_count, planned_streams, queue_count;
    uint32_t loss_room;
    bool is_closed;
    queue_book *queues;
    stream_book *streams[PKS_MAX_STREAMS];
};

typedef struct {
    uint32_t stream, worker;
} lane_id;

pks_ledger *pks_ledger_new(const pks_program *program, uint32_t queues, size_t window_bytes)
{
    pks_ledger *ledger = g_new0(pks_ledger, 1);
    ledger->program = program;
    ledger->planned_streams = program ? pks_program_stream_count(program) : 0;
    ledger->loss_room = 5 * PKS_MAX_RUN_FLOWS;
    ledger->budget_words = window_bytes / sizeof(uint64_t);
    ledger->queue_count = queues;
    ledger->queues = g_malloc0_n(queues, sizeof(queue_book));
    for (uint32_t i = 0; i < queues; i++)
        g_mutex_init(&ledger->queues[i].lock);
    return ledger;
}

void pks_ledger_free(pks_ledger *ledger)
{
    for (uint32_t stream = 0; stream < ledger->stream_count; stream++) {
        stream_book *book = ledger->streams[stream];
        for (uint32_t worker = 0; book && worker < ledger->workers; worker++)
            g_free((void *)book->lanes[worker].window);
        for (uint32_t i = 0; i < ledger->queue_count; i++)
            g_free(ledger->queues[i].streams[stream]);
        pks_losses_free(book ? book->losses : NULL);
        g_free(book);
    }
    for (uint32_t i = 0; i < ledger->queue_count; i++)
        g_mutex_clear(&ledger->queues[i].lock);
    g_free(ledger->queues);
    g_free(ledger);
}

/* All but the bits of a window, and a queue's own progress, may be changed only between these two. */
static void lock_all(pks_ledger *ledger)
{
    for (uint32_t i = 0; i < ledger->queue_count; i++)
        g_mutex_lock(&ledger->queues[i].lock);
}

static void unlock_all(pks_ledger *ledger, const queue_book *except)
{
    for (uint32_t i = 0; i < ledger->queue_count; i++)
        if (&ledger->queues[i] != except)
            g_mutex_unlock(&ledger->queues[i].lock);
}

static stream_book *book_of(pks_ledger *ledger, uint32_t stream)
{
    if (!ledger->streams[stream]) {
        ledger->streams[stream] = g_malloc0(sizeof(stream_book) + ledger->workers * sizeof(lane));
        ledger->stream_count = MAX(ledger->stream_count, stream + 1);
        for (uint32_t worker = 0; worker < ledger->workers; worker++)
            ledger->streams[stream]->lanes[worker].closed_at = ledger->is_closed ? 0 : UINT64_MAX;
    }
    return ledger->streams[stream];
}

static progress progress_of(const pks_ledger *ledger, lane_id id)
{
    progress all = {.first_sequence = UINT64_MAX};
    for (uint32_t i = 0; i < ledger->queue_count; i++) {
        const progress *own = ledger->queues[i].streams[id.stream];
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
static void book_loss(pks_ledger *ledger, lane_id id, uint64_t first, uint64_t count)
{
    stream_book *book = ledger->streams[id.stream];
    book->lanes[id.worker].booked_lost += count;
    if (!book->losses)
        book->losses = pks_losses_new(ledger->program, id.stream, ledger->workers, &ledger->loss_room);
    pks_losses_add(book->losses, id.worker, first, count, book->period_frames);
}

static void book_missing_bits(pks_ledger *ledger, lane_id id, uint64_t word, uint64_t missing)
{
    while (missing) {
        int start = __builtin_ctzll(missing);
        uint64_t rest = missing & (missing + (missing & -missing)); /* less its lowest run of ones */
        book_loss(ledger, id, word * WORD_BITS + (uint64_t)start,
                  (uint64_t)__builtin_popcountll(missing ^ rest));
        missing = rest;
    }
}

/* Books every frame before `end` that has not come, and moves the window's start to the word of `end`. */
static void retire_until(pks_ledger *ledger, lane_id id, uint64_t end)
{
    lane *own = &ledger->streams[id.stream]->lanes[id.worker];
    uint64_t window_end = (own->first_word + own->window_words) * WORD_BITS;
    for (uint64_t word = own->first_word; word * WORD_BITS < MIN(end, window_end); word++) {
        _Atomic uint64_t *bits = &own->window[word & (own->window_words - 1)];
        uint64_t wanted = (uint64_t)pks_bits_mask((uint32_t)MIN(end - word * WORD_BITS, WORD_BITS));
        book_missing_bits(ledger, id, word, ~atomic_load_explicit(bits, memory_order_relaxed) & wanted);
        atomic_store_explicit(bits, 0, memory_order_relaxed);
    }
    if (end > window_end)
        book_loss(ledger, id, window_end, end - window_end);
    own->first_word = end / WORD_BITS;
}

/* A window doubles until it has its share of the budget, and only then starts to move. */
static void grow_window(pks_ledger *ledger, lane *own, uint64_t word)
{
    uint64_t lanes = (uint64_t)MAX(ledger->stream_count, ledger->planned_streams) * ledger->workers;
    uint64_t unspent = ledger->budget_words - MIN(ledger->spent_words, ledger->budget_words);
    uint64_t share = MIN(ledger->budget_words / lanes, own->window_words + unspent);
    uint64_t limit = CLAMP(share, MIN_WINDOW_WORDS, MAX_WINDOW_WORDS);

    uint64_t words = MAX(own->window_words, 1);
    while (words <= word && words * 2 <= limit)
        words *= 2;
    uint64_t *window = g_renew(uint64_t, (void *)own->window, words);
    memset(window + own->window_words, 0, (words - own->window_words) * sizeof *window);
    own->window = (_Atomic uint64_t *)window;
    ledger->spent_words += words - own->window_words;
    own->window_words = words;
}

static void make_room(pks_ledger *ledger, lane_id id, uint64_t word)
{
    lane *own = &ledger->streams[id.stream]->lanes[id.worker];
    if (own->first_word == 0)
        grow_window(ledger, own, word);
    uint64_t spare_words = ledger->queue_count > 1 ? own->window_words / SHARED_MOVES_PER_WINDOW : 0;
    if (word >= own->first_word + own->window_words)
        retire_until(ledger, id, (word + 1 + spare_words - own->window_words) * WORD_BITS);
}

static uint64_t whole_sequence(uint64_t next, uint64_t low_bits)
{
    uint64_t earliest = next - MIN(next, MAX_LATENESS);
    return earliest + ((low_bits - earliest) & PKS_SEQUENCE_MASK);
}

static void unwrap_delay(const pks_ledger *ledger, pks_sighting *sighting)
{
    int64_t least_ticks =
        (int64_t)(sighting->time_ns - ledger->overdue_ns - CLOCK_SLACK_NS) / PKS_SIGNATURE_TICK_NS;
    for (int wraps = 0; least_ticks > 0 && sighting->delay_ticks < least_ticks && wraps < MAX_WRAPS; wraps++)
        sighting->delay_ticks += PKS_SIGNATURE_WRAP_TICKS;
}

/* Gives the bits that were set already. */
static inline uint64_t set_bits(const pks_ledger *ledger, const lane *own, uint64_t word, uint64_t mask)
{
    _Atomic uint64_t *bits = &own->window[word & (own->window_words - 1)];
    if (ledger->queue_count > 1)
        return atomic_fetch_or_explicit(bits, mask, memory_order_relaxed) & mask;
    uint64_t before = atomic_load_explicit(bits, memory_order_relaxed);
    atomic_store_explicit(bits, before | mask, memory_order_relaxed);
    return before & mask;
}

/* The first frame of a lane in this queue, or one that lies outside the window, with all locks. True if its
 * bit is in the window then. One whose bit is gone is taken for a lost frame while its lane and its flow have
 * lost any. */
static bool prepare_lane(pks_ledger *ledger, queue_book *queue, uint32_t workers, pks_sighting *sighting)
{
    lane_id id = {sighting->stream, sighting->worker};
    ledger->workers = workers;
    stream_book *book = book_of(ledger, id.stream);
    lane *own = &book->lanes[id.worker];
    if (!queue->streams[id.stream])
        queue->streams[id.stream] = g_new0(progress, workers);
    progress *mine = &queue->streams[id.stream][id.worker];
    uint64_t sequence = sighting->sequence =
        whole_sequence(progress_of(ledger, id).next, sighting->sequence & PKS_SEQUENCE_MASK);
    sighting->copy = sequence >= own->closed_at ? PKS_COPY_AFTER_CLOSE : PKS_COPY_AGAIN;
    if (sequence >= own->closed_at)
        return false;
    if (sequence / WORD_BITS >= own->first_word + own->window_words)
        make_room(ledger, id, sequence / WORD_BITS);
    if (sequence / WORD_BITS >= own->first_word)
        return true;
    if (own->booked_lost && pks_losses_take_back(book->losses, id.worker, sequence)) {
        own->booked_lost--;
        mine->seen++;
        sighting->copy = PKS_COPY_FIRST;
    }
    return false;
}

static inline bool is_in_window(const lane *own, uint64_t sequence)
{
    return sequence / WORD_BITS - own->first_word < own->window_words && sequence < own->closed_at;
}

/* Any frame, on its own. */
static G_GNUC_NO_INLINE void book_one(pks_ledger *ledger, queue_book *queue, uint32_t workers,
                                      pks_sighting *sighting)
{
    progress *mine = queue->streams[sighting->stream];
    bool has_bit = false;
    if (mine) {
        sighting->sequence = whole_sequence(mine[sighting->worker].next, sighting->sequence);
        has_bit =
            is_in_window(&ledger->streams[sighting->stream]->lanes[sighting->worker], sighting->sequence);
    }
    if (!has_bit) {
        if (ledger->queue_count > 1) {
            g_mutex_unlock(&queue->lock);
            lock_all(ledger);
        }
        has_bit = prepare_lane(ledger, queue, workers, sighting);
        unlock_all(ledger, queue);
    }
    const lane *own = &ledger->streams[sighting->stream]->lanes[sighting->worker];
    mine = &queue->streams[sighting->stream][sighting->worker];
    uint64_t sequence = sighting->sequence;
    sighting->overtaken_by = (uint32_t)MIN(mine->next - MIN(sequence, mine->next), UINT32_MAX);
    if (sequence < own->overdue_frames)
        unwrap_delay(ledger, sighting);
    if (!has_bit)
        return;
    if (mine->next == 0) {
        mine->first_sequence = sequence;
        mine->first_ns = sighting->time_ns;
    }
    if (sequence >= mine->next) {
        mine->next = sequence + 1;
        mine->latest_ns = sighting->time_ns;
    }
    bool is_first = !set_bits(ledger, own, sequence / WORD_BITS, UINT64_C(1) << sequence % WORD_BITS);
    sighting->copy = is_first ? PKS_COPY_FIRST : PKS_COPY_AGAIN;
    mine->seen += is_first;
}

/* The usual case: rising sequences of one lane whose bits are in one word. Gives the frame after them, which
 * is `first` if that is not such a one. */
static inline pks_sighting *book_run(pks_ledger *ledger, queue_book *queue, pks_sighting *first,
                                     const pks_sighting *end)
{
    progress *mine = queue->streams[first->stream];
    if (G_UNLIKELY(!mine))
        return first;
    mine += first->worker;
    const lane *own = &ledger->streams[first->stream]->lanes[first->worker];
    uint64_t next = mine->next, word = first->sequence / WORD_BITS, mask = 0,
             last = first->sequence | (WORD_BITS - 1);
    if (G_UNLIKELY(!next || !is_in_window(own, last) || first->sequence < own->overdue_frames))
        return first;
    pks_sighting *at = first;
    for (; at < end && at->lane == first->lane && at->sequence >= next && at->sequence <= last; at++) {
        mask |= UINT64_C(1) << at->sequence % WORD_BITS;
        next = at->sequence + 1;
    }
    if (G_UNLIKELY(at == first))
        return first;
    uint64_t again = set_bits(ledger, own, word, mask);
    mine->seen += (uint64_t)(at - first);
    for (pks_sighting *each = first; G_UNLIKELY(again) && each < at; each++) {
        each->copy = again >> each->sequence % WORD_BITS & 1 ? PKS_COPY_AGAIN : PKS_COPY_FIRST;
        mine->seen -= each->copy == PKS_COPY_AGAIN;
    }
    mine->next = next;
    mine->latest_ns = at[-1].time_ns;
    return at;
}

void pks_ledger_book(pks_ledger *ledger, uint32_t queue_index, uint32_t workers, pks_sighting *sightings,
                     size_t count)
{
    queue_book *queue = &ledger->queues[queue_index];
    g_mutex_lock(&queue->lock);
    for (size_t i = 0; ledger->stream_count > CACHED_STREAMS && i < count; i++) {
        __builtin_prefetch(ledger->streams[sightings[i].stream]);
        __builtin_prefetch(queue->streams[sightings[i].stream]);
    }
    for (pks_sighting *at = sightings, *end = sightings + count; at < end;) {
        pks_sighting *next = book_run(ledger, queue, at, end);
        if (G_UNLIKELY(next == at))
            book_one(ledger, queue, workers, next++);
        at = next;
    }
    g_mutex_unlock(&queue->lock);
}

void pks_ledger_note_sent(pks_ledger *ledger, const pks_sent *sent, uint64_t now_ns)
{
    lock_all(ledger);
    ledger->workers = ledger->workers ?: sent->workers;
    if (now_ns >= ledger->noted_ns + OVERDUE_NS && sent->workers == ledger->workers) {
        ledger->overdue_ns = ledger->noted_ns;
        ledger->noted_ns = now_ns;
        for (uint32_t i = 0; i < sent->stream_count * sent->workers; i++) {
            lane *own = &book_of(ledger, i / sent->workers)->lanes[i % sent->workers];
            own->overdue_frames = own->noted_frames;
            own->noted_frames = sent->frames[i];
        }
    }
    unlock_all(ledger, NULL);
}

void pks_ledger_note_period(pks_ledger *ledger, uint32_t stream, uint32_t period_frames)
{
    lock_all(ledger);
    stream_book *book = book_of(ledger, stream);
    book->period_frames = (uint32_t)pks_common_divisor(book->period_frames, period_frames);
    unlock_all(ledger, NULL);
}

void pks_ledger_close(pks_ledger *ledger)
{
    lock_all(ledger);
    ledger->is_closed = true;
    for (uint32_t stream = 0; stream < ledger->stream_count; stream++)
        for (uint32_t worker = 0; ledger->streams[stream] && worker < ledger->workers; worker++)
            ledger->streams[stream]->lanes[worker].closed_at =
                progress_of(ledger, (lane_id){stream, worker}).next;
    unlock_all(ledger, NULL);
}

uint64_t pks_ledger_gaps(pks_ledger *ledger, uint32_t stream)
{
    uint64_t gaps = 0;
    lock_all(ledger);
    for (uint32_t worker = 0; worker < ledger->workers; worker++) {
        progress all = progress_of(ledger, (lane_id){stream, worker});
        gaps += all.next - all.seen;
    }
    unlock_all(ledger, NULL);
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

void pks_ledger_settle(pks_ledger *ledger, uint32_t stream, const pks_sent *sent, pks_rx_stream *result)
{
    if (sent && stream >= sent->stream_count)
        sent = NULL;
    if (sent && ledger->workers == 0)
        ledger->workers = sent->workers;

    stream_book *book = book_of(ledger, stream);
    pks_lane_span spans[PKS_MAX_THREADS];
    uint64_t missing = 0;
    for (uint32_t worker = 0; worker < ledger->workers; worker++) {
        progress all = progress_of(ledger, (lane_id){stream, worker});
        uint64_t told = sent && worker < sent->workers ? sent->frames[stream * sent->workers + worker] : 0,
                 frames = MAX(all.next, told);
        spans[worker] = (pks_lane_span){frames, frame_gap_ns(&all, frames, sent)};
        retire_until(ledger, (lane_id){stream, worker}, frames);
        missing += book->lanes[worker].booked_lost;
    }
    result->counts.lost = missing - MIN(missing, sent ? sent->failed[stream] : 0);
    if (result->counts.lost == 0)
        return;
    pks_losses_report(book->losses, spans, result);
    result->longest_outage_ns = MIN(result->longest_outage_ns, sent ? sent->elapsed_ns : UINT64_MAX);
}
