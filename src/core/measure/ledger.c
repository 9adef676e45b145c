#include "measure/ledger.h"

#include <math.h>

#include "base/divisor.h"
#include "measure/flows.h"
#include "measure/outage.h"
#include "measure/signature.h"

enum {
    WORD_BITS = 64,
    CACHED_STREAMS = 256,
    MIN_WINDOW_WORDS = 16,
    MAX_WINDOW_WORDS = 1 << 16,
    MAX_WRAPS = 64,              /* keeps a delay within the histogram */
    CLOCK_SLACK_NS = 1000000000, /* between clocks that are said to agree */
    OVERDUE_NS = 2000000000,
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
    uint64_t overdue_frames, noted_frames; /* sent by the ledger's overdue_ns and noted_ns */
    pks_outages outages;
} lane;

typedef struct {
    uint64_t *lost_by_flow; /* NULL until there is loss */
    uint32_t period_frames;
    lane lanes[];
} stream_book;

struct pks_ledger {
    uint64_t budget_words, spent_words;
    uint64_t overdue_ns, noted_ns;
    uint32_t workers, stream_count, planned_streams;
    uint32_t outage_room;  /* see pks_outages_add */
    uint32_t *flow_counts; /* frame n of a stream belongs to flow n % count; 0: no loss by flow */
    bool is_closed;
    stream_book *streams[PKS_MAX_STREAMS];
};

typedef struct {
    uint32_t stream, worker;
} lane_id;

pks_ledger *pks_ledger_new(const pks_program *program, size_t window_bytes)
{
    pks_ledger *ledger = g_new0(pks_ledger, 1);
    ledger->planned_streams = program ? pks_program_stream_count(program) : 0;
    ledger->flow_counts = g_new(uint32_t, ledger->planned_streams);
    for (uint32_t stream = 0, flows_left = PKS_MAX_RUN_FLOWS; stream < ledger->planned_streams; stream++) {
        uint32_t flows = pks_flow_count(program, stream);
        ledger->flow_counts[stream] = flows <= flows_left ? flows : 0;
        flows_left -= ledger->flow_counts[stream];
    }
    ledger->outage_room = 4 * PKS_MAX_RUN_FLOWS;
    ledger->budget_words = window_bytes / sizeof(uint64_t);
    return ledger;
}

void pks_ledger_free(pks_ledger *ledger)
{
    for (uint32_t stream = 0; stream < ledger->stream_count; stream++) {
        stream_book *book = ledger->streams[stream];
        if (!book)
            continue;
        for (uint32_t worker = 0; worker < ledger->workers; worker++) {
            g_free(book->lanes[worker].window);
            pks_outages_clear(&book->lanes[worker].outages);
        }
        g_free(book->lost_by_flow);
        g_free(book);
    }
    g_free(ledger->flow_counts);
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
    uint32_t flows = id.stream < ledger->planned_streams ? ledger->flow_counts[id.stream] : 0;
    return (pks_flow_walk){flows, id.stream, id.worker, ledger->workers};
}

/* Blocks are booked in the order of their sequences. */
static void book_loss(pks_ledger *ledger, lane_id id, uint64_t first, uint64_t count)
{
    stream_book *book = ledger->streams[id.stream];
    lane *own = &book->lanes[id.worker];
    own->booked_lost += count;
    pks_outages_add(&own->outages, first, count, book->period_frames, &ledger->outage_room);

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
    uint64_t lanes = (uint64_t)MAX(ledger->stream_count, ledger->planned_streams) * ledger->workers;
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

static void unwrap_delay(const pks_ledger *ledger, pks_sighting *sighting)
{
    int64_t least_ticks =
        (int64_t)(sighting->time_ns - ledger->overdue_ns - CLOCK_SLACK_NS) / PKS_SIGNATURE_TICK_NS;
    for (int wraps = 0; least_ticks > 0 && sighting->delay_ticks < least_ticks && wraps < MAX_WRAPS; wraps++)
        sighting->delay_ticks += PKS_SIGNATURE_WRAP_TICKS;
}

static inline pks_copy book_frame(pks_ledger *ledger, pks_sighting *sighting)
{
    lane_id id = {sighting->stream, sighting->worker};
    lane *own = &book_of(ledger, id.stream)->lanes[id.worker];
    uint64_t sequence = sighting->sequence = whole_sequence(own->next, sighting->sequence);
    uint64_t word = sequence / WORD_BITS;
    sighting->overtaken_by =
        G_LIKELY(sequence >= own->next) ? 0 : (uint32_t)MIN(own->next - sequence, UINT32_MAX);
    if (G_UNLIKELY(sequence < own->overdue_frames))
        unwrap_delay(ledger, sighting);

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

void pks_ledger_note_sent(pks_ledger *ledger, const pks_sent *sent, uint64_t now_ns)
{
    if (ledger->workers == 0)
        ledger->workers = sent->workers;
    if (now_ns < ledger->noted_ns + OVERDUE_NS || sent->workers != ledger->workers)
        return;
    ledger->overdue_ns = ledger->noted_ns;
    ledger->noted_ns = now_ns;
    for (uint32_t i = 0; i < sent->stream_count * sent->workers; i++) {
        lane *own = &book_of(ledger, i / sent->workers)->lanes[i % sent->workers];
        own->overdue_frames = own->noted_frames;
        own->noted_frames = sent->frames[i];
    }
}

void pks_ledger_note_period(pks_ledger *ledger, uint32_t stream, uint32_t period_frames)
{
    stream_book *book = book_of(ledger, stream);
    book->period_frames = (uint32_t)pks_common_divisor(book->period_frames, period_frames);
}

void pks_ledger_close(pks_ledger *ledger)
{
    ledger->is_closed = true;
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

/* An outage of all flows hits every lane, so the least of their longest blocks gives it best; any loss is an
 * outage of at least one frame. One of some flows is longer than that in some lane. */
static uint64_t longest_outage_ns(const stream_book *book, uint32_t workers, const uint64_t *frames,
                                  const pks_sent *sent)
{
    double of_all_ns = (double)(INT64_MAX / 2), of_some_ns = 0;
    for (uint32_t worker = 0; worker < workers; worker++) {
        const lane *own = &book->lanes[worker];
        if (frames[worker] == 0)
            continue;
        double gap_ns = frame_gap_ns(own, frames[worker], sent);
        of_all_ns = MIN(of_all_ns, gap_ns * (own->outages.longest_block ? (double)own->outages.longest_block
                                                                        : 1.0 / workers));
        of_some_ns = MAX(of_some_ns, gap_ns * pks_outages_longest_of_a_flow(&own->outages));
    }
    return MIN((uint64_t)llround(MAX(of_all_ns, of_some_ns)), sent ? sent->elapsed_ns : UINT64_MAX);
}

static void settle_flows(const pks_ledger *ledger, uint32_t stream, const uint64_t *frames,
                         pks_rx_stream *result)
{
    result->flow_count = ledger->flow_counts[stream];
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
