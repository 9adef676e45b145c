#include "methods/stamp/book.h"

enum {
    WINDOW_REQUESTS = 1 << 18 /* 26 s at the highest rate */
};

#define LONGEST_NS ((INT64_C(1) << PKS_HISTOGRAM_BITS) - 1)

void pks_stamp_book_init(pks_stamp_book *book, uint32_t requests)
{
    uint32_t size = MIN(requests, WINDOW_REQUESTS);
    *book = (pks_stamp_book){.window = g_new0(pks_stamp_request, size), .window_size = size};
    pks_histogram_init(&book->round_trip, PKS_HISTOGRAM_FINE);
    pks_histogram_init(&book->jitter, PKS_HISTOGRAM_FINE);
    pks_histogram_init(&book->held, PKS_HISTOGRAM_FINE);
}

void pks_stamp_book_clear(pks_stamp_book *book)
{
    g_free(book->window);
    pks_histogram_clear(&book->round_trip);
    pks_histogram_clear(&book->jitter);
    pks_histogram_clear(&book->held);
}

static pks_stamp_request *find(const pks_stamp_book *book, uint32_t sequence)
{
    return sequence >= book->settled && sequence < book->sent ? &book->window[sequence % book->window_size]
                                                              : NULL;
}

static void settle_oldest(pks_stamp_book *book)
{
    bool is_lost = !book->window[book->settled++ % book->window_size].is_answered;
    book->counts.lost += is_lost;
    book->lost_in_a_row = is_lost ? book->lost_in_a_row + 1 : 0;
    book->most_lost_in_a_row = MAX(book->most_lost_in_a_row, book->lost_in_a_row);
}

void pks_stamp_book_request(pks_stamp_book *book, uint64_t written_ns)
{
    if (book->sent - book->settled == book->window_size)
        settle_oldest(book);
    book->window[book->sent++ % book->window_size] = (pks_stamp_request){.written_ns = written_ns};
}

void pks_stamp_book_departure(pks_stamp_book *book, uint32_t sequence, uint64_t left_ns)
{
    pks_stamp_request *request = find(book, sequence);
    if (request && !request->left_ns)
        request->left_ns = left_ns;
}

/* A count starts at 0 for a new sender. One that is already higher belongs to an earlier session. */
static void count_reflection(pks_stamp_book *book, const pks_stamp_reply *reply)
{
    if (book->counts.frames == 0 && reply->own_sequence > reply->sequence)
        book->first_own_sequence = reply->own_sequence - reply->sequence;
    book->is_stateful |= reply->own_sequence != reply->sequence;
    book->reflected = MAX(book->reflected, (uint64_t)(reply->own_sequence - book->first_own_sequence) + 1);
}

static void add_jitter(pks_stamp_book *book, const pks_stamp_request *request,
                       const pks_stamp_request *beside)
{
    if (beside && beside->is_answered)
        pks_histogram_add_many(&book->jitter, ABS(request->round_trip_ns - beside->round_trip_ns), 1);
}

void pks_stamp_book_reply(pks_stamp_book *book, const pks_stamp_reply *reply, uint64_t arrived_ns)
{
    pks_stamp_request *request = find(book, reply->sequence);
    if (!request || reply->sent_ntp != pks_ntp_time(request->written_ns)) {
        book->foreign++;
        return;
    }
    count_reflection(book, reply);
    if (request->is_answered) {
        book->counts.duplicated++;
        book->reflected_again += reply->own_sequence != request->own_sequence;
        return;
    }
    book->counts.frames++;
    book->counts.reordered += reply->sequence < book->answered_to;
    book->answered_to = MAX(book->answered_to, reply->sequence + 1);

    int64_t whole_ns =
        CLAMP((int64_t)(arrived_ns - (request->left_ns ?: request->written_ns)), 0, LONGEST_NS);
    bool is_timed = reply->held_ns >= 0 && reply->held_ns <= whole_ns;
    book->untimed += !is_timed;
    book->instant += reply->held_ns == 0;
    request->is_answered = true;
    request->own_sequence = reply->own_sequence;
    request->round_trip_ns = whole_ns - (is_timed ? reply->held_ns : 0);
    pks_histogram_add_many(&book->round_trip, request->round_trip_ns, 1);
    if (is_timed)
        pks_histogram_add_many(&book->held, reply->held_ns, 1);
    add_jitter(book, request, find(book, reply->sequence - 1));
    add_jitter(book, request, find(book, reply->sequence + 1));
}

void pks_stamp_book_probe(pks_stamp_book *book, const pks_stamp_reply *reply)
{
    book->is_stateful |= reply->own_sequence != reply->sequence;
    book->is_probed = true;
    book->has_final_count = book->is_stateful && reply->sequence == book->sent + 1;
    if (book->has_final_count)
        book->reflected = reply->own_sequence - book->first_own_sequence;
}

void pks_stamp_book_settle(pks_stamp_book *book)
{
    while (book->settled < book->sent)
        settle_oldest(book);
}

pks_stamp_loss pks_stamp_book_loss(const pks_stamp_book *book)
{
    uint64_t lost = book->counts.lost, unknown = book->has_final_count ? 0 : book->sent - book->answered_to;
    uint64_t reverse = book->reflected - book->reflected_again - book->counts.frames;
    /* A count that does not add up is shared with other senders, or began again. */
    if (!book->is_stateful || reverse > lost - unknown)
        return (pks_stamp_loss){.unknown = lost};
    return (pks_stamp_loss){lost - unknown - reverse, reverse, unknown};
}
