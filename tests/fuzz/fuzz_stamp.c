/* Replies of 44 bytes to eight requests. The counts must add up whatever a reflector says. */
#include "fuzz.h"
#include "methods/stamp/book.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum {
        REQUESTS = 8,
        REPLY_BYTES = 44
    };
    pks_stamp_book book;
    pks_stamp_book_init(&book, REQUESTS);
    for (int i = 0; i < REQUESTS; i++)
        pks_stamp_book_request(&book, 0);
    pks_stamp_reply reply;
    for (size_t at = 0; at < size && pks_stamp_read_reply(data + at, size - at, 0, &reply);
         at += REPLY_BYTES) {
        if (reply.sequence > REQUESTS)
            pks_stamp_book_probe(&book, &reply);
        else
            pks_stamp_book_reply(&book, &reply, 1000000 + at);
    }
    pks_stamp_book_settle(&book);
    pks_stamp_loss loss = pks_stamp_book_loss(&book);
    g_assert_true(book.counts.frames + book.counts.lost == REQUESTS);
    g_assert_true(loss.forward + loss.reverse + loss.unknown == book.counts.lost);
    g_assert_true(MAX(MAX(loss.forward, loss.reverse), loss.unknown) <= book.counts.lost);
    g_assert_true(book.round_trip.min >= 0);
    pks_stamp_book_clear(&book);
    return 0;
}
