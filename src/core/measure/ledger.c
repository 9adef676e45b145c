#include "measure/ledger.h"

#include <math.h>

#include "measure/flows.h"
#include "measure/signature.h"

enum {
    WORD_BITS = 64,
    CACHED_STREAMS = 256,
    MIN_WINDOW_WORDS = 16,
    MAX_WINDOW_WORDS = 1 << 16,
};

/* How far behind the latest a sequence may be before it is read as having wrapped forwards. */
#define MAX_LATENESS (UINT64_C(1) << 40)

typedef struct {
    uint64_t next; /* the highest sequence seen, plus one */
    uint64_t seen;
    uint64_t latest_ns; /* when that highest one came */
    uint64_t *window;   /* a ring of words */
    uint64_t first_word;
    uint64_t window_words; /* 0, or a power of two */

    uint64_t first_sequence, first_ns; /* of the first to come */
    uint64_t booked_lost;
    uint64_t block_start, block_end, longest_block; /* of consecutive lost frames */
} lane;

typedef struct {
    uint64_t *lost_by_flow; /* NULL until there is loss */
    lane lanes[];
} stream_book;

struct pks_ledger {
    const pks_rx_setup *setup;
    uint64_t budget_words, spent_words;
    uint32_t workers, stream_count;
    bool is_closed;
    stream_book *streams[PKS_MAX_STREAMS];
};

typedef struct {
    uint32_t stream, worker;
} lane_id;

pks_ledger *pks_ledger_new(const pks_rx_setup *setup, size_t window_bytes)
{
    pks_ledger *ledger = g_new0(pks_ledger, 1);
    ledger->setup = setup;
    ledger->budget_words = window_bytes / sizeof(uint64_t);
    return ledger;
}

void pks_ledger_free(pks_ledger *ledger)
{
    for (uint32_t stream = 0; stream < ledger->stream_count; stream++) {
        stream_book *book = ledger->streams[stream];
        if (!book)
            continue;
        for (uint32_t worker = 0; worker < ledger->workers; worker++)
            g_free(book->lanes[worker].window);
        g_free(book->lost_by_flow);
        g_free(book);
    }
    g_free(ledger);
}

static stream_book *book_of(pks_ledger *ledger, uint32_t stream)
{
    if (G_UNLIKELY(!ledger->streams[stream])) {
        ledger->streams[stream] = g_malloc0(sizeof(stream_book) + ledger->workers * sizeof(lane));
        ledger->stream_count = MAX(ledger->stream_count, stream + 1);
    }
    return ledger->streams[stream];
}

static pks_flow_walk flow_walk(const pks_ledger *ledger, lane_id id)
{
    uint32_t flows =
        id.stream < ledger->setup->stream_count ? ledger->setup->streams[id.stream].flow_count : 0;
    return (pks_flow_walk){flows, id.stream, id.worker, ledger->workers};
}

/* Blocks are booked in the order of their sequences. */
static void book_loss(pks_ledger *ledger, lane_id id, uint64_t first, uint64_t count)
{
    stream_book *book = ledger->streams[id.stream];
    lane *own = &book->lanes[id.worker];
    own->booked_lost += count;
    if (first != own->block_end)
        own->block_start = first;
    own->block_end = first + count;
    own->longest_block = MAX(own->longest_block, own->block_end - own->block_start);

    pks_flow_walk walk = flow_walk(ledger, id);
    if (walk.flow_count == 0)
        return;
    if (!book->lost_by_flow)
        book->lost_by_flow = g_new0(uint64_t, walk.flow_count);
    pks_flow_walk_add(&walk, first, count, book->lost_by_flow);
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
        uint64_t *bits = &own->window[word & (own->window_words - 1)];
        uint64_t wanted = (uint64_t)pks_bits_mask((uint32_t)MIN(end - word * WORD_BITS, WORD_BITS));
        book_missing_bits(ledger, id, word, ~*bits & wanted);
        *bits = 0;
    }
    if (end > window_end)
        book_loss(ledger, id, window_end, end - window_end);
    own->first_word = end / WORD_BITS;
}

