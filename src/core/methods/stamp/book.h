/* Matches a reflector's replies with the requests, and works out delay and loss. It has no socket or clock.
 */
#pragma once

#include "measure/histogram.h"
#include "methods/stamp/packet.h"

typedef struct {
    uint64_t written_ns, left_ns; /* the time in the packet, and the driver's if it gave one */
    int64_t round_trip_ns;
    uint32_t own_sequence;
    bool is_answered;
} pks_stamp_request;

typedef struct {
    pks_stamp_request *window; /* the latest requests */
    uint32_t window_size;
    uint32_t sent, settled; /* those before `settled` have left the window */
    uint32_t answered_to;   /* past the highest that was answered */
    pks_rx_counts counts;   /* with no bytes */
    uint64_t foreign;
    uint64_t untimed, instant; /* replies whose reflector's time cannot be true, or is 0 */
    pks_histogram round_trip, jitter, held;
    uint32_t lost_in_a_row, most_lost_in_a_row;

    bool is_stateful, is_probed;
    uint32_t first_own_sequence;
    uint64_t reflected, reflected_again; /* by a stateful reflector's count, and the copies among them */
    bool has_final_count;
} pks_stamp_book;

void pks_stamp_book_init(pks_stamp_book *book, uint32_t requests);
void pks_stamp_book_clear(pks_stamp_book *book);

/* The request numbered `book->sent`. */
void pks_stamp_book_request(pks_stamp_book *book, uint64_t written_ns);
void pks_stamp_book_departure(pks_stamp_book *book, uint32_t sequence, uint64_t left_ns);
void pks_stamp_book_reply(pks_stamp_book *book, const pks_stamp_reply *reply, uint64_t arrived_ns);

/* The reply to a probe after the last request, whose number skips one. Only a stateless reflector follows the
 * skip. A stateful one tells how many requests it had, if no probe went before this one. */
void pks_stamp_book_probe(pks_stamp_book *book, const pks_stamp_reply *reply);

/* Once, at the end: sets the loss. */
void pks_stamp_book_settle(pks_stamp_book *book);

typedef struct {
    uint64_t forward, reverse, unknown;
} pks_stamp_loss;

pks_stamp_loss pks_stamp_book_loss(const pks_stamp_book *book);