/* A window doubles until it has its share of the budget, and only then starts to move. */
static void grow_window(pks_ledger *ledger, lane *own, uint64_t word)
{
    uint64_t lanes = (uint64_t)MAX(ledger->stream_count, ledger->setup->stream_count) * ledger->workers;
    uint64_t unspent = ledger->budget_words - MIN(ledger->spent_words, ledger->budget_words);
    uint64_t share = MIN(ledger->budget_words / lanes, own->window_words + unspent);
    uint64_t limit = CLAMP(share, MIN_WINDOW_WORDS, MAX_WINDOW_WORDS);

    uint64_t words = MAX(own->window_words, 1);
    while (words <= word && words * 2 <= limit)
        words *= 2;
    own->window = g_renew(uint64_t, own->window, words);
    memset(own->window + own->window_words, 0, (words - own->window_words) * sizeof(uint64_t));
    ledger->spent_words += words - own->window_words;
    own->window_words = words;
}

static G_GNUC_NO_INLINE void make_room(pks_ledger *ledger, lane_id id, uint64_t word)
{
    lane *own = &ledger->streams[id.stream]->lanes[id.worker];
    if (own->first_word == 0)
        grow_window(ledger, own, word);
    if (word >= own->first_word + own->window_words)
        retire_until(ledger, id, (word + 1 - own->window_words) * WORD_BITS);
}

/* Its bit is gone, so it is taken for a lost frame while its lane and its flow have lost any. */
static G_GNUC_NO_INLINE pks_copy book_very_late(pks_ledger *ledger, lane_id id, uint64_t sequence)
{
    stream_book *book = ledger->streams[id.stream];
    lane *own = &book->lanes[id.worker];
    if (own->booked_lost == 0)
        return PKS_COPY_AGAIN;
    if (book->lost_by_flow) {
        pks_flow_walk walk = flow_walk(ledger, id);
        uint64_t *lost = &book->lost_by_flow[pks_flow_walk_at(&walk, sequence)];
        if (*lost == 0)
            return PKS_COPY_AGAIN;
        --*lost;
    }
    own->booked_lost--;
    own->seen++;
    return PKS_COPY_FIRST;
}

static uint64_t whole_sequence(uint64_t next, uint64_t low_bits)
{
    uint64_t earliest = next - MIN(next, MAX_LATENESS);
    return earliest + ((low_bits - earliest) & PKS_SEQUENCE_MASK);
}

static inline pks_copy book_frame(pks_ledger *ledger, pks_sighting *sighting)
{
    lane_id id = {sighting->stream, sighting->worker};
    lane *own = &book_of(ledger, id.stream)->lanes[id.worker];
    uint64_t sequence = sighting->sequence = whole_sequence(own->next, sighting->sequence);
    uint64_t word = sequence / WORD_BITS;

    if (G_LIKELY(sequence >= own->next)) {
        if (G_UNLIKELY(ledger->is_closed))
            return PKS_COPY_AFTER_CLOSE;
        if (G_UNLIKELY(own->next == 0)) {
            own->first_sequence = sequence;
            own->first_ns = sighting->time_ns;
        }
        if (G_UNLIKELY(word >= own->first_word + own->window_words))
            make_room(ledger, id, word);
        own->next = sequence + 1;
        own->latest_ns = sighting->time_ns;
    } else if (word < own->first_word) {
        return book_very_late(ledger, id, sequence);
    }

    uint64_t *bits = &own->window[word & (own->window_words - 1)];
    uint64_t bit = UINT64_C(1) << sequence % WORD_BITS;
    if (G_UNLIKELY(*bits & bit))
        return PKS_COPY_AGAIN;
    *bits |= bit;
    own->seen++;
    return PKS_COPY_FIRST;
}

void pks_ledger_book(pks_ledger *ledger, uint32_t workers, pks_sighting *sightings, size_t count)
{
    ledger->workers = workers;
    for (size_t i = 0; ledger->stream_count > CACHED_STREAMS && i < count; i++) {
        const stream_book *book = ledger->streams[sightings[i].stream];
        if (book)
            __builtin_prefetch(&book->lanes[sightings[i].worker]);
    }
    for (size_t i = 0; i < count; i++)
        sightings[i].copy = (uint8_t)book_frame(ledger, &sightings[i]);
}

void pks_ledger_close(pks_ledger *ledger)
{
    ledger->is_closed = true;
}

uint32_t pks_ledger_stream_count(const pks_ledger *ledger)
{
    return ledger->stream_count;
}

uint64_t pks_ledger_gaps(const pks_ledger *ledger, uint32_t stream)
{
    const stream_book *book = ledger->streams[stream];
    uint64_t gaps = 0;
    for (uint32_t worker = 0; book && worker < ledger->workers; worker++)
        gaps += book->lanes[worker].next - book->lanes[worker].seen;
    return gaps;
}

/* The time that one frame of a lane stands for. */
static double frame_gap_ns(const lane *own, uint64_t frames, const pks_sent *sent)
{
    uint64_t span_frames = own->next ? own->next - 1 - own->first_sequence : 0;
    if (span_frames > 0 && own->latest_ns > own->first_ns)
        return (double)(own->latest_ns - own->first_ns) / (double)span_frames;
    return sent ? (double)sent->elapsed_ns / (double)frames : 0;
}

/* An outage hits every lane, so the least of their longest blocks bounds it. One lane's block alone may be no
 * more than a few flows on a bad path. Any loss is an outage of at least one frame. */
static uint64_t longest_outage_ns(const stream_book *book, uint32_t workers, const uint64_t *frames,
                                  const pks_sent *sent)
{
    double outage_ns = sent ? (double)sent->elapsed_ns : (double)(INT64_MAX / 2);
    for (uint32_t worker = 0; worker < workers; worker++) {
        const lane *own = &book->lanes[worker];
        double lost_frames = own->longest_block ? (double)own->longest_block : 1.0 / workers;
        if (frames[worker] > 0)
            outage_ns = MIN(outage_ns, lost_frames * frame_gap_ns(own, frames[worker], sent));
    }
    return (uint64_t)llround(outage_ns);
}

static void settle_flows(const pks_ledger *ledger, uint32_t stream, const uint64_t *frames,
                         pks_rx_stream *result)
{
    result->flow_count = ledger->setup->streams[stream].flow_count;
    g_autofree uint64_t *sent_by_flow = g_new0(uint64_t, result->flow_count);
    for (uint32_t worker = 0; worker < ledger->workers; worker++) {
        pks_flow_walk walk = flow_walk(ledger, (lane_id){stream, worker});
        pks_flow_walk_add(&walk, 0, frames[worker], sent_by_flow);
    }
    result->flows = g_new(pks_flow_counts, result->flow_count);
    for (uint32_t flow = 0; flow < result->flow_count; flow++)
        result->flows[flow] =
            (pks_flow_counts){sent_by_flow[flow], ledger->streams[stream]->lost_by_flow[flow]};
}

void pks_ledger_settle(pks_ledger *ledger, uint32_t stream, const pks_sent *sent, pks_rx_stream *result)
{
    if (sent && stream >= sent->stream_count)
        sent = NULL;
    if (sent && ledger->workers == 0)
        ledger->workers = sent->workers;

    stream_book *book = book_of(ledger, stream);
    uint64_t frames[PKS_MAX_THREADS] = {0}, missing = 0;
    for (uint32_t worker = 0; worker < ledger->workers; worker++) {
        lane *own = &book->lanes[worker];
        uint64_t told = sent && worker < sent->workers ? sent->frames[stream * sent->workers + worker] : 0;
        frames[worker] = MAX(own->next, told);
        retire_until(ledger, (lane_id){stream, worker}, frames[worker]);
        missing += own->booked_lost;
    }

    result->counts.lost = missing - MIN(missing, sent ? sent->failed[stream] : 0);
    if (result->counts.lost == 0)
        return;
    result->longest_outage_ns = longest_outage_ns(book, ledger->workers, frames, sent);
    if (book->lost_by_flow)
        settle_flows(ledger, stream, frames, result);
}
